//! The JSON that comes from the client. Fields come and go by event and version, so each is optional.

use std::borrow::Cow;
use std::path::PathBuf;
use std::time::Duration;

use alfred_base::fields::Fields;
use alfred_protocol::{Chunk, Event, EventName, Notification, Parser, Prompt, Remark, ToolCall, ToolResult};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{tools, words};

/// Scripts get this client's JSON, whichever client runs them.
pub const PARSE_SCRIPT_INPUT: Parser = parse;

/// The JSON of one call for each file of a patch. A file that the patch has deleted has none once it has run.
/// `None` if the event's call is no patch.
pub fn parts_of_patch(event: &Event<'_>) -> Option<impl Iterator<Item = String>> {
    let input = &event.tool.as_ref().filter(|tool| tool.name == "Edit")?.input;
    let files: Vec<&RawValue> = serde_json::from_str(input.raw("patch")?).ok()?;
    let members = Fields::parse(event.raw).ok()?;
    let shared = members.members().filter(|(name, _)| !matches!(*name, "tool_name" | "tool_input"));
    let shared = String::from_iter(shared.map(|(name, json)| format!("{}:{json},", Value::from(name))));
    let has_run = event.name.follows_tool();
    Some(files.into_iter().filter_map(move |input| {
        let file = Fields::parse(input.get()).ok().filter(|file| !(has_run && file.flag("deletes")))?;
        let name = if file.raw("content").is_some() { "Write" } else { "Edit" };
        Some(format!(r#"{{{shared}"part_of_patch":true,"tool_name":"{name}","tool_input":{input}}}"#))
    }))
}

fn parse(name: EventName, raw: &str) -> serde_json::Result<Event<'_>> {
    use EventName as E;

    let fields = Fields::parse(raw)?;
    let named = |key| fields.text(key).filter(|text| !text.is_empty());
    let (agent_id, transcript) = (named("agent_id"), fields.text("transcript_path").map(PathBuf::from));
    let response = fields.object("tool_response");
    let batch = fields.objects("tool_calls");
    let subject = fields.text(match name {
        E::SessionStart | E::ConfigChange => "source",
        E::SessionEnd => "reason",
        E::Notification => "notification_type",
        E::SubagentStart | E::SubagentStop => "agent_type",
        E::PreCompact | E::PostCompact | E::Setup => "trigger",
        _ => "tool_name",
    });
    Ok(Event {
        name,
        raw,
        session_id: named("session_id").unwrap_or_default(),
        prompt_id: named("prompt_id"),
        cwd: named("cwd").map(PathBuf::from),
        agent_transcript: transcript.as_ref().map(|main| match &agent_id {
            Some(agent) if !is_translated(&fields) => main.with_extension("").join(format!("subagents/agent-{agent}.jsonl")),
            _ => main.clone(),
        }),
        // A compaction ends with the stop of a subagent that has no type.
        is_compaction: matches!(
            (name, subject.as_deref()),
            (E::PostCompact, _) | (E::SessionStart, Some("compact")) | (E::SubagentStop, Some(""))
        ),
        prompt: prompt(name, &fields),
        tool: tool(&fields, &response),
        result: result(&fields, &response),
        is_part: fields.flag("part_of_patch"),
        batch: batch.iter().filter_map(|call| call.text("tool_use_id")).collect(),
        remarks: remarks(&fields, &response, &batch),
        chunk: fields.text("delta").map(|text| Chunk {
            text,
            message_id: fields.text("message_id").unwrap_or_default(),
            index: fields.number("index").unwrap_or_default(),
            is_final: fields.flag("final"),
        }),
        answer: fields.text("last_assistant_message"),
        model: fields.text("model"),
        was_sent_back: fields.flag("stop_hook_active"),
        notification: fields.text("message").map(|message| Notification {
            message,
            asks_permission: subject.as_deref() == Some("permission_prompt"),
            awaits_user: matches!(
                fields.text("notification_type").as_deref(),
                Some("permission_prompt" | "idle_prompt")
            ),
        }),
        // A check of the client's own, as of a write to `.claude` or of a `&`, takes the place of our question, and
        // this mode then waives it.
        cannot_ask: (fields.text("permission_mode").as_deref() == Some("bypassPermissions")).then_some(
            "It is refused because bypassPermissions mode can skip a question; the user can change the mode to be asked.",
        ),
        agent_kind: agent_id.as_ref().and_then(|_| named("agent_type")),
        agent_id,
        transcript,
        subject,
    })
}

fn is_translated(fields: &Fields<'_>) -> bool {
    fields.raw("client").is_some()
}

fn prompt(name: EventName, fields: &Fields<'_>) -> Option<Prompt> {
    if let Some(name) =
        fields.text("command_name").filter(|_| name == EventName::UserPromptExpansion || is_translated(fields))
    {
        return Some(Prompt::Command { name, arguments: fields.text("command_args").unwrap_or_default() });
    }
    fields.text("prompt").map(|text| words::prompt(&text))
}

/// A rejected call has no event but that of its batch.
fn remarks<'a>(fields: &Fields<'a>, response: &Fields<'a>, batch: &[Fields<'a>]) -> Vec<(ToolCall<'a>, Remark)> {
    let on = |call: &Fields<'a>, remark| Some((tool(call, &Fields::default())?, remark));
    let mut remarks: Vec<_> = words::answers(response).into_iter().filter_map(|remark| on(fields, remark)).collect();
    for call in batch {
        // Most results are long, and need not be decoded.
        let is_rejected = call.raw("tool_response").and_then(|json| words::reason(json.strip_prefix('"')?)).is_some();
        let result = is_rejected.then(|| call.text("tool_response")).flatten().unwrap_or_default();
        let said = words::reason(&result).into_iter().flat_map(words::in_reason);
        remarks.extend(said.filter_map(|remark| on(call, remark)));
    }
    remarks
}

fn tool<'a>(fields: &Fields<'a>, response: &Fields<'a>) -> Option<ToolCall<'a>> {
    let name = fields.text("tool_name").or_else(|| fields.raw("tool_input").map(|_| String::new()))?;
    let mut call = tools::call(name, fields.text("tool_use_id"), fields.object("tool_input"));
    if let Some(file) = call.files.first_mut() {
        let is_new = response.text("type").as_deref() == Some("create");
        file.original = response.text("originalFile").or_else(|| is_new.then(String::new));
    }
    Some(call)
}

/// `tool_error`, `tool_output`, `tool_result` and `exit_code` are in the inputs of the shell executor's users.
fn result<'a>(fields: &Fields<'a>, response: &Fields<'a>) -> ToolResult<'a> {
    let error = fields.text("tool_error").or_else(|| fields.text("error")).filter(|error| !error.is_empty());
    let streams: Vec<String> = ["stdout", "stderr"].iter().filter_map(|key| response.text(key)).collect();
    let text = ["tool_response", "tool_output", "tool_result"].iter().find_map(|key| fields.text(key));
    let whole = fields.raw("tool_response");
    // The client gives no exit code for a call that worked, and puts it in the error of one that did not.
    let in_error = |error: &String| {
        error.strip_prefix("Exit code ").and_then(|rest| rest.split_whitespace().next()?.parse().ok()).unwrap_or(1)
    };
    let given = fields.raw("exit_code").or_else(|| response.raw("exit_code"));
    ToolResult {
        printed: (!streams.is_empty()).then(|| streams.join("\n").trim_end().to_owned()),
        returned: text.or_else(|| response.object("file").text("content")).map(Cow::Owned).or(whole.map(Cow::Borrowed)),
        exit_code: given
            .and_then(|json| json.trim_matches('"').parse().ok())
            .or(error.as_ref().map(in_error))
            .or(whole.map(|_| 0)),
        duration: fields.number("duration_ms").map(Duration::from_millis),
        still_runs: response.raw("backgroundTaskId").is_some() || response.raw("taskId").is_some(),
        error,
    }
}
