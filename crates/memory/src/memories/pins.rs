//! Pinned notes, which open every conversation.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Memories;
use crate::lookup::Lookup;
use crate::memory::Memory;
use crate::store::{Outdated, Store};

/// For each store. Pinning more is refused, so that every pinned note is always given whole.
const MOST_NOTES: usize = 20;
const MOST_CHARACTERS: usize = 2000;

/// How long a conversation's start waits for a store that is being written.
const TIMEOUT: Duration = Duration::from_secs(1);

impl Memories<'_> {
    /// The pinned notes of this store alone, oldest first. It is quick enough for a hook.
    pub fn pinned(&self) -> Result<Vec<Memory>> {
        match Store::read_without_upgrade(&self.folder.store(), TIMEOUT) {
            // Pinning a note upgrades its store.
            Err(error) if error.is::<Outdated>() => Ok(Vec::new()),
            store => store?.as_ref().map_or_else(|| Ok(Vec::new()), pinned_in),
        }
    }
}

pub(super) fn ensure_within_limit(store: &Store) -> Result<()> {
    let notes = pinned_in(store)?;
    let (count, characters) = (notes.len(), notes.iter().map(|note| note.text.chars().count()).sum::<usize>());
    ensure!(
        count <= MOST_NOTES && characters <= MOST_CHARACTERS,
        "that would make {count} pinned with {characters} characters, and the most is {MOST_NOTES} with \
         {MOST_CHARACTERS}; shorten or unpin a note, which `alfred-hooks memory list --pinned` shows"
    );
    Ok(())
}

fn pinned_in(store: &Store) -> Result<Vec<Memory>> {
    store.look_up(Lookup::Pinned, i64::MIN, usize::MAX)?.into_iter().rev().map(|key| store.memory(key)).collect()
}
