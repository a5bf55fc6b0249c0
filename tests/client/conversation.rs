//! What a run of the client leaves to assert on.

use serde_json::Value;

/// One finished run of the client.
#[derive(Debug)]
pub(crate) struct Conversation {
    pub(crate) succeeded: bool,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// The body of every request that the model received, in order.
    pub(crate) requests: Vec<Value>,
    /// How many scripted replies the client never asked for.
    pub(crate) unplayed: usize,
}

/// What the model was told about one tool call.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct ToolResult {
    pub(crate) text: String,
    pub(crate) is_error: bool,
}

impl Conversation {
    /// Asserts that the client exited well, having played the whole script.
    #[track_caller]
    pub(crate) fn completed(self) -> Self {
        let Self { succeeded, unplayed, stdout, stderr, .. } = &self;
        assert!(*succeeded && *unplayed == 0, "succeeded: {succeeded}, unplayed: {unplayed}\n{stdout}\n{stderr}");
        self
    }

    /// Whether `text` reached the model in a prompt, in injected context or in a tool's result.
    pub(crate) fn model_saw(&self, text: &str) -> bool {
        self.messages().any(|message| message["role"] != "assistant" && text_of(message).contains(text))
    }

    /// The same for any client, and with its system prompt.
    pub(crate) fn times_told(&self, text: &str) -> usize {
        self.requests.iter().map(|request| told(request).matches(text).count()).max().unwrap_or_default()
    }

    /// All that the last request told the model.
    pub(crate) fn last_told(&self) -> String {
        self.requests.iter().map(told).max_by_key(String::len).unwrap_or_default()
    }

    /// One result per tool call, in the order in which they reached the model.
    pub(crate) fn tool_results(&self) -> Vec<ToolResult> {
        let mut seen = std::collections::HashSet::new();
        self.messages()
            .filter_map(|message| message["content"].as_array())
            .flatten()
            .filter(|block| block["type"] == "tool_result" && seen.insert(block["tool_use_id"].to_string()))
            .map(|block| ToolResult { text: text_of(block), is_error: block["is_error"] == true })
            .collect()
    }

    /// The client's `stream-json` output.
    pub(crate) fn events(&self) -> Vec<Value> {
        self.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The client's report on each hook that ran for `event`: `stdout`, `stderr`, `exit_code`, `outcome`.
    pub(crate) fn hook_responses(&self, event: &str) -> Vec<Value> {
        let mut events = self.events();
        events.retain(|line| line["subtype"] == "hook_response" && line["hook_event"] == event);
        events
    }

    pub(crate) fn session_id(&self) -> String {
        let id = self.events().iter().find_map(|event| Some(event["session_id"].as_str()?.to_owned()));
        id.expect("the client names its conversation")
    }

    fn messages(&self) -> impl Iterator<Item = &Value> {
        self.requests.iter().filter_map(|request| request["messages"].as_array()).flatten()
    }
}

/// All the text in a message or a content block.
pub(super) fn text_of(node: &Value) -> String {
    match node {
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => fields.get("text").or(fields.get("content")).map(text_of).unwrap_or_default(),
        _ => String::new(),
    }
}

/// All the text of a request to any API, but for the model's own and the tools' descriptions.
pub(super) fn told(node: &Value) -> String {
    let is_models =
        |key| ["assistant", "model", "function_call", "custom_tool_call"].iter().any(|own| node[key] == *own);
    match node {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(told).collect(),
        Value::Object(fields) if !is_models("role") && !is_models("type") => {
            fields.iter().filter(|(name, _)| *name != "tools").map(|(_, value)| told(value)).collect()
        }
        _ => String::new(),
    }
}
