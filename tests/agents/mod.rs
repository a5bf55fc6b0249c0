//! The clients besides Claude Code. `real` and `codex` run them; the rest send their payloads to the registered entries.

mod calls;
mod codex;
mod cursor;
mod prompts;
mod real;
mod setup;
mod whole_run;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Output, Sandbox};

/// The user's file of hooks of each client that has one.
const HOOK_FILES: [(&str, &str); 4] = [
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("copilot", ".copilot/hooks/alfred.json"),
    ("cursor", ".cursor/hooks.json"),
];

/// A repository with work in progress, where nothing but `init` has been run for `client`.
fn set_up(client: &str) -> Sandbox {
    let sandbox = Sandbox::with_work_in_progress();
    sandbox.run(&["init", "--client", client]).success();
    sandbox
}

/// The id in a refusal that `guard allow` takes.
#[track_caller]
fn refusal_id(text: &str) -> &str {
    &text.split_once("`alfred-hooks guard allow ").unwrap_or_else(|| panic!("no way through in: {text}")).1[..8]
}

impl Sandbox {
    /// Binds a script to `event` for Edit and Write.
    fn bind_to_edits(&self, event: &str, script: &str) {
        self.bind(&json!({"event": event, "matcher": "Edit|Write"}), script);
    }

    fn bind(&self, binding: &Value, script: &str) {
        self.write(".claude/hooks/skill/check.sh", script);
        let step = json!({"name": "check", "timeout_seconds": 60});
        self.write(
            ".claude/alfred.json",
            json!({"chains": {"mine": {"sequence": [step], "on": [binding]}}}).to_string(),
        );
    }

    /// Runs the entry for `event` in `file` as `client` does, and returns the last line of its answer.
    #[track_caller]
    fn send_through(&self, file: &str, client: &str, event: &str, fields: &Value) -> Value {
        let entry = &self.read_json(file)["hooks"][event][0];
        let entry = entry["hooks"].get(0).unwrap_or(entry);
        let mut payload = match client {
            "cursor" => {
                json!({"conversation_id": "session-1", "cursor_version": "3", "workspace_roots": [self.project], "cwd": ""})
            }
            "codex" => json!({"session_id": "session-1", "turn_id": "turn-1", "cwd": self.project}),
            _ => json!({"session_id": "session-1", "timestamp": "2027-01-02T17:12:08.144Z", "cwd": self.project}),
        };
        payload["hook_event_name"] = event.into();
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let mut command = self.command("bash");
        command.args(["-c", entry.get("bash").unwrap_or(&entry["command"]).as_str().unwrap()]);
        if client != "codex" {
            command
                .envs([&*client.to_uppercase(), "CLAUDE"].map(|name| (format!("{name}_PROJECT_DIR"), &self.project)));
        }
        let stdout = Output::of(&mut command, payload.to_string().as_bytes()).success();
        stdout.lines().next_back().map_or(Value::Null, |line| line.parse().unwrap())
    }

    /// The same through the user's file.
    #[track_caller]
    fn send_as(&self, client: &str, event: &str, fields: &Value) -> Value {
        let (_, file) = HOOK_FILES.iter().find(|(name, _)| *name == client).unwrap();
        self.send_through(&format!("../home/{file}"), client, event, fields)
    }

    /// The mode and bytes of all that is in the home folder.
    fn home_tree(&self) -> BTreeMap<PathBuf, (std::fs::Permissions, Option<Vec<u8>>)> {
        let entries = walkdir::WalkDir::new(&self.home).into_iter().map(|entry| entry.unwrap().into_path());
        entries.map(|path| (path.clone(), (path.metadata().unwrap().permissions(), std::fs::read(path).ok()))).collect()
    }
}
