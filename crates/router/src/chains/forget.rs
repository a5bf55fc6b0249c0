//! Forgets memories, with what chains have kept of them: replay input, and lines in `.claude/logs`.

use std::collections::BTreeSet;

use alfred_base::activity::{Item, Log, names, records};
use alfred_base::text;
use alfred_chain::Runs;
use alfred_core::{Project, log_file};
use alfred_memory::Memory;
use alfred_protocol::Fields;
use anyhow::{Context, Result};

use crate::Run;

/// Logs cut long texts short, so a text is known by this much of its start.
const QUOTE_LENGTH: usize = 60;
/// A shorter text turns up by chance, so it has to be a line's whole last field.
const TELLING_LENGTH: usize = 16;

impl Run {
    /// Removes these memories from the disk. If an id is unknown, it fails and removes none.
    pub fn forget(&self, ids: &[String]) -> Result<Vec<Memory>> {
        self.memories().forget(ids, |forgotten| {
            let projects = self.project.with_related(&self.environment);
            projects
                .into_iter()
                .try_for_each(|project| scrub(&project, forgotten))
                .context("cannot clear the chains' logs")
        })
    }
}

fn scrub(project: &Project, forgotten: &[Memory]) -> Result<()> {
    let turns: BTreeSet<&str> = forgotten
        .iter()
        .filter_map(|memory| Some(memory.turn.as_ref()?.prompt_id.as_str()))
        .filter(|id| !id.is_empty())
        .collect();
    let quote = |text: &str| text::one_line(text, QUOTE_LENGTH).trim_end_matches('…').to_owned();
    let mut quotes: BTreeSet<String> = forgotten.iter().map(|memory| quote(&memory.text)).collect();
    // The lines of `.claude/logs` name no turn, but the activity log has each turn's commands.
    let mut bytes = Vec::new();
    for mut segment in Log::open(&project.state)?.segments {
        segment.read_new(&mut bytes)?;
        for record in records(&bytes).flatten().filter(|record| turns.contains(record.prompt_id)) {
            quotes.extend(record.items().filter_map(|item| match item {
                Item::Note(names::PROMPT | names::SUBJECT | names::TOOL_ERROR, text) => Some(quote(text)),
                _ => None,
            }));
        }
    }
    quotes.remove("");
    let has_quote = |line: &str| {
        quotes.iter().any(|quote| match quote.len() {
            TELLING_LENGTH.. => line.contains(quote),
            _ => line.strip_suffix(quote).is_some_and(|start| start.ends_with(" | ")),
        })
    };
    Runs::new(&project.state).forget_inputs(|input| {
        let turn = Fields::parse(input).ok().and_then(|fields| fields.text("prompt_id"));
        turn.is_some_and(|turn| turns.contains(turn.as_str())) || has_quote(input)
    })?;
    Ok(log_file::remove_lines(project, has_quote)?)
}
