//! Large files, and the budgets of stores.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use super::losses::assert_told_of_loss;
use crate::support::Sandbox;

const MB: u64 = 1 << 20;

fn noise(path: &str, megabytes: u64) -> String {
    format!("head -c {} /dev/urandom > {path}", megabytes * MB)
}

fn project(settings: &serde_json::Value) -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.configure(&json!({"checkpoints": settings}));
    sandbox.shell("mkdir data");
    sandbox
}

/// Less what is shared with the project.
fn stored(sandbox: &Sandbox) -> u64 {
    let files = sandbox.state_files().into_iter().filter_map(|file| file.metadata().ok());
    files.filter(|file| file.nlink() == 1).map(|file| file.len()).sum()
}

fn links(sandbox: &Sandbox, path: &str) -> u64 {
    sandbox.project.join(path).metadata().unwrap().nlink()
}

#[test]
fn a_file_that_changes_a_little_costs_about_what_changed() {
    let sandbox = project(&json!({}));
    sandbox.shell(&noise("big", 6));
    let mut states = Vec::new();
    for step in 1..=10 {
        states.push(sandbox.tree());
        let (overwrite, insert) =
            (format!("printf x | dd of=big bs=1 seek={step}00000 conv=notrunc"), "(echo x; cat big) > new; mv new big");
        sandbox.agent_runs_unseen(if step % 3 == 0 { insert } else { &overwrite });
    }
    assert!(stored(&sandbox) < 8 * MB, "{}", stored(&sandbox));
    for expected in states.iter().rev() {
        sandbox.undo();
        assert!(sandbox.tree() == *expected);
    }
}

#[test]
fn what_a_hook_does_not_copy_is_copied_in_the_background() {
    let sandbox = project(&json!({"max_file_mb": 1}));
    sandbox.shell(&format!("{}; {}", noise("data/model", 3), noise("untracked", 3)));
    let before = sandbox.tree();
    sandbox.agent_runs("touch good");
    sandbox.settle();
    assert_eq!([links(&sandbox, "data/model"), links(&sandbox, "untracked")], [1, 1]);
    let first = sandbox.newest_checkpoint();
    sandbox.assert_undoes_unseen("printf x | dd of=data/model conv=notrunc; printf x | dd of=untracked conv=notrunc");
    sandbox.shell(": > data/model");
    sandbox.run(&["checkpoint", "restore", &first, "data", "good"]).success();
    assert!(sandbox.tree() == before);
}

#[test]
fn past_the_budget_deletion_and_replacement_are_still_undone() {
    let sandbox = project(&json!({"max_store_mb": 2}));
    sandbox.shell(&noise("data/model", 4));
    sandbox.agent_runs("touch good");
    for script in ["rm -r data", "mv data/model src/model", &format!("{}; mv new data/model", noise("new", 4))] {
        sandbox.assert_round_trip(script, || {
            assert!(sandbox.agent_runs_unseen(script)[1]["systemMessage"].is_null());
            sandbox.settle();
        });
    }
    if sandbox.can_clone() {
        return sandbox.assert_undoes_unseen("printf x | dd of=data/model conv=notrunc");
    }
    sandbox.settle();
    let card = sandbox.run(&["status"]).success();
    assert!(card.contains("hold no copy of data/model") && card.contains("checkpoints.max_store_mb"), "{card}");
    assert!(sandbox.agent_runs_unseen("echo line >> data/model")[1]["systemMessage"].is_null());
    assert_told_of_loss(
        &sandbox,
        &sandbox.agent_runs_unseen("printf x | dd of=data/model conv=notrunc")[1],
        "data/model",
    );
    sandbox.settle();
    sandbox.run(&["checkpoint", "prune", "--all"]).success();
    assert_eq!(links(&sandbox, "data/model"), 1);
}

#[test]
fn busy_files_go_before_any_checkpoint_does() {
    let sandbox = project(&json!({"max_store_mb": 8}));
    sandbox.write("draft", "the only copy");
    sandbox.shell(&noise("data/deleted", 2));
    sandbox.agent_runs("rm draft data/deleted");
    let first = sandbox.newest_checkpoint();
    for _ in 0..24 {
        sandbox.agent_runs_unseen("head -c 1200000 /dev/urandom > busy; head -c 300000 /dev/urandom > busy.log");
        // A store this small fills faster than a busy machine prunes it.
        sandbox.settle();
    }
    sandbox.settle();
    assert!(stored(&sandbox) < 9 * MB, "{}", stored(&sandbox));
    assert_eq!(sandbox.checkpoints().len(), 25);
    sandbox.assert_store_verifies();
    sandbox.undo();
    sandbox.run(&["checkpoint", "restore", &first, "draft", "data/deleted"]).success();
    assert_eq!(sandbox.read("draft"), "the only copy");
    let third = sandbox.checkpoints().iter().rev().nth(2).unwrap()["id"].as_str().unwrap().to_owned();
    assert!(sandbox.run(&["checkpoint", "restore", &third, "busy"]).failure().contains("pruned to make room"));
}

#[test]
fn a_repack_of_a_large_history_costs_no_checkpoint() {
    let sandbox = project(&json!({"max_store_mb": 2}));
    sandbox.shell(&format!(
        "{}; git add old; git commit -qm Old; git rm -q old; git commit -qm Gone; git gc -q",
        noise("old", 3)
    ));
    let before = sandbox.tree().files;
    for step in 0..25 {
        sandbox.agent_runs(&format!("echo {step} > README.md"));
    }
    sandbox.shell("git commit -q --allow-empty -m More; git gc -q");
    sandbox.settle();
    assert!(stored(&sandbox) < 2 * MB, "{}", stored(&sandbox));
    sandbox.run(&["undo", "--turn"]).success();
    assert_eq!(sandbox.tree().files, before);
}

#[test]
fn all_projects_share_one_budget() {
    let mut sandbox = project(&json!({"max_store_mb": 16, "max_total_mb": 20}));
    for number in 0..5 {
        sandbox.project = sandbox.base.join(format!("tree{number}"));
        sandbox.write(".gitignore", "data");
        sandbox.shell(&format!("mkdir data; for part in 1 2 3 4 5 6 7 8 9; do {}; done", noise("data/$part", 1)));
        sandbox.settle();
        sandbox.agent_runs("touch good");
    }
    sandbox.settle();
    assert!(stored(&sandbox) < 20 * MB, "{}", stored(&sandbox));
    sandbox.project = sandbox.base.join("tree0");
    sandbox.assert_undoes_unseen("rm -r data good");
}
