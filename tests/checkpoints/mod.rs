//! Checkpoints and undo, through the built binary.

mod bystanders;
mod commands;
mod conversations;
mod databases;
mod edits;
mod export;
mod git_details;
mod git_state;
mod holding;
mod ignored;
mod large;
mod losses;
mod model;
mod nested;
mod odd_files;
mod outside;
mod ownership;
mod property;
mod steps;
mod worktrees;

use serde_json::{Value, json};

use crate::client::{bash, say};
use crate::support::Sandbox;

impl Sandbox {
    /// The agent runs `command`, and the user approves it if asked. Returns the reason for asking.
    pub(crate) fn agent_runs_approved(&self, command: &str) -> Option<String> {
        let call = Self::call("Bash", &json!({"command": command}));
        let answer = self.hook("PreToolUse", &call);
        self.shell(command);
        self.hook("PostToolUse", &call);
        answer["hookSpecificOutput"]["permissionDecisionReason"].as_str().map(str::to_owned)
    }

    /// The agent runs a program that the guard cannot read, and that does what `script` does.
    #[track_caller]
    pub(crate) fn agent_runs_unseen(&self, script: &str) -> [Value; 2] {
        self.play(&Self::call("Bash", &json!({"command": "python3 tool.py"})), || drop(self.shell(script)))
    }

    /// As [`Self::assert_undoes`], for [`Self::agent_runs_unseen`].
    #[track_caller]
    fn assert_undoes_unseen(&self, script: &str) {
        self.assert_round_trip(script, || drop(self.agent_runs_unseen(script)));
    }

    /// Waits until the background job has nothing left to do.
    fn settle(&self) {
        let job = ["--background".as_ref(), "checkpoints".as_ref(), self.project.as_os_str()];
        self.run(&["checkpoint", "prune", "--dry-run"]).success();
        assert!(self.command(crate::support::BINARY).args(job).status().unwrap().success());
        self.run(&["checkpoint", "prune", "--dry-run"]).success();
    }

    /// `checkpoint list`, newest first.
    pub(crate) fn checkpoints(&self) -> Vec<Value> {
        self.run(&["checkpoint", "list", "--json"]).json().as_array().unwrap().clone()
    }

    pub(crate) fn newest_checkpoint(&self) -> String {
        self.checkpoints()[0]["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn undo(&self) -> String {
        self.run(&["undo"]).success()
    }

    /// Checks that `undo` takes `command` back exactly, and that `redo` brings it back exactly.
    #[track_caller]
    fn assert_undoes(&self, command: &str) {
        self.assert_round_trip(command, || drop(self.agent_runs_approved(command)));
    }

    #[track_caller]
    fn assert_round_trip(&self, command: &str, step: impl FnOnce()) {
        let before = self.tree();
        step();
        let after = self.tree();
        assert_ne!(after, before, "{command}");
        self.undo();
        assert_eq!(self.tree(), before, "undo of {command}");
        self.run(&["redo"]).success();
        assert_eq!(self.tree(), after, "redo of {command}");
        self.undo();
        assert_eq!(self.tree(), before, "second undo of {command}");
    }

    /// A repository with staged, unstaged, untracked, ignored and stashed work.
    pub(crate) fn with_work_in_progress() -> Self {
        let sandbox = Self::with_repository();
        sandbox.add_work_in_progress();
        sandbox
    }

    fn add_work_in_progress(&self) {
        self.shell(
            "echo second >> README.md && git commit -qam 'Second commit' && git branch feature HEAD~1 && git tag v1
             echo old >> src/lib.rs && git stash -q && echo new >> src/lib.rs && git stash -q
             echo staged >> src/main.rs && git add src/main.rs && echo unstaged >> src/main.rs
             printf 'a\\r\\nb\\0' > src/untracked.bin && mkdir src/empty && ln -s main.rs src/link
             echo TOKEN=1 > src/.env && chmod 600 src/.env && chmod 750 src/lib.rs",
        );
    }
}

#[test]
#[ignore = "needs the real client"]
fn in_the_real_client_a_denied_call_is_no_step() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".claude/settings.json", r#"{"permissions": {"deny": ["Bash(touch refused)"]}}"#);
    sandbox.run(&["init"]).success();
    let script = [bash("touch refused"), bash("rm -rf .git"), bash("sleep 1; touch made"), say("Done.")];
    sandbox.client().converse("Go.", script);
    let steps = sandbox.checkpoints();
    assert_eq!(steps.iter().map(|step| &step["summary"]).collect::<Vec<_>>(), ["sleep 1; touch made"]);
}

#[test]
#[ignore = "needs the real client"]
fn in_the_real_client_undo_returns_uncommitted_work() {
    let sandbox = Sandbox::with_work_in_progress();
    sandbox.run(&["init"]).success();
    let before = sandbox.tree();
    let script = [bash("rm -rf src && git reset --hard"), say("Done.")];
    let conversation = sandbox.client().converse("Clean up.", script);
    assert!(!sandbox.exists("src/untracked.bin"), "{:?}", conversation.tool_results());
    sandbox.undo();
    assert_eq!(sandbox.tree(), before);
}
