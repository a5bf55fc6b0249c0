//! Codex's rollouts, which have a file for each conversation and each subagent.

use std::path::{Path, PathBuf};
use std::time::Duration;

use alfred_base::Environment;
use alfred_base::fields::Fields;
use alfred_protocol::transcript::{Answer, CallEnd, CallFate, Row, RowReader, Transcript};
use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::{TOOLS, user_folder};
use crate::dialect::{Prompts, mcp_name, result_row};
use crate::transcripts::{self, mentions, texts, time};

pub(super) fn of_project(environment: &Environment, root: &Path) -> Result<Vec<Transcript>> {
    let folders = ["sessions", "archived_sessions"].map(|name| user_folder(environment).join(name));
    let paths = folders.iter().flat_map(|folder| transcripts::beneath(folder, 4));
    Ok(transcripts::begun_in(root, paths, |row| Some(row.object("payload").text("cwd").unwrap_or_default())))
}

#[derive(Default)]
pub(super) struct Reader {
    prompts: Prompts,
    is_subagents: bool,
    /// A command that is killed when the client exits is written down after that.
    has_turn_ended: bool,
    turn: Option<String>,
    cwd: Option<PathBuf>,
    model: Option<String>,
}

impl RowReader for Reader {
    fn read(&mut self, line: &str, take: &mut dyn FnMut(Row<'_>)) -> bool {
        let Some(row) =
            Fields::parse(line).ok().filter(|row| row.raw("payload").is_some() && row.raw("text").is_none())
        else {
            return false;
        };
        let (kind, payload) = (row.text("type").unwrap_or_default(), row.object("payload"));
        self.turn = payload.text("turn_id").or(self.turn.take());
        match kind.as_str() {
            // A fork repeats its parent's.
            "session_meta" if self.prompts.session.is_empty() => {
                (self.prompts.session, self.cwd) =
                    (payload.text("id").unwrap_or_default(), payload.text("cwd").map(PathBuf::from));
                self.is_subagents = payload.object("source").raw("subagent").is_some();
            }
            "turn_context" => self.model = payload.text("model"),
            "event_msg" if !self.is_subagents => self.read_event(&payload, time(&row), take),
            _ => {}
        }
        !kind.is_empty()
    }
}

impl Reader {
    /// Earlier versions have an event for each kind of item.
    fn read_event(&mut self, event: &Fields<'_>, time: Option<Timestamp>, take: &mut dyn FnMut(Row<'_>)) {
        let item = if event.text("type").as_deref() == Some("item_completed") { &event.object("item") } else { event };
        let text = || item.text("message").unwrap_or_else(|| texts(item, "content").join("\n"));
        let answer = Answer { model: self.model.clone(), cwd: self.cwd.clone(), ..Answer::default() };
        let (name, input) = match item.text("type").unwrap_or_default().as_str() {
            "UserMessage" | "user_message" => {
                self.has_turn_ended = false;
                return take(self.prompts.row(&text(), self.turn.clone(), time));
            }
            _ if self.has_turn_ended => return,
            "task_complete" | "turn_aborted" => return self.has_turn_ended = true,
            "AgentMessage" | "agent_message" => {
                let id = item.text("id").unwrap_or_else(|| time.unwrap_or_default().to_string());
                let goes_on = item.text("phase").is_some_and(|phase| phase == "commentary");
                return take(Row::Answer(Answer { id, texts: vec![text()], goes_on, ..answer }));
            }
            "CommandExecution" | "exec_command_end" => {
                let words: Vec<String> =
                    serde_json::from_str(item.raw("command").unwrap_or_default()).unwrap_or_default();
                ("Bash".to_owned(), json!({"command": words.last()}))
            }
            "FileChange" | "patch_apply_end" => {
                let changes = item.object("changes");
                let paths =
                    changes.keys().flat_map(|path| [Some(path.to_owned()), changes.object(path).text("move_path")]);
                let patch = String::from_iter(paths.flatten().map(|path| format!("*** Update File: {path}\n")));
                ("apply_patch".to_owned(), json!({"command": patch}))
            }
            "McpToolCall" => {
                let [server, tool] = ["server", "tool"].map(|key| item.text(key).unwrap_or_default());
                (mcp_name(&server, &tool), json!({}))
            }
            _ => return,
        };
        let id = item.text("call_id").or_else(|| item.text("id")).unwrap_or_default();
        let call = TOOLS.recorded(&name, &input.to_string(), self.cwd.as_deref());
        take(Row::Answer(Answer { calls: vec![call.parsed(Some(id.clone()))], goes_on: true, ..answer }));
        let end = match item.text("status").as_deref() {
            Some("declined") => CallEnd::Rejected,
            Some("failed") => CallEnd::Failed,
            _ => CallEnd::Worked,
        };
        take(result_row(id, end, item.text("aggregated_output").or_else(|| item.text("stderr")).unwrap_or_default()));
    }
}

/// What `learn` makes of the latest row about a call: of that row, and of its payload.
fn from_latest<T>(transcript: &Path, id: &str, learn: impl Fn(&Fields<'_>, &Fields<'_>) -> Option<T>) -> Option<T> {
    let is_about_it = |payload: &Fields<'_>| {
        payload.text("call_id").or_else(|| payload.object("item").text("id")).as_deref() == Some(id)
    };
    transcripts::in_tail(transcript, |text| {
        let mut rows = mentions(text, id).rev().map(|row| (row.object("payload"), row)).peekable();
        rows.peek()?;
        Some(rows.filter(|(payload, _)| is_about_it(payload)).find_map(|(payload, row)| learn(&row, &payload)))
    })?
}

/// No hook is told it.
pub(super) fn exit_code(transcript: &Path, id: &str) -> Option<i64> {
    from_latest(transcript, id, |_, payload| payload.object("item").raw("exit_code")?.parse().ok())
}

/// `None` for a command that is still running.
pub(super) fn call_fate(transcript: &Path, id: &str) -> Option<CallFate> {
    let of_item = |_: &Fields<'_>, payload: &Fields<'_>| {
        let at = |key| Timestamp::from_millisecond(payload.number(key)?.try_into().ok()?).ok();
        let item = payload.object("item");
        // `started_at_ms` is before any permission prompt, and `duration` leaves out a command's first 150 ms.
        let ran_for: Duration = serde_json::from_str(item.raw("duration").unwrap_or_default()).unwrap_or_default();
        let started =
            at("completed_at_ms").and_then(|end| (end - Duration::from_millis(200)).checked_sub(ran_for).ok());
        Some(if item.text("status")? == "declined" {
            CallFate::Denied
        } else {
            CallFate::Ran { started, ended: at("completed_at_ms") }
        })
    };
    let of_output = |row: &Fields<'_>, payload: &Fields<'_>| {
        // An interruption ends the wait for a command, and not the command.
        let goes_on =
            |output: &str| output.contains("Process running with session ID") || output.ends_with("aborted by user");
        let output = payload.text("output").filter(|output| !goes_on(output))?;
        let is_refused =
            ["verification failed", "rejected", "blocked by"].iter().any(|words| output.to_lowercase().contains(words));
        Some(if is_refused && !output.contains("Wall time") {
            CallFate::Denied
        } else {
            CallFate::Ran { started: None, ended: time(row) }
        })
    };
    from_latest(transcript, id, of_item).or_else(|| from_latest(transcript, id, of_output))
}

/// The model calls `write_stdin` directly, or from a script. That counts as typing until the call has returned.
pub(super) fn last_typed(transcript: &Path) -> Option<Timestamp> {
    let text = transcripts::tail(transcript)?;
    let is_call = |payload: &Fields<'_>| payload.text("type").is_some_and(|kind| kind.ends_with("_call"));
    let call = mentions(&text, "write_stdin").rev().map(|row| row.object("payload")).find(is_call)?;
    let id = call.text("call_id")?;
    let last = mentions(&text, &id).next_back()?;
    if is_call(&last.object("payload")) { Some(Timestamp::now()) } else { time(&last) }
}
