//! OpenCode's database of conversations, read as a line for each message.

use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_base::fields::Fields;
use alfred_protocol::transcript::{Answer, CallEnd, Row, RowReader, Transcript};
use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags};

use super::{TOOLS, base_folder, typed};
use crate::dialect::{Prompts, result_row};
use crate::transcripts;

const SESSIONS: &str = "SELECT id, directory FROM session WHERE parent_id IS NULL ORDER BY time_created";
const MESSAGES: &str = "SELECT json_object('opencode', session_id, 'id', id, 'info', json(data), 'parts', json((
    SELECT json_group_array(json_remove(data, '$.state.metadata', '$.state.attachments', '$.url') ORDER BY id)
    FROM part WHERE message_id = message.id))) FROM message WHERE session_id = ? ORDER BY time_created, id";

pub(super) fn of_project(environment: &Environment, root: &Path) -> Result<Vec<Transcript>> {
    let path = base_folder(environment, "XDG_DATA_HOME", ".local/share").join("opencode.db");
    if !path.exists() {
        return Ok(Vec::new());
    }
    read(&path, root).with_context(|| format!("cannot read {}", path.display()))
}

fn read(path: &Path, root: &Path) -> rusqlite::Result<Vec<Transcript>> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let (mut sessions, mut messages) = (database.prepare(SESSIONS)?, database.prepare(MESSAGES)?);
    let mut found = Vec::new();
    for session in sessions.query_map([], |row| Ok((row.get::<_, String>(0)?, row.get::<_, String>(1)?)))? {
        let (id, folder) = session?;
        if transcripts::is_in_project(root, folder.as_ref()) {
            let lines = messages.query_map([id], |row| row.get::<_, String>(0).map(|line| line + "\n"))?;
            found.push(Transcript { path: path.to_owned(), lines: Some(lines.collect::<rusqlite::Result<_>>()?) });
        }
    }
    Ok(found)
}

#[derive(Default)]
pub(super) struct Reader(Prompts);

impl RowReader for Reader {
    fn read(&mut self, line: &str, take: &mut dyn FnMut(Row<'_>)) -> bool {
        let row = Fields::parse(line).unwrap_or_default();
        let Some(session) = row.text("opencode") else {
            return false;
        };
        let (info, parts) = (row.object("info"), row.objects("parts"));
        let of_kind = |kind| parts.iter().filter(move |part| part.text("type").as_deref() == Some(kind));
        let texts =
            Vec::from_iter(of_kind("text").filter(|part| !part.flag("synthetic")).filter_map(|part| part.text("text")));
        if info.text("role").as_deref() == Some("user") {
            let time = info
                .object("time")
                .number("created")
                .and_then(|time| Timestamp::from_millisecond(time.try_into().ok()?).ok());
            self.0.session = session;
            if !texts.is_empty() {
                take(self.0.row(&typed(&texts.join("\n")), row.text("id"), time));
            }
        } else if !info.flag("summary") {
            let (cwd, tokens) = (info.object("path").text("cwd").map(PathBuf::from), info.object("tokens"));
            let call = |part: &Fields<'_>| {
                let state = part.object("state");
                let has_failed = state.raw("error").is_some();
                let result = (
                    if has_failed { CallEnd::Failed } else { CallEnd::Worked },
                    state.text("output").or_else(|| state.text("error")),
                );
                Some((
                    TOOLS.recorded(&part.text("tool")?, state.raw("input")?, cwd.as_deref()),
                    part.text("callID")?,
                    result,
                ))
            };
            let calls = Vec::from_iter(of_kind("tool").filter_map(call));
            take(Row::Answer(Answer {
                id: row.text("id").unwrap_or_default(),
                model: info.text("modelID"),
                texts,
                calls: calls.iter().map(|(call, id, _)| call.parsed(Some(id.clone()))).collect(),
                goes_on: !calls.is_empty(),
                tokens: tokens.number("input").zip(tokens.number("output")),
                cwd: cwd.clone(),
            }));
            calls.into_iter().for_each(|(_, id, (end, text))| take(result_row(id, end, text.unwrap_or_default())));
        }
        true
    }
}
