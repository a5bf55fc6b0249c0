//! The client's transcripts, which have a row of JSON on each line.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use alfred_base::fields::Fields;
use alfred_base::{Environment, files, text};
use alfred_protocol::transcript::{Answer, CallFate, CallResult, Row};
use jiff::Timestamp;

use super::event::inside;
use super::tools;

/// A call that has just ended is within this many bytes of the end.
const TAIL: u64 = 4 << 20;

/// How texts start that the client writes in the user's name.
const NOTICES: [&str; 6] =
    ["<task-notification>", "<local-command-", "<bash-", "<system-reminder>", "<ide_", "[Request interrupted"];

pub(super) fn of_project(environment: &Environment, root: &Path) -> Vec<PathBuf> {
    // The client names a folder after the path, with a dash for all but letters and digits, and cuts
    // it short. Other projects' names can come out the same, so each transcript is asked too.
    let letter = |unit| char::from_u32(u32::from(unit)).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    let name: String = root.to_string_lossy().encode_utf16().map(letter).take(200).collect();
    let entries = |folder: &Path| {
        let mut paths: Vec<PathBuf> =
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        paths.sort();
        paths
    };
    let mut folders = entries(&environment.agent.user_folder.join("projects"));
    folders.retain(|folder| folder.file_name().is_some_and(|found| found.to_string_lossy().starts_with(&name)));
    let is_ours = |path: &PathBuf| {
        let lines = BufReader::new(File::open(path).ok()?).lines();
        let start = lines.map_while(Result::ok).find_map(|line| Fields::parse(&line).ok()?.text("cwd"))?;
        let start = files::resolve(Path::new(&start));
        let mut inner = start.ancestors().take_while(|folder| *folder != root);
        Some(start.starts_with(root) && !inner.any(|folder| folder.join(".git").is_dir()))
    };
    let paths = folders.iter().flat_map(|folder| entries(folder));
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "jsonl") && is_ours(path) == Some(true))
        .collect()
}

pub(super) fn row(line: &str) -> Option<Row<'_>> {
    let row = Fields::parse(line).ok()?;
    let (kind, has) = (row.text("type")?, |key| row.raw(key).is_some());
    (!has("text") && (has("sessionId") || has("message"))).then(|| match kind.as_str() {
        _ if ["isSidechain", "isMeta", "isCompactSummary"].iter().any(|flag| row.flag(flag)) => Row::Other,
        "user" => user_row(&row),
        "assistant" if row.flag("isApiErrorMessage") => Row::Failure,
        "assistant" => answer_row(&row),
        _ => Row::Other,
    })
}

fn user_row(row: &Fields<'_>) -> Row<'static> {
    let message = row.object("message");
    let result = |block: &Fields<'_>| {
        Some(CallResult {
            id: block.text("tool_use_id")?,
            error: block.flag("is_error").then(|| texts(block).join("\n")),
        })
    };
    let mut typed = texts(&message);
    typed.retain(|text| !NOTICES.iter().any(|notice| text.trim_start().starts_with(notice)));
    Row::User {
        results: message.objects("content").iter().filter_map(result).collect(),
        prompt: as_typed(typed.join("\n")),
        session: row.text("sessionId").unwrap_or_default(),
        prompt_id: row.text("promptId").or_else(|| row.text("uuid")).unwrap_or_default(),
        time: time(row).unwrap_or_default(),
    }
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
        texts: texts(&message),
        goes_on: !calls.is_empty() || message.text("stop_reason").as_deref() == Some("tool_use"),
        tokens: usage.number("output_tokens").map(|output| (input, output)),
        model,
        calls,
    })
}

/// The texts of a `content` member, which is a string or a list of blocks.
fn texts(holder: &Fields<'_>) -> Vec<String> {
    match holder.text("content").filter(|_| holder.raw("content").is_some_and(|json| json.starts_with('"'))) {
        Some(text) => vec![text],
        None => holder.objects("content").iter().filter_map(|block| block.text("text")).collect(),
    }
}

/// A slash command is written down in tags.
fn as_typed(text: String) -> String {
    match inside(&text, "command-name").filter(|_| text.starts_with("<command-")) {
        Some(name) => format!("{name} {}", inside(&text, "command-args").unwrap_or_default()),
        None => text,
    }
}

fn time(row: &Fields<'_>) -> Option<Timestamp> {
    row.text("timestamp")?.parse().ok()
}

pub(super) fn call_fate(transcript: &Path, call_id: &str) -> Option<CallFate> {
    let (mut file, mut tail) = (File::open(transcript).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    fate_in(&text::decode(&tail), call_id)
}

fn fate_in(rows: &str, call_id: &str) -> Option<CallFate> {
    let mut fate = None;
    let mentions = rows.lines().filter(|row| memchr::memmem::find(row.as_bytes(), call_id.as_bytes()).is_some());
    for row in mentions.filter_map(|row| Fields::parse(row).ok()) {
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
