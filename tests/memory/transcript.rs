//! Rows of a transcript, as the client writes them.

use serde_json::{Value, json};

use crate::support::Sandbox;

pub(super) fn user(turn: &str, content: impl Into<Value>) -> Value {
    let message = json!({"content": content.into()});
    json!({"type": "user", "sessionId": "a", "promptId": format!("a-{turn}"), "message": message})
}

pub(super) fn says(id: &str, text: &str) -> Value {
    json!({"type": "assistant", "message": {"id": id, "content": [{"type": "text", "text": text}]}})
}

pub(super) fn calls(id: &str, tool: &str, input: Value) -> Value {
    let block = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
    json!({"type": "assistant", "message": {"id": id, "content": [block]}})
}

pub(super) fn result(id: &str, is_error: bool, text: &str) -> Value {
    user("1", json!([{"type": "tool_result", "tool_use_id": id, "is_error": is_error, "content": text}]))
}

pub(super) fn rejection(reason: &str) -> String {
    format!("The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n{reason}")
}

impl Sandbox {
    pub(super) fn write_transcript(&self, rows: &[Value]) {
        self.write(self.home.join("transcript.jsonl"), rows.iter().map(|row| format!("{row}\n")).collect::<String>());
    }
}
