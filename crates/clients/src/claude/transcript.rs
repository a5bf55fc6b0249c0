//! The client's transcripts, which have a row of JSON on each line.

use std::path::{Path, PathBuf};

use alfred_base::fields::Fields;
use alfred_base::{Environment, files};
use alfred_protocol::transcript::{Answer, Aside, CallEnd, CallFate, CallResult, Row, RowReader, Transcript};
use alfred_protocol::{Prompt, Remark};

use super::{tools, words};
use crate::transcripts::{self, texts, time};

pub(super) fn of_project(environment: &Environment, root: &Path) -> Vec<Transcript> {
    // The client names a folder after the path, with a dash for all but letters and digits, and cuts
    // it short. Other projects' names can come out the same, so each transcript is asked too.
    let letter = |unit| char::from_u32(u32::from(unit)).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    let name: String = root.to_string_lossy().encode_utf16().map(letter).take(200).collect();
    let projects = environment.agent.user_folder.join("projects");
    let mut folders = files::names_in(&projects).unwrap_or_default();
    folders.retain(|folder| folder.to_string_lossy().starts_with(&name));
    folders.sort();
    let paths = folders.iter().flat_map(|folder| transcripts::beneath(&projects.join(folder), 1));
    transcripts::begun_in(root, paths, |row| row.text("cwd"))
}

pub(crate) struct Reader;

impl RowReader for Reader {
    fn read(&mut self, line: &str, take: &mut dyn FnMut(Row<'_>)) -> bool {
        row(line).map(take).is_some()
    }
}

fn row(line: &str) -> Option<Row<'_>> {
    let row = Fields::parse(line).ok()?;
    let (kind, has) = (row.text("type")?, |key| row.raw(key).is_some());
    (!has("text") && (has("sessionId") || has("message"))).then(|| match kind.as_str() {
        _ if ["isSidechain", "isMeta", "isCompactSummary"].iter().any(|flag| row.flag(flag)) => Row::Other,
        "user" => user_row(&row),
        "assistant" if row.flag("isApiErrorMessage") => Row::Failure,
        "assistant" => answer_row(&row),
        "queue-operation" => queue_row(&row).map_or(Row::Other, Row::Aside),
        "attachment" => attachment_row(&row.object("attachment")).map_or(Row::Other, Row::Aside),
        _ => Row::Other,
    })
}

fn user_row(row: &Fields<'_>) -> Row<'static> {
    let message = row.object("message");
    let mut results: Vec<_> = message.objects("content").iter().filter_map(|block| result(row, block)).collect();
    let mut prompt = prompt(&message, "content");
    // Words beside a result were typed with the approval of its call.
    if let Some(result) = results.last_mut()
        && let Some(Prompt::Typed(text)) = prompt.take()
    {
        result.remarks.push(Remark::Answer { question: None, text });
    }
    Row::User {
        results,
        prompt,
        session: row.text("sessionId").unwrap_or_default(),
        prompt_id: row.text("promptId").or_else(|| row.text("uuid")).unwrap_or_default(),
        time: time(row).unwrap_or_default(),
    }
}

fn result(row: &Fields<'_>, block: &Fields<'_>) -> Option<CallResult> {
    let (id, text) = (block.text("tool_use_id")?, texts(block, "content").join("\n"));
    // A program that asks the user in the client's stead passes their reason on bare.
    let reason = words::reason(&text).or(row.flag("holdsPersonsWords").then_some(&text));
    let (end, remarks) = match reason {
        _ if !block.flag("is_error") => (CallEnd::Worked, words::answers(&row.object("toolUseResult"))),
        Some(reason) => (CallEnd::Rejected, words::in_reason(reason)),
        None => (CallEnd::Failed, Vec::new()),
    };
    Some(CallResult { id, end, text, remarks })
}

/// Versions that name what leaves the queue also write an attachment, if the model gets it.
fn queue_row(row: &Fields<'_>) -> Option<Aside> {
    match row.text("operation")?.as_str() {
        "enqueue" => typed(row, "content").map(Aside::Queued),
        "remove" if row.raw("content").is_none() => Some(Aside::QueueTold),
        "popAll" => Some(Aside::QueueDropped),
        _ => None,
    }
}

fn attachment_row(attachment: &Fields<'_>) -> Option<Aside> {
    let is_users = attachment.text("type")? == "queued_command"
        && attachment.text("commandMode").is_none_or(|mode| mode == "prompt")
        && !attachment.flag("isMeta");
    typed(attachment, "prompt").filter(|_| is_users).map(Aside::Told)
}

fn answer_row<'a>(row: &Fields<'a>) -> Row<'a> {
    let message = row.object("message");
    // The client writes some answers itself, under a model name in angle brackets.
    let model = message.text("model");
    if model.as_ref().is_some_and(|model| model.starts_with('<')) {
        return Row::Other;
    }
    let call =
        |block: &Fields<'a>| Some(tools::call(block.text("name")?, Some(block.text("id")?), block.object("input")));
    let calls: Vec<_> = message.objects("content").iter().filter_map(call).collect();
    let usage = message.object("usage");
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let input = inputs.iter().filter_map(|key| usage.number(key)).fold(0, u64::saturating_add);
    Row::Answer(Answer {
        id: message.text("id").unwrap_or_default(),
        cwd: row.text("cwd").map(PathBuf::from),
        texts: texts(&message, "content"),
        goes_on: !calls.is_empty() || message.text("stop_reason").as_deref() == Some("tool_use"),
        tokens: usage.number("output_tokens").map(|output| (input, output)),
        model,
        calls,
    })
}

/// The prompt in a member that is a string or a list of blocks, unless it has only notices.
fn prompt(holder: &Fields<'_>, key: &str) -> Option<Prompt> {
    let mut texts = texts(holder, key);
    texts.retain(|text| !matches!(words::prompt(text), Prompt::Notice { .. }));
    (!texts.is_empty()).then(|| words::prompt(&texts.join("\n")))
}

fn typed(holder: &Fields<'_>, key: &str) -> Option<String> {
    if let Prompt::Typed(text) = prompt(holder, key)? { Some(text) } else { None }
}

pub(super) fn call_fate(transcript: &Path, call_id: &str) -> Option<CallFate> {
    fate_in(&transcripts::tail(transcript)?, call_id)
}

fn fate_in(rows: &str, call_id: &str) -> Option<CallFate> {
    let mut fate = None;
    for row in transcripts::mentions(rows, call_id) {
        let is_for_call = |fields: &Fields<'_>, key| fields.text(key).as_deref() == Some(call_id);
        if row.text("type").as_deref() == Some("call-started") && is_for_call(&row, "toolUseId") {
            fate = fate
                .filter(|fate| *fate != CallFate::Denied)
                .or(Some(CallFate::Ran { started: time(&row), ended: None }));
        } else if row.object("message").objects("content").iter().any(|block| is_for_call(block, "tool_use_id")) {
            let was_rejected = row.object("permissionDecision").text("decision").as_deref() == Some("reject");
            fate = Some(match fate {
                None if was_rejected => CallFate::Denied,
                Some(CallFate::Ran { started, .. }) => CallFate::Ran { started, ended: time(&row) },
                _ => CallFate::Ran { started: None, ended: time(&row) },
            });
        }
    }
    fate
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_row_tells_a_refusal_from_a_run() {
        let time = Timestamp::UNIX_EPOCH;
        let row = |id, decision| json!({"message": {"content": [{"tool_use_id": id}]}, "timestamp": time, "permissionDecision": {"decision": decision}});
        let rows = format!("cut off\"}}\n{}\n{}\n", row("one", "reject"), row("two", "accept"));
        assert_eq!(fate_in(&rows, "one"), Some(CallFate::Denied));
        assert_eq!(fate_in(&rows, "two"), Some(CallFate::Ran { started: None, ended: Some(time) }));
        assert_eq!(fate_in(&rows, "three"), None);
    }
}
