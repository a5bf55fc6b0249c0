//! Which files a turn changed.

use std::path::PathBuf;

use anyhow::Result;

use super::journal::Journal;
use super::ownership::Judge;
use super::snapshot::Reader;
use super::{Checkpoint, Checkpoints, Selection, changes, turn_id};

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
        let headings = journal.select(&Selection::Turn(turn_id(session, prompt)));
        let calls = Vec::from_iter(
            headings.into_iter().filter_map(|heading| journal.read(heading)).filter(|call| !call.was_denied()),
        );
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
