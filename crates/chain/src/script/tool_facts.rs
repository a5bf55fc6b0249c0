//! What checks ask about a tool call, from the client's payloads and the shell executor's older ones.

use alfred_protocol::{Event, ToolCall};

pub struct ToolFacts<'a> {
    event: &'a Event<'a>,
    /// It has an empty name if the input names no tool.
    pub call: ToolCall<'a>,
}

impl<'a> ToolFacts<'a> {
    pub fn of(event: &'a Event<'a>) -> Self {
        let unnamed = || ToolCall { name: String::new(), id: None, input: event.fields.object("tool_input") };
        Self { event, call: event.tool.clone().unwrap_or_else(unnamed) }
    }

    pub fn error(&self) -> Option<String> {
        let error = self.event.fields.text("tool_error").or_else(|| self.event.tool_error());
        error.filter(|error| !error.is_empty())
    }

    /// What the tool printed or read or, for an editing tool, the text that it writes.
    pub fn output(&self) -> Option<String> {
        let fields = &self.event.fields;
        let response = fields.object("tool_response");
        let streams: Vec<String> = ["stdout", "stderr"].iter().filter_map(|key| response.text(key)).collect();
        (!streams.is_empty())
            .then(|| streams.join("\n").trim_end().to_owned())
            .or_else(|| self.call.new_text())
            .or_else(|| ["tool_response", "tool_output", "tool_result"].iter().find_map(|key| fields.text(key)))
            .or_else(|| response.object("file").text("content"))
            .or_else(|| fields.raw("tool_response").map(str::to_owned))
            .or_else(|| self.error())
    }

    /// The client gives no exit code for a call that worked, and puts it in the error of one that did not.
    pub fn exit_code(&self) -> Option<i64> {
        let fields = &self.event.fields;
        let given = fields.raw("exit_code").or_else(|| fields.object("tool_response").raw("exit_code"));
        let in_error = |error: String| {
            let number = error.strip_prefix("Exit code ").and_then(|rest| rest.split_whitespace().next()?.parse().ok());
            number.unwrap_or(1)
        };
        given
            .and_then(|json| json.trim_matches('"').parse().ok())
            .or_else(|| self.error().map(in_error))
            .or_else(|| fields.raw("tool_response").map(|_| 0))
    }
}
