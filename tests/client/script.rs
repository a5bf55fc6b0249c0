//! What the mock model is to say.

use serde_json::{Value, json};

/// One response of the model.
#[derive(Clone, Debug)]
pub(crate) struct Reply(pub(super) Vec<Block>);

#[derive(Clone, Debug)]
pub(super) enum Block {
    Text(String),
    Call { tool: String, input: Value },
}

/// A text answer. It streams a line at a time.
pub(crate) fn say(text: &str) -> Reply {
    Reply(vec![Block::Text(text.to_owned())])
}

/// A call of `tool`. It really runs, so aim it at the sandbox. An input that is a string is free text.
pub(crate) fn call(tool: &str, input: Value) -> Reply {
    Reply(vec![Block::Call { tool: tool.to_owned(), input }])
}

/// A call of the Bash tool.
pub(crate) fn bash(command: &str) -> Reply {
    call("Bash", json!({ "command": command }))
}

impl Reply {
    /// Both in one response, as when the model makes several calls at once.
    pub(crate) fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// The Messages API's streaming events for this reply. `id` must be unique in the conversation.
    pub(super) fn stream(&self, id: &str, model: &Value) -> Vec<Value> {
        let usage = json!({ "input_tokens": 50, "output_tokens": 5 });
        let message = json!({
            "id": format!("msg_{id}"), "type": "message", "role": "assistant",
            "model": model, "content": [], "usage": usage,
        });
        let mut events = vec![json!({ "type": "message_start", "message": message })];
        let mut stop_reason = "end_turn";
        for (index, block) in self.0.iter().enumerate() {
            let (opening, pieces) = match block {
                Block::Text(text) => (
                    json!({ "type": "text", "text": "" }),
                    text.split_inclusive('\n').map(|line| json!({ "type": "text_delta", "text": line })).collect(),
                ),
                Block::Call { tool, input } => {
                    stop_reason = "tool_use";
                    (
                        json!({ "type": "tool_use", "id": format!("toolu_{id}_{index}"), "name": tool, "input": {} }),
                        vec![json!({ "type": "input_json_delta", "partial_json": input.to_string() })],
                    )
                }
            };
            events.push(json!({ "type": "content_block_start", "index": index, "content_block": opening }));
            for piece in pieces {
                events.push(json!({ "type": "content_block_delta", "index": index, "delta": piece }));
            }
            events.push(json!({ "type": "content_block_stop", "index": index }));
        }
        events.push(json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }));
        events.push(json!({ "type": "message_stop" }));
        events
    }
}
