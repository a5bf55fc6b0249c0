use serde_json::json;

use super::text;
use crate::support::Sandbox;

#[test]
fn turns_are_listed_with_their_prompts_steps_and_counts() {
    let sandbox = Sandbox::with_repository();
    assert!(sandbox.run(&["history"]).success().contains("No turns yet"));
    let first = sandbox.turn("Add a coupon, with password=hunter2secret");
    first.writes("src/coupon.rs", "a\nb\n").runs("echo c >> src/coupon.rs; rm README.md").runs("touch -c absent");
    sandbox.write("src/lib.rs", "the user's\n");
    sandbox.turn("What is a coupon?");
    let helper = json!({"session_id": "other", "agent_id": "a1", "agent_type": "tester"});
    sandbox.turn_with("Test it", helper).writes("data/rows", "private\n").runs("git commit -qam Done");

    let turns = sandbox.history(&[]);
    assert_eq!(turns.len(), 2);
    let (newest, oldest) = (&turns[0], &turns[1]);
    assert_eq!(
        (&newest["prompt"], &newest["session"], &newest["client"]),
        (&json!("Test it"), &json!("other"), &json!("claude"))
    );
    assert_eq!(newest["subagents"], json!([{"id": "a1", "kind": "tester"}]));
    assert_eq!(newest["changes"], json!([{"path": "data/rows", "status": "added"}]));
    assert!(text(&oldest["prompt"]).starts_with("Add a coupon") && !oldest.to_string().contains("hunter2"));
    assert_eq!((&oldest["added"], &oldest["removed"]), (&json!(3), &json!(1)));
    let changes = Vec::from_iter(oldest["steps"].as_array().unwrap().iter().map(|step| step["changes"].clone()));
    let (added, both) = (
        json!([{"path": "src/coupon.rs", "status": "added"}]),
        json!([{"path": "README.md", "status": "deleted"}, {"path": "src/coupon.rs", "status": "modified"}]),
    );
    assert_eq!(changes, [added, both, json!([])]);

    let page = sandbox.run(&["history"]).success();
    for expected in [
        "1 subagent (tester)",
        "git: branch main moved",
        "2 files +3 -1",
        "A src/coupon.rs +3",
        " ago, conversation other",
    ] {
        assert!(page.contains(expected), "{expected}: {page}");
    }
    assert!(sandbox.run(&["history", "--steps"]).success().contains(&text(&oldest["steps"][1]["id"])));
}

#[test]
fn turns_are_filtered_by_time_conversation_and_path() {
    let sandbox = Sandbox::with_repository();
    sandbox.turn("One").runs("mkdir docs; echo a > docs/a.md");
    let between = jiff::Timestamp::now().to_string();
    sandbox.turn_with("Two", json!({"session_id": "other"})).writes("src/lib.rs", "two\n");
    sandbox.turn("Three").runs("rm -r docs").writes("src/main.rs", "three\n");
    assert_eq!(sandbox.prompts(&["--since", &between]), ["Three", "Two"]);
    assert_eq!(sandbox.prompts(&["--session", "oth"]), ["Two"]);
    assert_eq!(sandbox.prompts(&["docs/a.md"]), ["Three", "One"]);
    assert_eq!(sandbox.prompts(&["src"]), ["Three", "Two"]);
    assert_eq!(sandbox.prompts(&["-n", "1", "src/lib.rs"]), ["Two"]);
    assert_eq!(sandbox.prompts(&["."]).len(), 3);
    assert!(sandbox.run(&["history", "README.md"]).success().contains("No turn matches"));
}

#[test]
fn a_long_history_is_cut_and_says_so_and_its_cache_changes_no_result() {
    let sandbox = Sandbox::with_repository();
    for number in 0..35 {
        sandbox.turn(&format!("Turn {number}")).writes(&format!("file{}", number % 10), &number.to_string());
    }
    assert!(sandbox.run(&["history"]).stderr.contains("older turns"));
    assert_eq!((sandbox.prompts(&[]).len(), sandbox.prompts(&["--all"]).len()), (20, 35));
    for _ in 0..2 {
        assert_eq!(sandbox.prompts(&["file7"]), ["Turn 27", "Turn 17", "Turn 7"]);
        assert!(sandbox.state_files().iter().any(|file| file.ends_with("touched-1.cache")));
    }
}

#[test]
fn a_turn_shows_what_was_recalled_until_that_is_forgotten() {
    let sandbox = Sandbox::with_repository();
    let note = sandbox.run(&["memory", "add", "--json", "The staging cluster heron needs the blue kubeconfig"]).json();
    sandbox.turn("Which kubeconfig does the staging cluster heron need?");
    assert_eq!(sandbox.history(&[])[0]["recalled"][0]["id"], note["id"]);
    assert!(sandbox.run(&["history"]).success().contains("needs the blue kubeconfig"));
    sandbox.run(&["memory", "forget", &text(&note["id"])]).success();
    assert!(!sandbox.run(&["history"]).success().contains("blue"));
}

#[test]
fn work_in_a_worktree_is_seen_undone_and_redone_from_the_main_checkout() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("git worktree add -q trees/side");
    let inside = sandbox.turn_with("Work aside", json!({"cwd": sandbox.project.join("trees/side")}));
    inside.writes("trees/side/src/lib.rs", "aside\n");
    let (id, turns) = (inside.id(), sandbox.history(&["src"]));
    assert_eq!((&turns[0]["prompt"], &turns[0]["changes"][0]["path"]), (&json!("Work aside"), &json!("src/lib.rs")));
    assert!(sandbox.run(&["diff"]).success().contains("+aside"));
    assert!(sandbox.run(&["blame", "trees/side/src/lib.rs"]).success().contains("Work aside"));

    assert!(sandbox.run(&["undo", &id]).success().contains("M trees/side/src/lib.rs"));
    assert_eq!(sandbox.read("trees/side/src/lib.rs"), "pub fn one() {}\n");
    sandbox.run(&["redo"]).success();
    assert_eq!(sandbox.read("trees/side/src/lib.rs"), "aside\n");

    sandbox.shell("cd trees/side && alfred-hooks undo");
    assert!(sandbox.run(&["redo"]).failure().contains("nothing to redo"));
    sandbox.shell("git worktree remove --force trees/side");
    assert!(sandbox.run(&["diff", &id]).success().contains("+aside"));
    assert!(sandbox.run(&["undo", &id]).failure().contains("has been removed"));
}
