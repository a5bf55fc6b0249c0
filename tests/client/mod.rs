//! Drives the real clients against a scripted model: no account and no network. `others` has all but Claude Code.
//!
//! Mark such a test `#[ignore = "needs the real client"]`, and run it with
//! `ALFRED_TEST_CLIENT="$(scripts/install-client)" cargo test -- --include-ignored`.
//! The test at the end of this file shows the use.

mod conversation;
mod model;
mod network;
mod other_apis;
mod others;
mod script;

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub(crate) use conversation::Conversation;
use model::Model;
pub(crate) use network::with_only_loopback;
pub(crate) use others::Agent;
use rustix::process::{Pid, Signal, kill_process_group};
pub(crate) use script::{Reply, bash, call, say};

use crate::support::Sandbox;

/// These run without a permission prompt, which nobody would be there to answer.
const ALLOWED_TOOLS: &str = "Bash,Read,Edit,Write,NotebookEdit,Agent,Monitor,Skill";
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// One run of the client, in the sandbox's project and with its home and environment.
pub(crate) struct Client<'a> {
    sandbox: &'a Sandbox,
    command: Command,
    model: Model,
    allowed_tools: String,
    mode: &'static str,
}

impl Sandbox {
    /// Settings, plugins and transcripts last from one run to the next in the sandbox's home.
    pub(crate) fn client(&self) -> Client<'_> {
        let mut command = self.command(installed("@anthropic-ai/*/claude"));
        command.envs([
            ("ANTHROPIC_API_KEY", "not-a-key"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("LANG", "C.UTF-8"),
            ("SHELL", "/bin/bash"),
        ]);
        Client {
            sandbox: self,
            command,
            model: Model::default(),
            allowed_tools: ALLOWED_TOOLS.to_owned(),
            mode: "default",
        }
    }
}

impl Client<'_> {
    /// Lets one more tool run unasked, such as `mcp__alfred`.
    pub(crate) fn allow(mut self, tool: &str) -> Self {
        self.allowed_tools += &format!(",{tool}");
        self
    }

    /// As root, the client does that only if it is told that it is in a sandbox.
    pub(crate) fn bypassing_permissions(self) -> Self {
        Self { mode: "bypassPermissions", ..self.with(|command| command.env("IS_SANDBOX", "1")) }
    }

    /// The script of the subagent whose prompt contains `prompt`.
    pub(crate) fn subagent(mut self, prompt: &str, script: impl IntoIterator<Item = Reply>) -> Self {
        self.model.subagents.push((prompt.to_owned(), script.into_iter().collect()));
        self
    }

    /// Changes the process: more arguments (`--resume ID`), another folder, another PATH.
    pub(crate) fn with(mut self, change: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        change(&mut self.command);
        self
    }

    /// Runs `claude -p prompt` while the model plays `script`, and asserts that all of it was played.
    #[track_caller]
    pub(crate) fn converse(mut self, prompt: &str, script: impl IntoIterator<Item = Reply>) -> Conversation {
        self.model.main = script.into_iter().collect();
        self.command.args(["--permission-mode", self.mode, "--allowedTools", &self.allowed_tools]);
        self.run(&["--output-format", "stream-json", "--verbose", "--include-hook-events", "-p", prompt]).completed()
    }

    /// Runs `claude arguments…`, such as `["mcp", "list"]`, whatever comes of it.
    pub(crate) fn run(mut self, arguments: &[&str]) -> Conversation {
        self.command.args(arguments);
        run_against(self.sandbox, self.command, self.model, |command, url| command.env("ANTHROPIC_BASE_URL", url))
    }
}

/// `point` tells the client where the model is.
fn run_against(
    sandbox: &Sandbox,
    mut command: Command,
    mut model: Model,
    point: impl for<'c> FnOnce(&'c mut Command, &str) -> &'c mut Command + Send,
) -> Conversation {
    let scratch = tempfile::tempdir_in(&sandbox.base).unwrap();
    // Files, unlike pipes, are not held open by what the client leaves running.
    let [stdout, stderr] = ["stdout", "stderr"].map(|name| scratch.path().join(name));
    command
        .env("TMPDIR", scratch.path())
        .stdin(Stdio::null())
        .stdout(File::create(&stdout).unwrap())
        .stderr(File::create(&stderr).unwrap());
    let status = with_only_loopback(|| model.serve(|url| run_to_end(point(&mut command, url))));
    Conversation {
        succeeded: status.success(),
        stdout: fs::read_to_string(stdout).unwrap(),
        stderr: fs::read_to_string(stderr).unwrap(),
        unplayed: model.unplayed(),
        requests: model.requests,
    }
}

fn run_to_end(command: &mut Command) -> ExitStatus {
    let mut child = command.process_group(0).spawn().unwrap();
    let deadline = Instant::now() + TIME_LIMIT;
    loop {
        if let Some(status) = child.try_wait().unwrap() {
            return status;
        }
        if Instant::now() > deadline {
            kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// What `pattern` matches among npm's packages. A client that the developer uses is never picked.
fn installed(pattern: &str) -> PathBuf {
    const FIX: &str = "run `export ALFRED_TEST_CLIENT=\"$(scripts/install-client)\"`";
    let folder = std::env::var("ALFRED_TEST_CLIENT").unwrap_or_else(|_| panic!("no client to test with: {FIX}"));
    let found =
        glob::glob(&format!("{}/node_modules/{pattern}", glob::Pattern::escape(&folder))).unwrap().flatten().next();
    found.unwrap_or_else(|| panic!("no {pattern} in {folder:?}: {FIX}")).canonicalize().unwrap()
}

#[test]
#[ignore = "needs the real client"]
fn the_client_plays_a_script_and_obeys_a_hook() {
    use serde_json::json;

    let sandbox = Sandbox::new();
    let hook = json!({"type": "command", "command": "! grep -q second || { echo 'one is enough' >&2; exit 2; }"});
    let settings = json!({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [hook]}]}});
    sandbox.write(".claude/settings.json", settings.to_string());

    let delegate = json!({"description": "help", "prompt": "add a third", "run_in_background": false});
    let conversation = sandbox.client().subagent("add a third", [bash("touch third"), say("Added.")]).converse(
        "Make some files",
        [bash("touch first").and(bash("touch second")), call("Agent", delegate), say("Made\nthem.")],
    );

    assert_eq!(["first", "second", "third"].map(|name| sandbox.exists(name)), [true, false, true]);
    let results = conversation.tool_results();
    assert!(!results[0].is_error && results[1].is_error && results[1].text.contains("one is enough"), "{results:?}");
    assert_eq!(conversation.hook_responses("PreToolUse").len(), 3);

    let resumed = sandbox.client().allow("Glob").with(|claude| claude.args(["--resume", &conversation.session_id()]));
    assert!(resumed.converse("Again", [say("No.")]).model_saw("Make some files"));
}
