//! The checkpoint store: its journal, spool, sealed pack, and linked and retired objects.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{columns, sample};
use crate::support::Sandbox;

const REMOVAL: &str = "rm -r src/tax.py serve.sh latest empty && echo MODE=live >.env";
const COMMIT: &str = "git commit -qam Discount && git branch release";

type Files = BTreeMap<String, String>;

/// Each path's mode and content, but for the client's files and the modes of links, which vary by system.
fn files(sandbox: &Sandbox) -> Files {
    let files = sandbox.tree().files.into_iter().map(|(path, state)| (path.display().to_string(), state));
    let files = files.filter(|(path, _)| !path.starts_with(".claude") && path != ".mcp.json");
    let plain = |path: &str, state: String| match state.split_once(' ') {
        Some((mode, target)) if mode.starts_with("120") => format!("link {target}"),
        // An edit step stores no mode for the folders that it made, so the umask decides.
        _ if path == "src/vat" => "folder".to_owned(),
        _ => state,
    };
    files.map(|(path, state)| (path.clone(), plain(&path, state))).collect()
}

/// The project after the first `steps` of the six that the agent took.
fn after(steps: usize) -> Files {
    let changes: [&[(&str, &str)]; 7] = [
        &[
            (".env", r"100644 MODE=test\n"),
            (".gitignore", r"100644 .env\ndata/\n"),
            ("README.md", r"100644 # Shop\n"),
            ("data", "40755 "),
            ("data/orders.csv", r"100644 1,teapot\n"),
            ("empty", "40755 "),
            ("latest", r#"link "src/cart.py""#),
            ("serve.sh", r"100755 echo serving\n"),
            ("src", "40755 "),
            ("src/cart.py", r"100644 total = 1\n"),
            ("src/tax.py", r"100644 RATE = 0.2\n"),
        ],
        &[("data", ""), ("data/orders.csv", "")],
        &[("src/cart.py", r"100644 total = 2\n")],
        &[],
        &[("src/vat", "folder"), ("src/vat/rates.py", r"100644 DE = 19\n")],
        &[(".env", r"100644 MODE=live\n"), ("empty", ""), ("latest", ""), ("serve.sh", ""), ("src/tax.py", "")],
        &[("README.md", r"100644 oops\n")],
    ];
    let mut files = Files::new();
    files.extend(changes[..=steps].concat().iter().map(|&(path, state)| (path.to_owned(), state.to_owned())));
    files.retain(|_, state| !state.is_empty());
    files
}

/// The id of the oldest checkpoint with this summary.
fn id_of(sandbox: &Sandbox, summary: &str) -> String {
    let found = sandbox.checkpoints().into_iter().rfind(|checkpoint| checkpoint["summary"] == summary);
    found.unwrap()["id"].as_str().unwrap().to_owned()
}

fn branches(sandbox: &Sandbox) -> String {
    sandbox.shell("git for-each-ref --format='%(refname:short): %(subject)' refs/heads")
}

/// Takes back the five steps that stand, one at a time.
#[track_caller]
fn assert_undoes_all(sandbox: &Sandbox) {
    for steps in (0..5).rev() {
        sandbox.undo();
        assert_eq!(files(sandbox), after(steps), "back to {steps} steps");
        let expected = if steps < 3 { "main: Set up the hooks\n" } else { "main: Discount\nrelease: Discount\n" };
        assert_eq!(branches(sandbox), expected);
    }
    assert_eq!(sandbox.shell("git status --porcelain"), "");
}

#[test]
fn the_sample_has_every_kind_of_storage() {
    let stored = sample().state_files();
    for part in ["/spool.index", "/objects/pack/pack-", "/linked/pack/pack-", "/retired/pack/pack-"] {
        assert!(stored.iter().any(|file| file.to_string_lossy().contains(part)), "{part}");
    }
}

#[test]
fn every_checkpoint_is_listed_with_its_changes() {
    let list = Value::from(sample().checkpoints());
    assert_eq!(
        columns(&list, &["/operation", "/state", "/session", "/prompt", "/summary", "/git"]),
        json!([
            ["manual", "open", "", "", "before lunch", []],
            ["undo", "done", "tuesday", "second", "echo oops >README.md", []],
            ["command", "undone", "tuesday", "second", "echo oops >README.md", []],
            ["delete", "done", "tuesday", "second", REMOVAL, []],
            ["edit", "done", "tuesday", "second", "src/vat/rates.py", []],
            ["command", "done", "tuesday", "second", COMMIT, ["branch main moved", "branch release created"]],
            ["edit", "done", "monday", "first", "src/cart.py", []],
            ["delete", "done", "monday", "first", "rm -rf data", []],
            ["sync", "open", "", "", "rewrite .claude/hooks/alfred", []],
        ])
    );
    let changes = list.as_array().unwrap().iter().map(|step| columns(&step["files"], &["/path", "/change"]));
    let gone = ["empty", "latest", "serve.sh", "src/tax.py"].map(|path| [path, "deleted"]);
    assert_eq!(
        Value::from_iter(changes),
        json!([
            [],
            [["README.md", "modified"]],
            [["README.md", "modified"]],
            [[".env", "modified"], gone[0], gone[1], gone[2], gone[3]],
            [["src/vat/rates.py", "added"]],
            [],
            [["src/cart.py", "modified"]],
            [["data/orders.csv", "deleted"]],
            [],
        ])
    );
}

#[test]
fn show_gives_each_steps_lines_and_no_ignored_content() {
    let sandbox = sample();
    for (summary, expected) in [
        ("rm -rf data", &[][..]),
        ("src/cart.py", &["-total = 1", "+total = 2"]),
        ("src/vat/rates.py", &["+DE = 19"]),
        (REMOVAL, &["-src/cart.py", "-echo serving", "-RATE = 0.2"]),
        ("echo oops >README.md", &["-# Shop", "+oops"]),
    ] {
        let shown = sandbox.run(&["checkpoint", "show", &id_of(&sandbox, summary)]).success();
        let is_change =
            |line: &&str| line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---");
        assert_eq!(shown.lines().filter(is_change).collect::<Vec<_>>(), expected, "{shown}");
    }
}

#[test]
fn the_stored_undo_is_redone() {
    let sandbox = sample();
    assert_eq!(files(&sandbox), after(5));
    sandbox.run(&["redo"]).success();
    assert_eq!(files(&sandbox), after(6));
    sandbox.undo();
    assert_eq!(files(&sandbox), after(5));
}

#[test]
fn every_step_is_undone_and_redone() {
    let sandbox = sample();
    let end = sandbox.tree().git;
    assert_undoes_all(&sandbox);
    for steps in 1..=5 {
        sandbox.run(&["redo"]).success();
        assert_eq!(files(&sandbox), after(steps), "on to {steps} steps");
    }
    assert_eq!(sandbox.tree().git, end);
}

#[test]
fn restore_needs_nothing_but_the_store() {
    let sandbox = sample();
    let [first, last] = ["rm -rf data", "before lunch"].map(|summary| id_of(&sandbox, summary));
    sandbox.shell("rm -rf .git .env .gitignore *");
    sandbox.run(&["checkpoint", "restore", &last]).success();
    assert_eq!(files(&sandbox), after(5));
    assert_eq!(
        sandbox.shell("git fsck --no-dangling && git log --format=%s"),
        "Discount\nSet up the hooks\nOpen the shop\n"
    );

    sandbox.shell("rm -rf .env *");
    sandbox.run(&["checkpoint", "restore", &first]).success();
    assert_eq!(files(&sandbox), after(0));
}

#[test]
fn a_new_step_and_a_prune_leave_the_old_steps_whole() {
    let sandbox = sample();
    let old = sandbox.checkpoints();
    sandbox.agent_runs("rm -r src && echo new >NOTES.md");
    assert_eq!(sandbox.run(&["checkpoint", "prune", "--json"]).json()["removed"], 0);
    assert_eq!(sandbox.checkpoints()[1..], old);
    sandbox.undo();
    assert_eq!(files(&sandbox), after(5));
    assert_undoes_all(&sandbox);
}
