//! Memory, through the built binary: capture, recall, the commands and their faults.

mod capture;
mod client;
mod commands;
mod corrections;
mod download;
mod embeddings;
mod faults;
mod handover;
mod hints;
mod notes;
mod recall;
mod traces;
mod transcript;
mod words;

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::Sandbox;

const QUESTION: &str = "Why does the invoice exporter time out against the staging warehouse?";
const ANSWER: &str = "The warehouse pool held two connections. Raising `max_pool_size` to twelve cured it.";
const FOLLOW_UP: &str = "The invoice exporter times out again on the warehouse";

/// Built when the test runs, so that no scanner takes the source for a leak.
fn token() -> String {
    ["ghp", "_", "Zk3vQ9mT2xWb7LpR4nYc8HdJ5sFa6GeU1oKi"].concat()
}

/// The fields that tie an event to turn `turn` of conversation `session`, with `fields` added.
fn of(session: &str, turn: &str, mut fields: Value) -> Value {
    fields["session_id"] = session.into();
    fields["prompt_id"] = format!("{session}-{turn}").into();
    fields
}

impl Sandbox {
    /// Sends a prompt, and returns what is injected.
    fn prompt_in(&self, session: &str, turn: &str, prompt: &str) -> String {
        let answer = self.hook("UserPromptSubmit", &of(session, turn, json!({"prompt": prompt})));
        answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    fn stop_with(&self, session: &str, turn: &str, answer: &str) {
        self.hook("Stop", &of(session, turn, json!({"last_assistant_message": answer})));
    }

    fn whole_turn(&self, session: &str, turn: &str, prompt: &str, answer: &str) {
        self.prompt_in(session, turn, prompt);
        self.stop_with(session, turn, answer);
    }

    pub(crate) fn memories(&self) -> Vec<Value> {
        serde_json::from_value(self.run(&["memory", "list", "--json"]).json()).unwrap()
    }

    #[track_caller]
    fn only_memory(&self) -> Value {
        let [memory] = self.memories().try_into().unwrap();
        memory
    }

    fn remember(&self, text: &str) -> String {
        self.run(&["memory", "add", "--json", "--", text]).json()["id"].as_str().unwrap().to_owned()
    }

    fn found_ids(&self, query: &str) -> Vec<String> {
        let found = self.run(&["memory", "search", "--json", "--", query]).json();
        found.as_array().unwrap().iter().map(|memory| memory["id"].as_str().unwrap().to_owned()).collect()
    }

    fn import_lines(&self, lines: &[Value]) -> Value {
        let lines: String = lines.iter().map(|line| format!("{line}\n")).collect();
        self.run_with_input(&["memory", "import", "--json", "-"], lines.as_bytes()).json()
    }

    fn memory_store(&self) -> PathBuf {
        self.state_files().into_iter().find(|path| path.ends_with("memories.db")).unwrap()
    }
}
