//! Removes a memory from every place that has its text.

use std::collections::BTreeSet;
use std::fs;
use std::time::Instant;

use alfred_base::{files, text};
use anyhow::{Result, bail, ensure};

use super::{Memories, TIMEOUT};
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

impl Asker {
    fn ensure_may_forget(self, Memory { id, pinned, .. }: &Memory) -> Result<()> {
        ensure!(self == Self::User || !pinned, "the user has pinned [{id}], and only the user can change or forget it");
        Ok(())
    }
}

/// Clears the files of other features of these memories, which are all of one store.
pub(super) type Scrubber<'a> = &'a dyn Fn(&[Memory]) -> Result<()>;

impl Memories<'_> {
    /// The ids in this store alone that pass `filter`, with those that have expired and are still on the disk.
    pub fn forgettable(&self, filter: &Filter) -> Result<Vec<String>> {
        self.settle(Instant::now() + TIMEOUT)?;
        self.read(|store| {
            store.filtered(filter, i64::MIN, usize::MAX)?.into_iter().map(|key| Ok(store.memory(key)?.id)).collect()
        })
    }

    /// Removes these memories from the disk: every store that has them, and the turn's buffer. If an id
    /// is unknown, it fails and removes none.
    pub fn forget(&self, ids: &[String], asker: Asker, scrub_others: Scrubber<'_>) -> Result<Vec<Memory>> {
        self.with_user().try_for_each(|memories| memories.settle(Instant::now() + TIMEOUT).map(drop))?;
        let ids = ids.iter().map(|id| self.whole_id(id)).collect::<Result<BTreeSet<_>>>()?;
        let mut shares = Vec::new();
        for memories in self.with_user() {
            let mut share = Vec::new();
            for id in &ids {
                let stored = memories.read(|store| store.key_of(id)?.map(|key| store.memory(key)).transpose())?;
                share.extend(stored.map(|memory| asker.ensure_may_forget(&memory).map(|()| memory.id)).transpose()?);
            }
            shares.push((memories, share));
        }
        if let Some(id) = ids.iter().find(|id| shares.iter().all(|(_, share)| !share.contains(id))) {
            bail!(Self::unknown(id));
        }
        let mut forgotten = Vec::new();
        for (memories, ids) in shares {
            forgotten.extend(memories.forget_own(&ids, asker, scrub_others)?);
        }
        Ok(forgotten)
    }

    /// As [`Self::forget`], for whole ids in this store alone.
    pub fn forget_own(&self, ids: &[String], asker: Asker, scrub_others: Scrubber<'_>) -> Result<Vec<Memory>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let deadline = Instant::now() + TIMEOUT;
        self.write(deadline, |store| {
            self.settle_into(store, deadline)?;
            let mut batch = store.batch()?;
            let mut forgotten = Vec::new();
            for id in ids {
                // Another process may have been quicker.
                let Some(key) = store.key_of(id)? else { continue };
                let memory = batch.remove(key)?;
                asker.ensure_may_forget(&memory)?;
                if let Some(turn) = &memory.turn {
                    batch.mark_forgotten(&memory.session, &turn.prompt_id)?;
                }
                forgotten.push(memory);
            }
            self.scrub_copies(&forgotten, scrub_others)?;
            batch.commit()?;
            // This only gives back space, of which it needs some itself.
            let _ = store.shrink();
            Ok(forgotten)
        })
    }

    /// Clears every copy of texts that are forgotten or replaced. It runs before the commit: after a kill
    /// the store still has them, and the command can be repeated.
    pub(super) fn scrub_copies(&self, forgotten: &[Memory], scrub_others: Scrubber<'_>) -> Result<()> {
        if forgotten.is_empty() {
            return Ok(());
        }
        scrub_others(forgotten)?;
        repair::scrub(&self.folder.0, forgotten)?;
        for memory in forgotten {
            let conversation = short_id(&[&memory.session]);
            let question = self.folder.question(&conversation);
            if fs::read_to_string(&question).is_ok_and(|line| text::one_line(&memory.text, usize::MAX).contains(&line))
            {
                files::if_present(fs::remove_file(question))?;
            }
            // Unless another turn has begun, the buffer holds this one, or its last pieces.
            let path = self.folder.buffer(&conversation);
            if let Some(turn) = &memory.turn
                && buffer::start_of(&path).is_none_or(|(_, prompt)| prompt.text == turn.prompt)
            {
                files::if_present(fs::remove_file(path))?;
            }
        }
        Ok(())
    }
}
