//! Copilot CLI's `events.jsonl`, which has a conversation with its subagents.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use alfred_base::Environment;
use alfred_base::fields::Fields;
use alfred_protocol::transcript::{Answer, CallEnd, CallFate, Row, RowReader, Transcript};
use anyhow::Result;
use jiff::Timestamp;

use super::{TOOLS, command_result, user_folder};
use crate::dialect::{Prompts, mcp_name, result_row};
use crate::transcripts::{self, mentions, time};

const LONGEST_LAG: Duration = Duration::from_millis(400);

pub(super) fn of_project(environment: &Environment, root: &Path) -> Result<Vec<Transcript>> {
    let paths = transcripts::beneath(&user_folder(environment).join("session-state"), 2);
    Ok(transcripts::begun_in(root, paths, |row| {
        Some(row.object("data").object("context").text("cwd").unwrap_or_default())
    }))
}

#[derive(Default)]
pub(super) struct Reader {
    prompts: Prompts,
    cwd: Option<PathBuf>,
}

impl RowReader for Reader {
    fn read(&mut self, line: &str, take: &mut dyn FnMut(Row<'_>)) -> bool {
        let row = Fields::parse(line).unwrap_or_default();
        let Some(kind) = row.text("type").filter(|kind| kind.contains('.') && row.raw("data").is_some()) else {
            return false;
        };
        let data = row.object("data");
        let content = data.text("content").unwrap_or_default();
        match kind.as_str() {
            _ if row.raw("agentId").is_some() => {}
            "session.start" => {
                self.prompts.session = data.text("sessionId").unwrap_or_default();
                self.cwd = data.object("context").text("cwd").map(PathBuf::from);
            }
            "session.error" => take(Row::Failure),
            // What a skill or the client says in the user's place has a source.
            "user.message" if data.raw("source").is_none() => take(self.prompts.row(&content, None, time(&row))),
            "assistant.message" => {
                let call = |request: &Fields<'_>| {
                    Some((
                        TOOLS.recorded(&request.text("name")?, request.raw("arguments")?, self.cwd.as_deref()),
                        request.text("toolCallId"),
                    ))
                };
                let calls = Vec::from_iter(data.objects("toolRequests").iter().filter_map(call));
                take(Row::Answer(Answer {
                    id: data.text("messageId").unwrap_or_default(),
                    model: data.text("model"),
                    cwd: self.cwd.clone(),
                    texts: Vec::from_iter((!content.is_empty()).then_some(content)),
                    calls: calls.iter().map(|(call, id)| call.parsed(id.clone())).collect(),
                    goes_on: !calls.is_empty(),
                    tokens: None,
                }));
            }
            "tool.execution_complete" => {
                let text = data
                    .object("result")
                    .text("content")
                    .or_else(|| data.object("error").text("message"))
                    .unwrap_or_default();
                let (output, exit_code) = command_result(&text);
                let end = match () {
                    () if was_refused(&data) => CallEnd::Rejected,
                    () if data.flag("success") && exit_code.is_none_or(|code| code == 0) => CallEnd::Worked,
                    () => CallEnd::Failed,
                };
                take(result_row(data.text("toolCallId").unwrap_or_default(), end, output.to_owned()));
            }
            _ => {}
        }
        true
    }
}

fn was_refused(completion: &Fields<'_>) -> bool {
    matches!(completion.object("error").text("code").as_deref(), Some("denied" | "rejected"))
}

/// The client writes its rows about a tenth of a second after they happen.
fn wait_until(transcript: &Path, is_written: impl Fn() -> bool) {
    let deadline = Instant::now() + LONGEST_LAG;
    while !is_written() && Instant::now() < deadline && transcript.parent().is_some_and(Path::is_dir) {
        std::thread::sleep(Duration::from_millis(4));
    }
}

/// No hook is told it. `stopped` is when the turn ended.
pub(super) fn last_answer(transcript: &Path, stopped: Option<Timestamp>) -> Option<String> {
    // The start of this very hook is a row.
    let last = |text: &str| text.lines().rev().find_map(|row| time(&Fields::parse(row).ok()?));
    wait_until(transcript, || transcripts::in_tail(transcript, last) >= stopped);
    transcripts::in_tail(transcript, |text| {
        let is_message = |row: &Fields<'_>| {
            matches!(row.text("type").as_deref(), Some("assistant.message" | "user.message"))
                && row.raw("agentId").is_none()
        };
        let last = mentions(text, ".message").rev().find(is_message)?;
        Some(last.object("data").text("content").filter(|_| last.text("type").as_deref() == Some("assistant.message")))
    })?
}

/// `id` is the one that the hooks made up, so the call is known by what it does. While the transcript lags, that
/// finds an earlier call that did the same.
pub(super) fn call_fate(transcript: &Path, id: &str, made: Timestamp) -> Option<CallFate> {
    let own_id = |row: Fields<'_>| {
        let data = row.object("data");
        let mcp = data.text("mcpServerName").zip(data.text("mcpToolName"));
        let name = mcp.map(|(server, tool)| mcp_name(&server, &tool)).or_else(|| data.text("toolName"))?;
        let call = TOOLS.recorded(&name, data.raw("arguments")?, None);
        data.text("toolCallId").filter(|_| call.made_up_id == id)
    };
    // `Err` while a question about it has no answer.
    let read = |text: &str| {
        let own_id = mentions(text, "tool.execution_start").rev().find_map(own_id)?;
        let rows = Vec::from_iter(mentions(text, &own_id));
        let find = |kind| rows.iter().rfind(|row| row.text("type").as_deref() == Some(kind));
        let (answered, completed) = (find("permission.completed"), find("tool.execution_complete"));
        let is_approval = |row: &Fields<'_>| {
            row.object("data").object("result").text("kind").is_some_and(|kind| kind.starts_with("approved"))
        };
        let is_denied = answered.is_some_and(|row| !is_approval(row))
            || completed.is_some_and(|row| was_refused(&row.object("data")));
        // A call that the user interrupts has no row of its own for its end.
        let began = find("tool.execution_start").and_then(time);
        let is_abort = |row: &Fields<'_>| row.text("type").as_deref() == Some("abort") && time(row) >= began;
        let ended = completed.and_then(time).or_else(|| time(&mentions(text, "\"abort\"").find(is_abort)?));
        // It writes off a call that was cut off only when the conversation is resumed.
        let was_cut_off =
            |row: &Fields<'_>| row.object("data").object("error").text("code").as_deref() == Some("interrupted");
        let ended = ended.filter(|_| !completed.is_some_and(was_cut_off));
        Some(match answered.and_then(time).or(ended) {
            Some(last) if ended.unwrap_or(last) < made => Ok(None),
            None if find("permission.requested").is_some() => Err(()),
            None => Ok(None),
            Some(_) if is_denied => Ok(Some(CallFate::Denied)),
            Some(_) => Ok(Some(CallFate::Ran { started: answered.and_then(time), ended })),
        })
    };
    wait_until(transcript, || transcripts::in_tail(transcript, read) != Some(Err(())));
    transcripts::in_tail(transcript, read)?.ok()?
}
