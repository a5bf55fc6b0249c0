//! `spec list`, and the progress on the card.

use serde_json::json;

use super::write_spec;
use crate::card::let_times_settle;
use crate::support::Sandbox;

#[test]
fn every_spec_is_listed_and_unreadable_ones_are_named() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.run(&["spec", "list", "--json"]).json(),
        json!({"total": 0, "completed": 0, "percentage": 0, "specs": []})
    );
    write_spec(&sandbox, "A-001", "completed");
    write_spec(&sandbox, "A-002", "deprecated");
    sandbox.write(
        ".moai/specs/SPEC-B-001/spec.md",
        "\u{feff}# SPEC-B-001: 결제\r\n\r\n---\r\nStatus: \"Completed\" # May\r\n---\r\n",
    );
    sandbox.write(".moai/specs/SPEC-C-001/spec.md", b"\xff\xfe-\0-\0-\0");
    sandbox.shell("cd .moai/specs && mkdir SPEC-D-001 SPEC-E-001 notes && mkfifo SPEC-D-001/spec.md && touch SPEC-E-001/plan.md notes/spec.md SPEC-F-001.md");
    let output = sandbox.run(&["spec", "list"]);
    assert!(output.stderr.contains("SPEC-C-001/spec.md") && output.stderr.contains("SPEC-D-001/spec.md"), "{output:?}");
    assert_eq!(
        output.success(),
        "ID     STATUS      TITLE\nA-001  completed   Title of A-001\nA-002  deprecated  Title of A-002\nB-001  completed   결제\n\
         C-001  unreadable\nD-001  unreadable\n\nSPEC Progress: 2/5 (40%)\n"
    );
    let_times_settle();
    for _ in ["cold", "warm"] {
        let card = sandbox.run(&["status"]).success();
        assert!(card.contains("2/5 (40%)") && card.contains("SPEC-C-001"), "{card}");
    }
}

#[test]
fn progress_follows_an_edit_that_keeps_size_and_time() {
    let sandbox = Sandbox::new();
    write_spec(&sandbox, "A-001", "completed");
    let completed = || {
        let_times_settle();
        sandbox.run(&["status", "--json"]).json()["specs"]["completed"].clone()
    };
    assert_eq!([completed(), completed()], [1, 1]);
    sandbox.shell("cp -p .moai/specs/*/spec.md ../old");
    write_spec(&sandbox, "A-001", "in-review");
    sandbox.shell("touch -r ../old .moai/specs/*/spec.md");
    assert_eq!(completed(), 0);
}

#[test]
fn the_card_agrees_with_the_list_whatever_git_tracks() {
    let sandbox = Sandbox::with_repository();
    for id in ["A-001", "A-0011", "B-001", "C-001"] {
        write_spec(&sandbox, id, "completed");
    }
    for (change, completed, total) in [
        ("touch SPEC-A-001/plan.md && git add -A && git commit -qm Specs", 4, 4),
        ("cp -r SPEC-B-001 SPEC-D-001", 5, 5),
        ("echo > SPEC-A-001/spec.md", 4, 5),
        ("rm SPEC-A-001/spec.md", 4, 4),
        ("git rm -q --cached SPEC-A-001/spec.md && cp SPEC-B-001/spec.md SPEC-A-001", 5, 5),
        ("rm -r SPEC-B-001", 4, 4),
        ("ln -s SPEC-C-001 SPEC-B-001", 5, 5),
        ("git add -A && git update-index --assume-unchanged SPEC-C-001/spec.md && echo > SPEC-C-001/spec.md", 3, 5),
        ("cd .. && mv specs moved && ln -s moved specs && cp -r moved/SPEC-D-001 moved/SPEC-E-001", 4, 6),
    ] {
        sandbox.shell(&format!("cd .moai/specs && {change}"));
        let_times_settle();
        for counts in
            [sandbox.run(&["status", "--json"]).json()["specs"].take(), sandbox.run(&["spec", "list", "--json"]).json()]
        {
            assert_eq!([&counts["completed"], &counts["total"]], [completed, total], "{change}");
        }
    }
}

#[test]
fn a_folder_s_extra_words_are_no_part_of_the_id_and_open_front_matter_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write(".moai/specs/SPEC-AUTH-002-oauth/spec.md", "---\nid: AUTH-002\n---\n# @SPEC:AUTH-002: OAuth\n");
    sandbox.write(".moai/specs/SPEC-B-001/spec.md", "---\nstatus: draft\n");
    let output = sandbox.run(&["spec", "list", "--json"]);
    assert!(output.stderr.contains("B-001/spec.md: the front matter has no closing"));
    let spec = &output.json()["specs"][0];
    assert_eq!([&spec["id"], &spec["title"]], ["AUTH-002", "OAuth"]);
}
