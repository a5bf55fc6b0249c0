//! Which files a turn changed.

use std::path::PathBuf;

use anyhow::Result;

use super::journal::Journal;
use super::ownership::Judge;
use super::snapshot::Reader;
use super::undo::TURN_GAP;
use super::{Checkpoint, Checkpoints, changes};

/// What one turn of a conversation did.
#[derive(Clone, Debug)]
pub struct Changed {
    /// The checkpoint before its first call.
    pub checkpoint: Checkpoint,
    pub files: Vec<PathBuf>,
}

impl Checkpoints<'_> {
    /// The first checkpoint of a turn, and the files that its calls changed.
    pub fn turn(&self, session: &str, prompt: &str) -> Result<Option<Changed>> {
        let journal = Journal::open(&self.folder)?;
        let mut calls = Vec::new();
        let mut since_last_found = 0;
        for call in journal.calls() {
            let Checkpoint { session: its_session, prompt: its_prompt, .. } = &call.open.checkpoint;
            since_last_found += 1;
            if its_session == session && its_prompt == prompt {
                since_last_found = 0;
                calls.extend((!call.was_denied() && call.open.checkpoint.operation.is_agents()).then_some(call));
            } else if since_last_found > TURN_GAP || its_session == session && !calls.is_empty() {
                break;
            }
        }
        let Some(first) = calls.last() else {
            return Ok(None);
        };
        let objects = self.lock()?.unlock();
        let reader = Reader::new(&objects);
        let mut files = Vec::new();
        for call in &calls {
            let work = Judge::new(self, &reader, &journal).work_of(call)?;
            files.extend(changes::summarize(&work.files).into_iter().map(|file| file.path));
        }
        files.sort();
        files.dedup();
        Ok(Some(Changed { checkpoint: first.open.checkpoint.clone(), files }))
    }
}
