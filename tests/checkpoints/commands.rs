//! The `checkpoint` commands.

use std::fs;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn list_and_show_tell_what_each_step_changed() {
    let sandbox = Sandbox::with_work_in_progress();
    sandbox.agent_runs("rm -rf src/lib.rs; echo more >> README.md; touch new; git branch -D feature");
    let step = &sandbox.checkpoints()[0];
    let files = json!([{"path": "README.md", "change": "modified"}, {"path": "new", "change": "added"}, {"path": "src/lib.rs", "change": "deleted"}]);
    assert_eq!(
        (&step["files"], &step["git"], &step["session"]),
        (&files, &json!(["branch feature deleted"]), &json!("session-1"))
    );
    assert!(
        sandbox
            .run(&["checkpoint", "list"])
            .success()
            .contains("M README.md, A new, D src/lib.rs; git: branch feature")
    );

    let (id, name) = (step["id"].as_str().unwrap(), step["name"].as_str().unwrap());
    assert!(name.starts_with("checkpoint/before-delete-20"), "{name}");
    for spelling in [id, &id[..5], name, name.trim_start_matches("checkpoint/")] {
        assert!(sandbox.run(&["checkpoint", "show", spelling]).success().contains("\n+more\n"));
    }
    assert!(sandbox.run(&["checkpoint", "show", "nonsense"]).failure().contains("checkpoint list"));
    sandbox.undo();
    assert_eq!(sandbox.run(&["checkpoint", "show", id, "--json"]).json()["state"], "undone");
    sandbox.run(&["redo"]).success();
    assert_eq!(sandbox.run(&["checkpoint", "show", id, "--json"]).json()["state"], "done");
}

#[test]
fn diff_applies_and_never_shows_ignored_content() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["checkpoint", "create", "start"]).success();
    let start = sandbox.newest_checkpoint();
    sandbox.agent_writes(".env", "hidden words\n");
    let edit = sandbox.newest_checkpoint();
    sandbox.shell("echo more >> README.md; rm src/lib.rs; echo new > src/new.rs");
    for arguments in [["diff", &start], ["show", &edit], ["diff", &edit]] {
        let text = sandbox.run(&["checkpoint", arguments[0], arguments[1]]).success();
        assert!(text.contains(".env") && !text.contains("hidden words"), "{text}");
    }
    sandbox.shell(&format!("alfred-hooks checkpoint diff {start} -- README.md src | git apply -R"));
    assert_eq!(sandbox.shell("git status --porcelain"), "");
}

#[test]
fn restore_goes_back_whole_and_can_be_undone() {
    let sandbox = Sandbox::with_work_in_progress();
    let then = sandbox.tree();
    let id = sandbox.run(&["checkpoint", "create", "--json"]).json()["id"].as_str().unwrap().to_owned();
    sandbox.shell("rm -r src; echo mine > mine; git add -A; git commit -qm Later; git stash clear");
    let now = sandbox.tree();
    sandbox.run(&["checkpoint", "restore", &id, "--dry-run"]).success();
    assert_eq!(sandbox.tree(), now);
    sandbox.run(&["checkpoint", "restore", &id]).success();
    assert_eq!(sandbox.tree(), then);
    sandbox.undo();
    assert_eq!(sandbox.tree(), now);
    sandbox.run(&["checkpoint", "restore", &id, "src/lib.rs"]).success();
    assert_eq!(
        [sandbox.exists("src/lib.rs"), sandbox.exists("src/main.rs"), sandbox.exists("mine")],
        [true, false, true]
    );
    assert!(sandbox.run(&["checkpoint", "restore"]).failure().contains("name the checkpoint"));
}

#[test]
fn restore_keeps_later_refs_and_refuses_a_path_that_it_does_not_hold() {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_runs("echo more >> README.md");
    let whole = sandbox.newest_checkpoint();
    sandbox.shell("git stash -q; git branch mine; git tag v2");
    sandbox.run(&["checkpoint", "restore", &whole]).success();
    assert_eq!(sandbox.shell("git for-each-ref --format='%(refname:short)'"), "main\nmine\nstash\nv2\n");
    assert!(sandbox.run(&["checkpoint", "restore", &whole, "nope"]).failure().contains("nope is neither in"));
    sandbox.agent_writes("src/lib.rs", "");
    let edit = sandbox.newest_checkpoint();
    sandbox.run(&["checkpoint", "restore", &edit, "README.md"]).success();
    assert_eq!(sandbox.newest_checkpoint(), edit);
}

#[test]
fn pruning_by_size_keeps_the_newest_whole() {
    let sandbox = Sandbox::with_repository();
    let mut states = Vec::new();
    for _ in 0..6 {
        states.push(sandbox.tree());
        sandbox.agent_runs("head -c 600000 /dev/urandom > noise");
    }
    // The project drops the objects that the store shares with it.
    sandbox.shell("git gc -q --prune=now");
    let pruned = sandbox.run(&["checkpoint", "prune", "--max-size", "2", "--json"]).json();
    assert_eq!((&pruned["removed"], &pruned["kept"]), (&json!(3), &json!(3)), "{pruned}");
    for expected in states.iter().rev().take(3) {
        sandbox.undo();
        assert!(sandbox.tree() == *expected);
    }
    sandbox.run(&["checkpoint", "prune", "--all"]).success();
    assert!(sandbox.checkpoints().is_empty());
    sandbox.assert_undoes("rm -r src noise");
}

#[test]
fn the_checkpoints_of_a_deleted_project_go_once_they_are_old() {
    let mut sandbox = Sandbox::with_repository();
    sandbox.agent_runs("touch file");
    fs::remove_dir_all(&sandbox.project).unwrap();
    sandbox.project = sandbox.base.join("other");
    sandbox.write("file", "");
    let journal = sandbox.state_files().into_iter().find(|file| file.ends_with("journal")).unwrap();
    sandbox.run(&["checkpoint", "prune"]).success();
    fs::File::open(&journal).unwrap().set_modified(SystemTime::now() - Duration::from_secs(15 * 86_400)).unwrap();
    assert_eq!(sandbox.run(&["checkpoint", "prune", "--json"]).json()["other_stores"], 1);
    assert!(!journal.exists());
}
