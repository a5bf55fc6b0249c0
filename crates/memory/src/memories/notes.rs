//! Notes: texts that are written on purpose, to be remembered.

use std::collections::BTreeSet;
use std::time::Instant;

use alfred_base::secrets::REDACTED;
use alfred_base::text;
use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::forget::Scrubber;
use super::{Memories, QUEUE_TIMEOUT, TIMEOUT, pins};
use crate::hash::short_id;
use crate::lookup::Lookup;
use crate::memory::{Kind, Memory, Source};
use crate::store::{Batch, Lifetime};
use crate::turn::buffer::Entry;
use crate::turn::{clean, is_void};

impl Memories<'_> {
    /// Keeps `text`, cleared of secrets, for good. Adding it again only adds tags. If the store is
    /// busy, the note waits in the queue.
    pub fn add(&self, text: &str, tags: &[String]) -> Result<Memory> {
        let note = self.new_note(text, tags)?;
        let Ok(kept) = self.change(Instant::now() + QUEUE_TIMEOUT, |batch| keep(batch, note.clone())) else {
            return self.queue(&Entry::Added(Box::new(note.clone()))).map(|()| note);
        };
        ensure!(
            note.tags.is_subset(&kept.tags),
            "[{0}] has this text and is pinned; the user can change its tags with `alfred-hooks memory edit {0} --tag TAG`",
            kept.id
        );
        Ok(kept)
    }

    /// As [`Self::add`], and pins the note. If it does not fit beside the pinned ones, nothing is added.
    pub fn add_pinned(&self, text: &str, tags: &[String]) -> Result<Memory> {
        let note = Memory { pinned: true, ..self.new_note(text, tags)? };
        self.change(Instant::now() + TIMEOUT, |batch| {
            let kept = keep(batch, note.clone())?;
            pins::ensure_within_limit(batch.store).map(|()| kept)
        })
    }

    /// The memory with this id, if it is one that can be edited and pinned.
    pub fn note(&self, id: &str) -> Result<Memory> {
        let memory = self.get(id)?.with_context(|| Self::unknown(id))?;
        ensure!(
            memory.kind() != Kind::Turn,
            "[{}] is a turn of a conversation and not a note; write what you want to keep with `alfred-hooks memory add`",
            memory.id
        );
        Ok(memory)
    }

    /// Gives a note another text, other tags, or both. It keeps its id, and a new text dates from now.
    /// The old text is forgotten.
    pub fn edit(
        &self,
        id: &str,
        text: Option<&str>,
        tags: Option<&[String]>,
        scrub_others: Scrubber<'_>,
    ) -> Result<Memory> {
        let text = text.map(|text| self.cleared(text)).transpose()?;
        self.revise(id, scrub_others, |note| {
            if let Some(text) = text.as_ref().filter(|text| **text != note.text) {
                // The later text wins an import, and the old one may be from a clock that is ahead.
                let after = note.time.checked_add(SignedDuration::from_millis(1)).unwrap_or(note.time);
                (note.text, note.summary, note.time) = (text.clone(), String::new(), after.max(Timestamp::now()));
            }
            if let Some(tags) = tags {
                note.tags = cleared_tags(tags);
            }
        })
    }

    pub fn set_pinned(&self, id: &str, is_pinned: bool) -> Result<Memory> {
        self.revise(id, &|_| Ok(()), |note| note.pinned = is_pinned)
    }

    fn revise(&self, id: &str, scrub_others: Scrubber<'_>, revise: impl Fn(&mut Memory)) -> Result<Memory> {
        let Memory { id, user, .. } = self.note(id)?;
        let owner = if user { &self.of_user() } else { self };
        owner.change(Instant::now() + TIMEOUT, |batch| {
            let key = batch.store.key_of(&id)?.with_context(|| Self::unknown(&id))?;
            let old = batch.store.memory(key)?;
            let mut note = old.clone();
            revise(&mut note);
            let note = note.completed();
            batch.replace(key, &note, Lifetime::Permanent)?;
            if note.pinned {
                pins::ensure_within_limit(batch.store)?;
            }
            if note.text != old.text {
                owner.scrub_copies(&[old], scrub_others)?;
            }
            Ok(note)
        })
    }

    /// Runs `change` as one transaction, after what is queued.
    fn change<T>(&self, deadline: Instant, change: impl Fn(&mut Batch<'_>) -> Result<T>) -> Result<T> {
        let changed = self.write(deadline, |store| {
            self.settle_into(store, deadline)?;
            let mut batch = store.batch()?;
            let changed = change(&mut batch)?;
            self.commit_with_sweep(batch).map(|()| changed)
        })?;
        self.embed_in_background();
        Ok(changed)
    }

    fn new_note(&self, text: &str, tags: &[String]) -> Result<Memory> {
        let text = self.cleared(text)?;
        let note = Memory {
            // The same text may be a note in both stores.
            id: if self.is_users { short_id(&["user", &text]) } else { short_id(&[&text]) },
            time: Timestamp::now(),
            text,
            source: Source::Added,
            tags: cleared_tags(tags),
            user: self.is_users,
            ..Memory::default()
        };
        Ok(note.completed())
    }

    fn cleared(&self, text: &str) -> Result<String> {
        self.ensure_fits(text)?;
        let text = clean(text);
        ensure!(!text.is_empty(), "there is no text to remember");
        ensure!(
            !is_void(&text),
            "all of the text is secret or <private>, which is never stored; write where it is kept instead"
        );
        Ok(text)
    }
}

impl Memory {
    /// What to tell whoever wrote this note as `given`, if it was not kept whole.
    pub fn removal_notice(&self, given: &str) -> Option<String> {
        (self.text.matches(REDACTED).count() > given.matches(REDACTED).count()).then(|| {
            format!("a secret or a <private> section was removed, which leaves: {}", text::one_line(&self.text, 300))
        })
    }
}

/// Stores `note`, or gives its tags and pin to the one that has its text, and returns what is stored.
/// Only a pinned note changes a pinned one.
pub(super) fn keep(batch: &mut Batch<'_>, mut note: Memory) -> Result<Memory> {
    let store = batch.store;
    let Some(key) = store.look_up(Lookup::Note(&note.text), i64::MIN, 1)?.pop() else {
        // A note that has been edited still has the id of its first text.
        while store.key_of(&note.id)?.is_some() {
            note.id = short_id(&[&note.id]);
        }
        return batch.insert(&note, Lifetime::Permanent).map(|()| note);
    };
    let mut stored = store.memory(key)?;
    if note.pinned || !stored.pinned && !note.tags.is_subset(&stored.tags) {
        stored.tags.extend(note.tags);
        stored.pinned = note.pinned;
        batch.replace(key, &stored, Lifetime::Permanent)?;
    }
    Ok(stored)
}

fn cleared_tags(tags: &[String]) -> BTreeSet<String> {
    tags.iter().map(|tag| clean(tag)).filter(|tag| !tag.is_empty()).collect()
}
