//! SIGKILL at random instants in a checkpoint, an undo and a prune.

use serde_json::json;

use crate::support::{BINARY, Killer, Sandbox};

fn project() -> Sandbox {
    let sandbox = Sandbox::with_work_in_progress();
    for number in 0..40 {
        sandbox.write(format!("src/part{}/file{number}", number % 5), number.to_string().repeat(500));
    }
    sandbox
}

fn change_some_files(sandbox: &Sandbox, killer: &mut Killer) {
    for _ in 0..10 {
        let number = killer.random(40);
        sandbox.write(format!("src/part{}/file{number}", number % 5), killer.random(u64::MAX).to_string().repeat(500));
    }
}

#[test]
fn a_killed_checkpoint_spoils_nothing_and_an_announced_one_restores() {
    let (sandbox, mut killer) = (project(), Killer::new(1));
    let mut announced = Vec::new();
    while !killer.is_done() {
        change_some_files(&sandbox, &mut killer);
        let event = if killer.random(3) == 0 { "Stop" } else { "PreToolUse" };
        let payload = sandbox.payload(event, &Sandbox::call("Bash", &json!({"command": "rm -rf src"})));
        let output = killer.run(sandbox.command(BINARY).arg(event), payload.to_string().as_bytes());
        if let Some(start) = output.stdout.find("checkpoint/before-") {
            announced.push((output.stdout[start..].split(';').next().unwrap().to_owned(), sandbox.tree()));
        }
    }
    announced.push((
        sandbox.run(&["checkpoint", "create", "--json"]).json()["name"].as_str().unwrap().to_owned(),
        sandbox.tree(),
    ));
    sandbox.assert_store_verifies();
    for (name, tree) in announced {
        sandbox.run(&["checkpoint", "restore", &name]).success();
        assert!(sandbox.tree() == tree, "{name}");
    }
}

#[test]
fn a_killed_undo_can_be_finished_or_taken_back() {
    const STEP: &str = "rm -r src README.md; mkdir README.md; echo x > src; git add -A; git commit -qm Step; git stash drop -q 'stash@{1}'; git branch -D feature";
    let mut killer = Killer::new(2);
    while !killer.is_done() {
        let sandbox = project();
        let before = sandbox.tree();
        sandbox.agent_runs_approved(STEP);
        let after = sandbox.tree();
        killer.run(sandbox.command(BINARY).arg("undo"), b"");
        let (command, expected) = if killer.random(2) == 0 { ("undo", &before) } else { ("redo", &after) };
        let output = sandbox.run(&[command]);
        assert!(output.code == Some(0) || output.stderr.contains("nothing to"), "{command}: {output:?}");
        assert_eq!(sandbox.tree(), *expected, "{command}: {output:?}");
        assert_eq!(sandbox.shell("find .git -name '*.lock'"), "");
        sandbox.assert_store_verifies();
    }
}

#[test]
fn a_killed_prune_leaves_every_listed_checkpoint_whole() {
    let (sandbox, mut killer) = (project(), Killer::new(3));
    sandbox.configure(&json!({"checkpoints": {"keep_days": 0}}));
    while !killer.is_done() {
        let before = sandbox.tree();
        sandbox.play(&Sandbox::call("Bash", &json!({"command": "make"})), || change_some_files(&sandbox, &mut killer));
        if killer.random(4) == 0 {
            sandbox.shell("git repack -qad");
        }
        killer.run(sandbox.command(BINARY).args(["checkpoint", "prune"]), b"");
        sandbox.assert_store_verifies();
        sandbox.undo();
        assert!(sandbox.tree() == before);
    }
    sandbox.run(&["checkpoint", "prune"]).success();
    assert!(sandbox.checkpoints().len() <= 20);
}
