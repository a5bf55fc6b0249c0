//! Events as the client sends them, and tool calls played around them.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::{BINARY, Output, Sandbox};

impl Sandbox {
    /// The fields that every event has, overlaid with `fields`.
    pub(crate) fn payload(&self, event: &str, fields: &Value) -> Value {
        let mut payload = json!({
            "session_id": "session-1",
            "prompt_id": "prompt-1",
            "transcript_path": self.home.join("transcript.jsonl"),
            "cwd": self.project,
            "hook_event_name": event,
        });
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload
    }

    /// Sends one event, and returns the answer after checking for exit 0 and `"continue": true`.
    #[track_caller]
    pub(crate) fn hook(&self, event: &str, fields: &Value) -> Value {
        let payload = self.payload(event, fields).to_string();
        let mut command = self.command(BINARY);
        let answer = Output::of(command.arg(event).env("CLAUDE_PROJECT_DIR", &self.project), payload.as_bytes()).json();
        assert_eq!(answer["continue"], true, "{answer}");
        answer
    }

    /// The fields of one call of `tool`, with an id of its own.
    pub(crate) fn call(tool: &str, input: &Value) -> Value {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        let id = format!("toolu_{:08}", CALLS.fetch_add(1, Ordering::Relaxed));
        json!({"tool_name": tool, "tool_input": input, "tool_use_id": id})
    }

    /// Plays a call: PreToolUse, `effect`, PostToolUse. Returns both answers. The call must not be stopped.
    #[track_caller]
    pub(crate) fn play(&self, call: &Value, effect: impl FnOnce()) -> [Value; 2] {
        let before = self.hook("PreToolUse", call);
        assert!(before["hookSpecificOutput"]["permissionDecision"].is_null(), "{call}: {before}");
        effect();
        [before, self.hook("PostToolUse", call)]
    }

    /// The agent really runs `command` in the project.
    #[track_caller]
    pub(crate) fn agent_runs(&self, command: &str) -> [Value; 2] {
        self.play(&Self::call("Bash", &json!({"command": command})), || drop(self.shell(command)))
    }

    /// The agent really writes `path`.
    #[track_caller]
    pub(crate) fn agent_writes(&self, path: &str, content: &str) -> [Value; 2] {
        let input = json!({"file_path": self.project.join(path), "content": content});
        self.play(&Self::call("Write", &input), || self.write(path, content))
    }
}
