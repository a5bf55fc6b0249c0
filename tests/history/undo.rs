use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{numbered, text};
use crate::support::Sandbox;

#[test]
fn a_turn_in_the_middle_is_taken_out_and_brought_back() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("list", numbered(3));
    let middle =
        sandbox.turn("Middle").replaces("list", "line 2", "two").runs("mkdir new; echo a > new/a; rm README.md").id();
    sandbox.turn("Later").replaces("list", "line 3", "three").writes("new/b", "b\n");
    let all = sandbox.tree();
    sandbox.run(&["undo", &middle[..6].to_uppercase()]).success();
    assert_eq!(sandbox.read("list"), "line 1\nline 2\nthree\n");
    assert!(sandbox.exists("README.md") && sandbox.exists("new/b") && !sandbox.exists("new/a"));
    let states = || Vec::from_iter(sandbox.history(&[]).iter().map(|turn| text(&turn["state"])));
    assert_eq!(states(), ["done", "undone"]);
    assert!(sandbox.run(&["undo", &middle]).failure().contains("undone already"));

    assert!(sandbox.run(&["redo"]).success().contains(&format!("undo {middle}")));
    assert_eq!((sandbox.tree(), states()), (all, vec!["done".to_owned(); 2]));
    sandbox.run(&["undo", &middle, "README.md"]).success();
    assert_eq!((states(), sandbox.exists("new/a")), (vec!["done".to_owned(), "partly-undone".to_owned()], true));
    sandbox.undo();
    sandbox.run(&["redo", &middle]).success();
    assert!(!sandbox.exists("README.md") && !sandbox.exists("new/b"));
}

#[test]
fn a_conflict_names_the_later_turns_that_cause_it_and_no_others() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("list", numbered(9));
    let first =
        sandbox.turn("First").replaces("list", "line 5", "five").writes("made", "a\n").writes("alone", "a\n").id();
    let elsewhere = sandbox.turn("Elsewhere").replaces("list", "line 1", "one").id();
    let undone = sandbox.turn("Regretted").replaces("list", "five", "regret").id();
    sandbox.run(&["undo", &undone]).success();
    let cause = sandbox.turn("Round the total").replaces("list", "five", "5.0").id();
    sandbox.shell("echo mine >> made");

    let left = serde_json::from_str::<serde_json::Value>(&sandbox.run(&["undo", &first, "--dry-run", "--json"]).stdout)
        .unwrap()["left"]
        .clone();
    assert_eq!((&left[0]["path"], &left[0]["later_turns"]), (&json!("made"), &json!(null)));
    assert_eq!((&left[1]["path"], &left[1]["later_turns"]), (&json!("list"), &json!([cause])));
    let report = sandbox.run(&["undo", &first]).failure();
    assert!(
        report.contains(&format!("list: it has been changed since, by turn {cause} (\"Round the total\")\n")),
        "{report}"
    );
    assert!(!report.contains(&elsewhere) && !sandbox.exists("alone") && sandbox.read("list").contains("5.0"));

    sandbox.run(&["undo", &cause]).success();
    sandbox.run(&["undo", &first, "--keep"]).success();
    assert_eq!(
        (sandbox.read("list"), sandbox.read("made")),
        (numbered(9).replace("line 1", "one"), "a\nmine\n".to_owned())
    );
}

#[test]
fn a_commit_that_later_ones_build_on_stays_and_is_named() {
    let sandbox = Sandbox::with_repository();
    let first = sandbox.turn("First").writes("README.md", "first\n").runs("git commit -qam First").id();
    let second = sandbox.turn("Second").writes("src/lib.rs", "second\n").runs("git commit -qam Second").id();
    let report = sandbox.run(&["undo", &first]).failure();
    assert!(report.contains(&format!("branch main has been changed since, by turn {second}")), "{report}");
    assert_eq!(sandbox.shell("git log -1 --format=%s; cat README.md src/lib.rs"), "Second\n# Sample\nsecond\n");
    let (tip, report) = (sandbox.shell("git rev-parse HEAD"), sandbox.run(&["undo", &first, "--force"]).success());
    assert!(report.contains(&format!("branch main had moved on to {}", tip.trim())), "{report}");
}

#[test]
fn a_path_wins_over_an_id_and_a_label_works_as_a_name() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["checkpoint", "create", "src"]).success();
    sandbox.run(&["checkpoint", "create", "clean slate"]).success();
    let first = sandbox.turn("First").writes("README.md", "first\n").id();
    sandbox.turn("Second").writes(&first, "named as a turn\n").runs("rm -r src");
    sandbox.write("mine", "mine\n");
    sandbox.run(&["undo", &first]).success();
    sandbox.run(&["undo", "src"]).success();
    assert!(!sandbox.exists(&first) && sandbox.exists("src/lib.rs") && sandbox.read("README.md") == "first\n");
    assert!(sandbox.run(&["undo", "abc"]).failure().contains("four to eight digits"));

    assert!(sandbox.run(&["checkpoint", "diff", "clean slate"]).success().contains("+mine"));
    sandbox.run(&["undo", "clean slate"]).success();
    assert_eq!(sandbox.shell("git status --short"), "?? mine\n");
}

#[test]
fn the_slash_command_takes_an_id_of_any_conversation() {
    let sandbox = Sandbox::with_repository();
    let earlier = sandbox.turn_with("Earlier", json!({"session_id": "other"})).writes("a", "a\n").id();
    sandbox.turn("Later").writes("b", "b\n");
    let answer = sandbox.hook("UserPromptExpansion", &json!({"command_name": "alfred:undo", "command_args": earlier}));
    assert!(!sandbox.exists("a") && sandbox.exists("b"), "{answer}");
}

/// One change, which shares no line and no file's existence with any other.
fn make(turn: &super::Turn<'_>, kind: u8, number: usize) {
    let (line, own) = (format!("line {}\n", 2 * number + 1), format!("own/{number}"));
    match kind {
        0 => turn.replaces("shared", &line, &format!("changed {number}\n")),
        1 => turn.replaces("shared", &line, &format!("{line}fn added{number}() {{\n}}\n\n")),
        2 => turn.replaces("shared", &line, ""),
        3 => turn.writes(&format!("new/deep/{number}"), "new\n"),
        4 => turn.runs(&format!("rm {own}")),
        5 => turn.runs(&format!("mv {own} {own}.moved; chmod +x {own}.moved")),
        _ => turn.runs_unseen(&format!("printf '\\0{number}' > {own}; echo {number} > data/{number}")),
    };
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10, rng_seed: RngSeed::Fixed(14), failure_persistence: None, max_shrink_iters: 8, ..ProptestConfig::default() })]

    #[test]
    fn undoing_any_turn_of_independent_changes_equals_replaying_the_others(
        turns in prop::collection::vec(prop::collection::vec(0..7_u8, 1..4), 2..6),
        pick: prop::sample::Index,
    ) {
        let picked = pick.index(turns.len());
        let play = |skipped: Option<usize>| {
            let sandbox = Sandbox::with_repository();
            sandbox.write("shared", numbered(32));
            sandbox.shell("mkdir -p own data new/deep; for n in $(seq 0 15); do echo $n > own/$n; done");
            let mut ids = Vec::new();
            for (at, kinds) in turns.iter().enumerate().filter(|(at, _)| Some(*at) != skipped) {
                let turn = sandbox.turn(&format!("Turn {at}"));
                kinds.iter().enumerate().for_each(|(step, kind)| make(&turn, *kind, step * 5 + at));
                ids.push(turn.id());
            }
            (sandbox, ids)
        };
        let ((sandbox, ids), (replayed, _)) = (play(None), play(Some(picked)));
        let all = sandbox.tree();
        sandbox.run(&["undo", &ids[picked]]).success();
        prop_assert_eq!(sandbox.tree().files, replayed.tree().files);
        sandbox.run(&["redo"]).success();
        prop_assert_eq!(sandbox.tree(), all);
    }
}

#[test]
fn a_file_with_a_conflict_stays_whole_and_force_overwrites_only_what_is_in_the_way() {
    let sandbox = Sandbox::with_repository();
    sandbox.write("list", numbered(9));
    let turn = sandbox.turn("First");
    let first = turn.replaces("list", "line 1", "one").replaces("list", "line 9", "nine").writes("made", "").id();
    sandbox.write("list", sandbox.read("list").replace("line 3", "mine"));
    sandbox.turn("Second").replaces("list", "line 6", "six").replaces("list", "nine", "NINE");
    let before = sandbox.read("list");
    let report = sandbox.run(&["undo", &first]).failure();
    assert_eq!((sandbox.read("list"), sandbox.exists("made")), (before, false));
    assert!(report.contains(" in part: list") && !report.contains(" in part: made"), "{report}");
    sandbox.run(&["undo", &first, "--force"]).success();
    assert_eq!(sandbox.read("list"), numbered(9).replace("line 3", "mine").replace("line 6", "six"));
}

#[test]
fn a_turn_that_made_a_worktree_and_worked_in_it_is_one_piece() {
    let sandbox = Sandbox::with_repository();
    let mut turn = sandbox.turn("Work aside");
    turn.runs("git worktree add -q trees/side");
    turn.fields["cwd"] = serde_json::json!(sandbox.project.join("trees/side"));
    let id = turn.writes("trees/side/src/lib.rs", "aside\n").id();
    let patch = sandbox.run(&["diff", &id]).success();
    let headers = Vec::from_iter(patch.lines().filter(|line| line.starts_with("diff --git")));
    assert_eq!(headers, ["diff --git a/trees/side/src/lib.rs b/trees/side/src/lib.rs"]);
    assert_eq!(sandbox.history(&[])[0]["added"], 1);

    sandbox.run(&["undo", &id, "--dry-run"]).success();
    sandbox.run(&["undo", &id]).success();
    assert!(!sandbox.exists("trees"));
    sandbox.run(&["redo"]).success();
    assert_eq!(sandbox.read("trees/side/src/lib.rs"), "aside\n");
}
