//! Removes a memory from every place that has its text.

use std::collections::BTreeSet;
use std::fs;
use std::time::Instant;

use alfred_base::files;
use anyhow::{Result, bail, ensure};

use super::{Memories, TIMEOUT, bare};
use crate::hash::short_id;
use crate::memory::Memory;
use crate::store::{Filter, repair};
use crate::turn::buffer;

/// Who wants a memory forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asker {
    User,
    /// It may not forget a pinned note.
    Model,
}

/// Clears the files of other features of these memories, which are all of one store.
type Scrubber<'a> = &'a dyn Fn(&[Memory]) -> Result<()>;

impl Memories<'_> {
    /// The ids in this store alone that pass `filter`, with those that have expired and are still on the disk.
    pub fn forgettable(&self, filter: &Filter) -> Result<Vec<String>> {
        self.settle(Instant::now() + TIMEOUT)?;
        self.read(|store| {
            store.filtered(filter, i64::MIN, usize::MAX)?.into_iter().map(|key| Ok(store.memory(key)?.id)).collect()
        })
    }

    /// Removes these memories from the disk: the store, and the turn's buffer. If an id is
    /// unknown, it fails and removes none.
    pub fn forget(&self, ids: &[String], asker: Asker, scrub_others: Scrubber<'_>) -> Result<Vec<Memory>> {
        let mut unknown: BTreeSet<&str> = ids.iter().map(|id| bare(id)).collect();
        let mut shares = Vec::new();
        for memories in self.with_user() {
            memories.settle(Instant::now() + TIMEOUT)?;
            let share: Vec<&str> = memories.read(|store| {
                let known = |&id: &_| store.key_of(id).map(|key| key.and(Some(id))).transpose();
                unknown.iter().filter_map(known).collect()
            })?;
            share.iter().for_each(|id| _ = unknown.remove(id));
            shares.push((memories, share));
        }
        if let Some(id) = unknown.first() {
            bail!(Self::unknown(id));
        }
        let mut forgotten = Vec::new();
        for (memories, ids) in shares.iter().filter(|(_, ids)| !ids.is_empty()) {
            forgotten.extend(memories.forget_own(ids, asker, scrub_others)?);
        }
        Ok(forgotten)
    }

    fn forget_own(&self, ids: &[&str], asker: Asker, scrub_others: Scrubber<'_>) -> Result<Vec<Memory>> {
        let deadline = Instant::now() + TIMEOUT;
        self.write(deadline, |store| {
            self.settle_into(store, deadline)?;
            let mut batch = store.batch()?;
            let mut forgotten = Vec::new();
            for id in ids {
                // Another process may have been quicker.
                let Some(key) = store.key_of(id)? else { continue };
                let memory = batch.remove(key)?;
                ensure!(
                    asker == Asker::User || !memory.pinned,
                    "the user has pinned [{id}], and only the user can change or forget it"
                );
                if let Some(turn) = &memory.turn {
                    batch.mark_forgotten(&memory.session, &turn.prompt_id)?;
                }
                forgotten.push(memory);
            }
            // The copies go first: after a kill the id is still known, and the command can be repeated.
            scrub_others(&forgotten)?;
            self.scrub_copies(&forgotten)?;
            batch.commit()?;
            // This only gives back space, of which it needs some itself.
            let _ = store.shrink();
            Ok(forgotten)
        })
    }

    fn scrub_copies(&self, forgotten: &[Memory]) -> Result<()> {
        repair::scrub(&self.folder.0, forgotten)?;
        for memory in forgotten {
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
