//! Cursor's transcripts, which have neither times nor ids nor the results of calls.

use std::path::Path;

use alfred_base::Environment;
use alfred_base::fields::Fields;
use alfred_protocol::transcript::{Answer, CallEnd, Row, RowReader, Transcript};
use anyhow::Result;
use jiff::Timestamp;

use super::TOOLS;
use crate::dialect::{Prompts, result_row};
use crate::transcripts::{self, mentions, texts};

/// A project's folder is named after the words of its path.
pub(super) fn of_project(environment: &Environment, root: &Path) -> Result<Vec<Transcript>> {
    let path = root.to_string_lossy();
    let words =
        Vec::from_iter(path.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
    let folder = environment.home.join(".cursor/projects").join(words.join("-")).join("agent-transcripts");
    Ok(transcripts::beneath(&folder, 2).map(Transcript::from).collect())
}

pub(super) struct Reader {
    prompts: Prompts,
    /// The file's, which stands for that of each turn.
    time: Option<Timestamp>,
    rows: usize,
}

impl Reader {
    pub(super) fn new(path: &Path) -> Self {
        let mut prompts = Prompts::default();
        prompts.session = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let time = path.metadata().and_then(|file| file.modified()).ok().and_then(|time| time.try_into().ok());
        Self { prompts, time, rows: 0 }
    }
}

impl RowReader for Reader {
    fn read(&mut self, line: &str, take: &mut dyn FnMut(Row<'_>)) -> bool {
        let row = Fields::parse(line).unwrap_or_default();
        let message = row.object("message");
        let Some(role) = row.text("role").filter(|_| message.raw("content").is_some()) else {
            return false;
        };
        self.rows += 1;
        let (id, texts) = (self.rows.to_string(), texts(&message, "content"));
        if role == "user" {
            let text = texts.join("\n");
            let query = text.split_once("<user_query>").and_then(|(_, rest)| rest.rsplit_once("</user_query>"));
            take(self.prompts.row(query.map_or(&*text, |(query, _)| query.trim()), None, self.time));
            return true;
        }
        let call = |block: &Fields<'_>| Some(TOOLS.recorded(&block.text("name")?, block.raw("input")?, None));
        let calls = Vec::from_iter(message.objects("content").iter().filter_map(call));
        let ids = || (0..calls.len()).map(|position| position.to_string());
        let parsed = calls.iter().zip(ids()).map(|(call, id)| call.parsed(Some(id))).collect();
        take(Row::Answer(Answer { id, texts, calls: parsed, goes_on: !calls.is_empty(), ..Answer::default() }));
        ids().for_each(|id| take(result_row(id, CallEnd::Worked, String::new())));
        true
    }
}

/// The event that ends a turn does not have it.
pub(super) fn last_answer(transcript: &Path) -> Option<String> {
    let last = |text: &str| {
        let row = mentions(text, "\"role\"").next_back()?;
        Some((row.text("role")? == "assistant").then(|| texts(&row.object("message"), "content").join("\n")))
    };
    transcripts::in_tail(transcript, last)?
}
