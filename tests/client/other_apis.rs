//! A reply in the APIs that the other clients speak: OpenAI's two, and Gemini's.

use serde_json::{Value, json};

use super::Reply;
use super::script::Block;

impl Reply {
    pub(super) fn as_responses(&self, id: &str) -> Vec<Value> {
        let item = |(index, block): (usize, &Block)| {
            let mut item = match block {
                Block::Text(text) => {
                    json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})
                }
                Block::Call { tool, input } => {
                    let (namespace, name) =
                        tool.split_once('.').map_or((None, &**tool), |(space, name)| (Some(space), name));
                    let (kind, key) =
                        if input.is_string() { ("custom_tool_call", "input") } else { ("function_call", "arguments") };
                    let input = input.as_str().map_or_else(|| input.to_string(), str::to_owned);
                    json!({"type": kind, "call_id": format!("call_{id}_{index}"), "namespace": namespace, "name": name, key: input})
                }
            };
            (item["id"], item["status"]) = (format!("item_{id}_{index}").into(), "completed".into());
            item
        };
        let items = Vec::from_iter(self.0.iter().enumerate().map(item));
        let response = |status, output: &[Value]| {
            let usage = json!({"input_tokens": 50, "output_tokens": 5, "total_tokens": 55});
            json!({"id": id, "object": "response", "created_at": 1, "model": "mock", "status": status, "output": output, "usage": usage})
        };
        let steps = items.iter().enumerate().flat_map(|(index, item)| {
            ["added", "done"].map(
                |step| json!({"type": format!("response.output_item.{step}"), "output_index": index, "item": item}),
            )
        });
        let opening = json!({"type": "response.created", "response": response("in_progress", &[])});
        let closing = json!({"type": "response.completed", "response": response("completed", &items)});
        [opening].into_iter().chain(steps).chain([closing]).collect()
    }

    pub(super) fn as_chat(&self, id: &str) -> Vec<Value> {
        let (mut deltas, mut calls) = (Vec::new(), 0);
        for block in &self.0 {
            deltas.push(match block {
                Block::Text(text) => json!({"role": "assistant", "content": text}),
                Block::Call { tool, input } => {
                    calls += 1;
                    let function = json!({"name": tool, "arguments": input.to_string()});
                    let call = json!({"index": calls - 1, "id": format!("call_{id}_{calls}"), "type": "function", "function": function});
                    json!({"role": "assistant", "tool_calls": [call]})
                }
            });
        }
        let ends = deltas
            .into_iter()
            .map(|delta| (delta, None))
            .chain([(json!({}), Some(if calls > 0 { "tool_calls" } else { "stop" }))]);
        let chunk = |(delta, reason)| {
            json!({"id": id, "object": "chat.completion.chunk", "created": 1, "model": "mock",
                "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]})
        };
        ends.map(chunk).collect()
    }

    pub(super) fn as_gemini(&self, id: &str) -> Vec<Value> {
        let parts = self.0.iter().enumerate().map(|(index, block)| match block {
            Block::Text(text) => json!({"text": text}),
            Block::Call { tool, input } => {
                json!({"functionCall": {"id": format!("call_{id}_{index}"), "name": tool, "args": input}})
            }
        });
        vec![
            json!({"candidates": [{"content": {"role": "model", "parts": Value::from_iter(parts)}, "finishReason": "STOP"}]}),
        ]
    }
}
