//! Gemini CLI's chats, in which a response is written again whenever one of its calls moves on.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use alfred_base::Environment;
use alfred_base::fields::Fields;
use alfred_protocol::transcript::{Answer, CallEnd, Row, RowReader, Transcript};
use anyhow::Result;

use super::{TOOLS, command_result, typed, user_folder};
use crate::dialect::{Prompts, result_row, settings_at};
use crate::transcripts::{self, texts, time};

pub(super) fn of_project(environment: &Environment, root: &Path) -> Result<Vec<Transcript>> {
    let folder = user_folder(environment);
    let names = settings_at(&folder.join("projects.json"));
    let ours = names["projects"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(start, _)| transcripts::is_in_project(root, start.as_ref()));
    let chats = ours.filter_map(|(_, name)| Some(folder.join("tmp").join(name.as_str()?).join("chats")));
    Ok(chats.flat_map(|chats| transcripts::beneath(&chats, 1)).map(Transcript::from).collect())
}

/// The id with which the conversation began.
pub(super) fn session(transcript: &Path) -> Option<String> {
    let header = BufReader::new(File::open(transcript).ok()?).lines().next()?.ok()?;
    Fields::parse(&header).ok()?.text("sessionId")
}

#[derive(Default)]
pub(super) struct Reader {
    prompts: Prompts,
    is_subagents: bool,
    /// The ids of the messages and the calls that have been passed on.
    seen: HashSet<String>,
}

impl RowReader for Reader {
    fn read(&mut self, line: &str, take: &mut dyn FnMut(Row<'_>)) -> bool {
        let Some(row) = Fields::parse(line).ok().filter(|row| row.raw("text").is_none()) else {
            return false;
        };
        if let Some(session) = row.text("sessionId").filter(|_| row.raw("projectHash").is_some()) {
            (self.prompts.session, self.is_subagents) = (session, row.text("kind").is_some_and(|kind| kind != "main"));
            return true;
        }
        let (Some(id), Some(kind), Some(_)) = (row.text("id"), row.text("type"), row.raw("content")) else {
            return row.raw("$set").is_some();
        };
        let is_new = self.seen.insert(id.clone());
        let text = texts(&row, "content").join("\n");
        match kind.as_str() {
            _ if self.is_subagents => {}
            "user" if is_new && !text.starts_with("<session_context>") && !typed(&text).is_empty() => {
                take(self.prompts.row(typed(&text), None, time(&row)));
            }
            "gemini" => {
                let (calls, tokens) = (row.objects("toolCalls"), row.object("tokens"));
                take(Row::Answer(Answer {
                    id,
                    model: row.text("model"),
                    goes_on: !calls.is_empty() || text.is_empty(),
                    texts: Vec::from_iter((is_new && !text.is_empty()).then_some(text)),
                    tokens: tokens.number("input").zip(tokens.number("output")),
                    ..Answer::default()
                }));
                calls.iter().for_each(|call| self.read_call(call, row.text("model"), take).unwrap_or_default());
            }
            _ => {}
        }
        true
    }
}

impl Reader {
    fn read_call(&mut self, row: &Fields<'_>, model: Option<String>, take: &mut dyn FnMut(Row<'_>)) -> Option<()> {
        let response = row.objects("result").first()?.object("functionResponse").object("response");
        let id = row.text("id").filter(|id| self.seen.insert(id.clone()))?;
        let call = TOOLS.recorded(&row.text("name")?, row.raw("args")?, None);
        take(Row::Answer(Answer {
            calls: vec![call.parsed(Some(id.clone()))],
            goes_on: true,
            model,
            ..Answer::default()
        }));
        let text = response.text("output").or_else(|| response.text("error")).unwrap_or_default();
        let (output, exit_code) = command_result(&text);
        let end = match row.text("status")?.as_str() {
            "cancelled" => CallEnd::Rejected,
            "success" if exit_code.is_none_or(|code| code == 0) => CallEnd::Worked,
            _ => CallEnd::Failed,
        };
        take(result_row(id, end, output.to_owned()));
        Some(())
    }
}
