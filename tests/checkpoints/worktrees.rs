//! Calls that enter, leave and remove worktrees.

use std::path::Path;

use serde_json::{Value, json};

use crate::client::{bash, call, say};
use crate::support::{BINARY, Output, Sandbox};

impl Sandbox {
    /// Plays an approved call that begins in the folder `from` and ends in `to`.
    fn play_between(&self, [from, to]: [&Path; 2], mut call: Value, script: &str) {
        call["cwd"] = json!(from);
        self.hook("PreToolUse", &call);
        self.shell(script);
        call["cwd"] = json!(to);
        self.hook("PostToolUse", &call);
    }
}

fn shell_call(command: &str) -> Value {
    Sandbox::call("Bash", &json!({"command": command}))
}

#[test]
fn a_step_is_closed_where_it_began_and_a_worktree_in_use_stays() {
    let sandbox = Sandbox::with_repository();
    let (main, tree) = (&sandbox.project, &sandbox.project.join("side"));
    let enter = "git worktree add -q side && cd side";
    sandbox.play_between([main, tree], shell_call(enter), enter);
    assert_eq!(sandbox.checkpoints()[0]["state"], "done");
    sandbox.play_between([tree, main], shell_call("touch work; cd .."), "touch side/work");
    let in_tree = |arguments: &[&str]| Output::of(sandbox.command(BINARY).args(arguments).current_dir(tree), b"");
    assert_eq!(in_tree(&["checkpoint", "list", "--json"]).json()[0]["state"], "done");

    sandbox.write("README.md", "mine\n");
    let before = sandbox.tree();
    assert!(sandbox.run(&["undo"]).failure().contains("the new repository has been changed since"));
    assert_eq!(sandbox.tree(), before);
    sandbox.run(&["undo", "--keep"]).success();
    assert_eq!(sandbox.tree(), before);
    assert!(sandbox.run(&["undo"]).failure().contains("nothing to undo"));
    sandbox.run(&["redo"]).success();

    in_tree(&["undo"]).success();
    sandbox.undo();
    assert!(!sandbox.exists("side"));
    assert_eq!(sandbox.read("README.md"), "mine\n");
}

#[test]
fn undoing_a_turn_names_the_worktrees_in_which_it_also_worked() {
    let sandbox = Sandbox::with_repository();
    sandbox.shell("git worktree add -q ../side");
    let (main, tree) = (&sandbox.project, &sandbox.base.join("side"));
    sandbox.play_between([main, main], shell_call("touch a"), "touch a");
    sandbox.play_between([tree, tree], shell_call("touch b"), "touch ../side/b");
    assert!(sandbox.run(&["undo", "--turn"]).success().contains("side: the turn also worked in this worktree"));
}

#[test]
fn a_discarded_worktree_comes_back_from_the_main_checkout() {
    for (place, is_tool) in
        [("side", true), ("hidden/side", true), ("../side", true), ("side", false), ("../side", false)]
    {
        let sandbox = Sandbox::with_repository();
        sandbox.shell(&format!(
            "echo hidden/ >> .git/info/exclude; git worktree add -q {place}; cd {place}
             touch kept; git add kept; git commit -qm Kept; echo draft > draft"
        ));
        let tree = sandbox.project.join(place).canonicalize().unwrap();
        let script =
            format!("cd {} && git worktree remove --force {place} && git branch -qD side", sandbox.project.display());
        let exit = Sandbox::call("ExitWorktree", &json!({"action": "remove", "discard_changes": true}));
        sandbox.play_between([&tree, &sandbox.project], if is_tool { exit } else { shell_call(&script) }, &script);
        sandbox.undo();
        let state = sandbox.shell(&format!("cd {place}; git status -sb; git log -1 --format=%s"));
        assert_eq!(state.trim(), "## side\n?? draft\nKept", "{place} {is_tool}");
    }
}

#[test]
#[ignore = "needs the real client"]
fn in_the_real_client_an_entered_worktree_stays_and_a_removed_one_comes_back() {
    let sandbox = Sandbox::with_repository();
    sandbox.run(&["init"]).success();
    let client = || sandbox.client().allow("EnterWorktree").allow("ExitWorktree");
    let enter = |name| call("EnterWorktree", json!({"name": name}));
    client().converse("Work apart", [enter("used"), bash("echo work > feature.txt"), say("Done.")]);
    assert_eq!(sandbox.checkpoints()[0]["state"], "done");
    sandbox.write("README.md", "mine\n");
    sandbox.run(&["undo"]).failure();
    assert_eq!(sandbox.shell("git -C .claude/worktrees/used status -s").trim(), "?? feature.txt");
    assert_eq!(sandbox.read("README.md"), "mine\n");

    // Nobody is there to approve the guard's question.
    sandbox.configure(&json!({"guard": {"rules": {"outside-project": {"decision": "waive"}}}}));
    let exit = call("ExitWorktree", json!({"action": "remove", "discard_changes": true}));
    let conversation = client().converse("Try it", [enter("tried"), bash("echo a > draft"), exit, say("Done.")]);
    assert!(!sandbox.exists(".claude/worktrees/tried"), "{:?}", conversation.tool_results());
    sandbox.undo();
    assert_eq!(sandbox.shell("git -C .claude/worktrees/tried status -sb").trim(), "## worktree-tried\n?? draft");
}
