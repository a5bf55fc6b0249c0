//! Removes a memory from every place that has its text.

use std::collections::BTreeSet;
use std::fs;
use std::time::Instant;

use alfred_base::files;
use anyhow::{Context, Result};

use super::{Memories, TIMEOUT, bare};
use crate::hash::short_id;
use crate::memory::Memory;
use crate::store::repair;
use crate::turn::buffer;

impl Memories<'_> {
    /// Removes these memories from the disk: the store, and the turn's buffer. If an id is
    /// unknown, it fails and removes none. `scrub_others` clears the files of other features first.
    pub fn forget(&self, ids: &[String], scrub_others: impl Fn(&[Memory]) -> Result<()>) -> Result<Vec<Memory>> {
        let deadline = Instant::now() + TIMEOUT;
        self.write(deadline, |store| {
            self.settle_into(store, deadline)?;
            let mut keys = BTreeSet::new();
            for id in ids {
                keys.insert(store.key_of(bare(id))?.with_context(|| Self::unknown(id))?);
            }
            let mut batch = store.batch()?;
            let forgotten = keys.into_iter().map(|key| batch.remove(key)).collect::<Result<Vec<_>>>()?;
            for memory in &forgotten {
                if let Some(turn) = &memory.turn {
                    batch.mark_forgotten(&memory.session, &turn.prompt_id)?;
                }
            }
            // The copies go first: after a kill the id is still known, and the command can be repeated.
            scrub_others(&forgotten)?;
            self.scrub_copies(&forgotten)?;
            batch.commit()?;
            store.rewrite().context("the memories are deleted, but the store could not be rewritten")?;
            Ok(forgotten)
        })
    }

    fn scrub_copies(&self, forgotten: &[Memory]) -> Result<()> {
        for memory in forgotten {
            repair::scrub(&self.folder.0, memory)?;
            // Unless another turn has begun, the buffer holds this one, or its last pieces.
            let path = self.folder.buffer(&short_id(&[&memory.session]));
            if let Some(turn) = &memory.turn
                && buffer::start_of(&path).is_none_or(|(_, prompt)| prompt.text == turn.prompt)
            {
                files::if_present(fs::remove_file(path))?;
            }
        }
        Ok(())
    }
}
