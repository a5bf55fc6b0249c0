//! Diffs and restores from an edit's checkpoint, which holds one file and stands for the project.

use std::time::Duration;

use serde_json::json;

use crate::support::Sandbox;

/// Edits in the turn `prompt`, and returns the checkpoint.
fn edit(sandbox: &Sandbox, prompt: &str, path: &str, content: &str) -> String {
    let mut call = Sandbox::call("Write", &json!({"file_path": sandbox.project.join(path), "content": content}));
    call["prompt_id"] = json!(prompt);
    sandbox.play(&call, || sandbox.write(path, content));
    // File times lag behind the clock.
    std::thread::sleep(Duration::from_millis(30));
    sandbox.newest_checkpoint()
}

#[test]
fn they_cover_the_project_as_it_was_then() {
    let sandbox = Sandbox::with_work_in_progress();
    sandbox.agent_runs("touch built");
    sandbox.agent_writes("new/deep/file", "earlier");
    sandbox.shell("echo mine >> src/lib.rs; echo mine > notes");
    let then = sandbox.tree();
    let id = edit(&sandbox, "prompt-1", "README.md", "edited\n");
    sandbox.agent_runs("echo later >> src/main.rs; rm built; mv new moved; git commit -qm Later");
    let diff = sandbox.run(&["checkpoint", "diff", &id]).success();
    assert!(diff.contains("+edited") && diff.contains("+later") && !diff.contains("mine"), "{diff}");
    sandbox.run(&["checkpoint", "restore", &id]).success();
    assert_eq!(sandbox.tree(), then);
}

#[test]
fn a_conversation_that_only_edits_is_covered_and_says_how_far() {
    let sandbox = Sandbox::with_repository();
    let then = sandbox.tree();
    let id = edit(&sandbox, "first", "README.md", "1\n");
    edit(&sandbox, "first", "src/lib.rs", "2\n");
    edit(&sandbox, "second", "src/lib.rs", "3\n");
    let last = edit(&sandbox, "second", "src/new.rs", "4\n");
    let diff = sandbox.run(&["checkpoint", "diff", &id]);
    assert!(diff.stderr.contains("only the files that edits have named"), "{diff:?}");
    assert!(["+1\n", "-pub fn one() {}\n+3\n", "+4\n"].iter().all(|part| diff.stdout.contains(part)), "{diff:?}");
    let between = sandbox.run(&["checkpoint", "diff", &id, &last]).success();
    assert!(between.contains("+3\n") && !between.contains("+4\n"), "{between}");
    assert!(sandbox.run(&["checkpoint", "restore", &id, "src/main.rs"]).failure().contains("does not hold"));
    assert!(sandbox.run(&["checkpoint", "restore", &id]).success().contains("only the files that edits have named"));
    assert_eq!(sandbox.tree(), then);
}

#[test]
fn what_the_user_did_before_the_turn_stays_and_what_is_unsure_is_named() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("touch built");
    sandbox.shell("echo mine > src/lib.rs; git commit -qam Mine");
    let then = sandbox.tree();
    let id = edit(&sandbox, "second", "README.md", "1\n");
    edit(&sandbox, "second", "src/lib.rs", "2\n");
    sandbox.write("src/main.rs", "afterwards\n");
    let report = sandbox.run(&["checkpoint", "restore", &id]).success();
    assert!(report.contains("stands in for src/lib.rs") && report.contains("git's state at that time"), "{report}");
    assert_eq!(sandbox.tree(), then);
}
