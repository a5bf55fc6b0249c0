//! Forgets memories, with the copies that other features have kept of them.

use std::collections::BTreeSet;

use alfred_base::activity::{self, Item, Log, names, records};
use alfred_base::quotes::Quotes;
use alfred_base::text;
use alfred_chain::Runs;
use alfred_clients::PARSE_SCRIPT_INPUT;
use alfred_core::checkpoint::{Checkpoint, Checkpoints};
use alfred_core::{Project, log_file};
use alfred_memory::Memory;
use anyhow::{Context, Result};

use crate::run::Run;

/// Logs cut long texts short, so a record is known by this much of its start.
const START_LENGTH: usize = 60;

/// A shorter text turns up by chance, so it has to be a line's whole last field.
const TELLING_LENGTH: usize = 16;

impl Run {
    /// Removes these memories from the disk, in every worktree. If an id is unknown, it fails and removes none.
    pub fn forget(&self, ids: &[String]) -> Result<Vec<Memory>> {
        self.memories().forget(ids, |forgotten| {
            self.project.with_related(&self.environment).iter().try_for_each(|project| self.scrub(project, forgotten))
        })
    }

    /// A turn's traces are known by its id. A note has none, so its traces are the texts that quote it.
    fn scrub(&self, project: &Project, forgotten: &[Memory]) -> Result<()> {
        let turns = || forgotten.iter().filter_map(|memory| Some((memory, memory.turn.as_ref()?)));
        let ids: BTreeSet<&str> = turns().map(|(_, turn)| &*turn.prompt_id).filter(|id| !id.is_empty()).collect();
        let notes = Quotes::of(forgotten.iter().filter(|memory| memory.turn.is_none()).map(|memory| &*memory.text));

        // The lines of the chains' logs name no turn, but the activity log has each turn's commands.
        let mut starts = recorded_starts(project, &ids)?;
        starts.extend(turns().map(|(memory, _)| start_of(&memory.text)));
        starts.remove("");
        let is_trace = |line: &str| {
            notes.occur_in(line)
                || starts.iter().any(|start| match start.len() {
                    TELLING_LENGTH.. => line.contains(start),
                    _ => line.strip_suffix(start).is_some_and(|rest| rest.ends_with(" | ")),
                })
        };
        let turn_of = |input: &str| PARSE_SCRIPT_INPUT(Default::default(), input).ok()?.prompt_id;
        Runs::new(&project.state)
            .forget_inputs(|input| turn_of(input).is_some_and(|turn| ids.contains(&*turn)) || is_trace(input))
            .and_then(|()| Ok(log_file::remove_lines(project, is_trace)?))
            .context("cannot clear the chains' logs")?;

        let quotes = Quotes::of(forgotten.iter().map(|memory| &*memory.text));
        activity::scrub(&project.state, &ids, &quotes).context("cannot clear the log")?;

        let is_forgotten = |checkpoint: &Checkpoint| {
            turns().any(|(memory, turn)| checkpoint.session == memory.session && checkpoint.prompt == turn.prompt_id)
                || notes.occur_in(&checkpoint.summary)
        };
        let checkpoints = Checkpoints::new(&self.environment, project, &self.settings().checkpoints);
        checkpoints.scrub(is_forgotten).context("cannot clear the checkpoints' log")
    }
}

/// The starts of the prompts, commands and errors of these turns.
fn recorded_starts(project: &Project, turns: &BTreeSet<&str>) -> Result<BTreeSet<String>> {
    let (mut starts, mut bytes) = (BTreeSet::new(), Vec::new());
    for mut segment in Log::open(&project.state)?.segments {
        segment.read_new(&mut bytes)?;
        for record in records(&bytes).flatten().filter(|record| turns.contains(record.prompt_id)) {
            starts.extend(record.items().filter_map(|item| match item {
                Item::Note(names::PROMPT | names::SUBJECT | names::TOOL_ERROR, text) => Some(start_of(text)),
                _ => None,
            }));
        }
    }
    Ok(starts)
}

fn start_of(text: &str) -> String {
    text::one_line(text, START_LENGTH).trim_end_matches('…').to_owned()
}
