//! Which of a store's memories go with a prompt, by their words and by what words do not say.
//!
//! `scripts/evaluate-memory` measures what a change to these constants does.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use anyhow::Result;

use super::revision::{self, Revision};
use super::{Limits, Shown};
use crate::lookup::Lookup;
use crate::memories::Memories;
use crate::memory::{Kind, TurnEnd};
use crate::search::{Ranked, Reading, Search};
use crate::store::{Header, Key};

/// Of this many best by rank, this many are read.
const RANKED: usize = 16;
const READ: usize = 6;
/// So many of the latest notes are looked at however they rank.
const NOTES: usize = 500;
/// So many later memories are read for whether they revise one that is chosen.
const LATER: usize = 4;
/// So many of the conversation's last turns say which files are in play, and may revise a memory.
const OWN_TURNS: u16 = 3;
/// A second turn must be nearly as strong as the first, and a third as strong as the second.
const RUNNER_UP: f32 = 0.92;

/// A turn's strength falls with its age in hours to this power, but no further than the floor.
const AGE_DISCOUNT: f32 = 0.12;
const AGE_FLOOR: f32 = 0.5;
/// For another conversation's turn, once this one has its own context.
const UNDER_WAY: f32 = 0.7;
/// For a turn that this conversation has lost to a compaction.
const COMPACTED: f32 = 1.2;
const CHANGED_FILES: f32 = 1.1;
const CHANGED_FILES_IN_PLAY: f32 = 1.3;

pub(super) struct Chosen {
    pub(super) reading: Reading,
    pub(super) relevance: f64,
    /// Whether it comes with a later memory that may change it.
    pub(super) is_revised: bool,
}

pub(super) struct Chooser<'a> {
    memories: &'a Memories<'a>,
    search: &'a Search<'a>,
    shown: &'a Shown,
    /// This conversation's last turns, latest first.
    own: Vec<Key>,
    /// When the latest turn was. Ages count from there, so that a holiday makes nothing old.
    latest: i64,
}

impl<'a> Chooser<'a> {
    pub(super) fn new(
        memories: &'a Memories<'a>,
        search: &'a Search<'a>,
        session: &str,
        shown: &'a Shown,
    ) -> Result<Self> {
        let store = search.store;
        let own = store.last_turn(session, None)?.map_or(Ok(Vec::new()), |last| store.ending_with(last, OWN_TURNS))?;
        let latest = store.look_up(Lookup::Kind(Kind::Turn), memories.cutoff(), 1)?.pop();
        let latest = latest.map_or(Ok(None), |key| store.header(key))?.map_or(0, |header| header.time);
        Ok(Self { memories, search, shown, own, latest })
    }

    /// The most relevant first. What revises a memory comes just before it, with the same relevance.
    pub(super) fn choose(&self, prompt: &str, limits: Limits) -> Result<Vec<Chosen>> {
        let ranked = self.search.best(RANKED.max(limits.memories), |key, header| {
            self.memories.is_live(header) && !self.is_own_context(key, header)
        })?;
        let mut chosen = Vec::<Chosen>::new();
        for (reading, relevance) in self.relevant(prompt, &ranked, limits)? {
            let is_covered = |other: &Chosen| {
                other.reading.key == reading.key || revision::of(&reading, &other.reading) == Some(Revision::Repeats)
            };
            if chosen.len() >= limits.memories || chosen.iter().any(is_covered) {
                continue;
            }
            let revised = self.revision_of(&reading, &ranked)?;
            let is_revised = revised.is_some();
            let is_wanted = match revised {
                Some((later, _)) if self.is_known(&later)? => false,
                Some((later, how)) => {
                    if chosen.iter().all(|other| other.reading.key != later.key) {
                        chosen.push(Chosen { reading: later, relevance, is_revised: false });
                    }
                    how == Revision::Changes
                }
                None => true,
            };
            chosen.extend(is_wanted.then_some(Chosen { reading, relevance, is_revised }));
        }
        Ok(chosen)
    }

    /// What passes the threshold and is new to the conversation, the most relevant first.
    fn relevant(&self, prompt: &str, ranked: &[Ranked], limits: Limits) -> Result<Vec<(Reading, f64)>> {
        let (search, store) = (self.search, self.search.store);
        let most = READ.max(limits.memories);
        let mut by_worth: Vec<_> = ranked.iter().map(|it| (it.key, it.score * self.recency(it.header.time))).collect();
        by_worth.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut keys: BTreeSet<Key> = by_worth.iter().take(most).map(|&(key, _)| key).collect();
        keys.extend(search.best_of(store.look_up(Lookup::Kind(Kind::Note), self.memories.cutoff(), NOTES)?, most));
        let mut files = BTreeSet::new();
        for &key in self.own.iter().filter(|_| !keys.is_empty()) {
            files.extend(store.memory(key)?.turn.into_iter().flat_map(|turn| turn.artifacts.files_changed));
        }
        let mut weighed = Vec::new();
        for key in keys {
            let reading = search.read(key)?;
            let favour = self.favour(&reading, prompt, &files);
            weighed.push((reading.matched.strength * favour, reading.matched.relevance(favour), reading));
        }
        weighed.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.2.memory.time.cmp(&a.2.memory.time)));
        // The best turn sets the bar even if it has been shown, or each prompt would get the next best.
        let is_turn = |reading: &Reading| reading.memory.kind() == Kind::Turn;
        let mut turns = weighed.iter().filter(|(.., reading)| is_turn(reading)).map(|&(strength, ..)| strength);
        let bar = turns.next().map_or(0.0, |best| turns.next().unwrap_or(best).max(RUNNER_UP * best));
        let mut relevant = Vec::new();
        for (strength, relevance, reading) in weighed {
            let passes =
                strength > 0.0 && relevance >= limits.least_relevance && (strength >= bar || !is_turn(&reading));
            if passes && !self.is_known(&reading)? {
                relevant.push((reading, relevance));
            }
        }
        Ok(relevant)
    }

    /// What a memory's circumstances multiply its strength by.
    fn favour(&self, reading: &Reading, prompt: &str, files_in_play: &BTreeSet<String>) -> f32 {
        let Some(turn) = &reading.memory.turn else {
            return 1.0;
        };
        let came_to_nothing = reading.gist.is_empty() && turn.outcome != TurnEnd::Completed;
        // A command that is run again gives a fresh answer.
        if came_to_nothing || prompt.starts_with('/') && turn.prompt == prompt.trim() {
            return 0.0;
        }
        let place = match (self.is_own(reading.key), self.shown.has_begun) {
            (true, _) => COMPACTED,
            (false, true) => UNDER_WAY,
            (false, false) => 1.0,
        };
        let changed = &turn.artifacts.files_changed;
        let work = match (changed.is_empty(), changed.is_disjoint(files_in_play)) {
            (true, _) => 1.0,
            (false, true) => CHANGED_FILES,
            (false, false) => CHANGED_FILES_IN_PLAY,
        };
        place * work * self.recency(reading.memory.time.as_second())
    }

    fn recency(&self, time: i64) -> f32 {
        let hours = self.latest.saturating_sub(time).max(0) as f32 / 3600.0;
        (1.0 + hours).powf(-AGE_DISCOUNT).max(AGE_FLOOR)
    }

    /// The latest memory that changes or repeats `earlier`, itself followed to its last revision.
    fn revision_of(&self, earlier: &Reading, ranked: &[Ranked]) -> Result<Option<(Reading, Revision)>> {
        let mut found: Option<(Reading, Revision)> = None;
        for key in self.later_than(earlier, ranked)? {
            let later = self.search.read(key)?;
            let direct = revision::of(earlier, &later);
            let onward = found.as_ref().and_then(|(last, how)| Some(revision::of(last, &later)?.max(*how)));
            // A repeat of the old does not bury its correction.
            let is_changed = found.as_ref().is_some_and(|(_, how)| *how == Revision::Changes);
            if let Some(how) = onward.or(direct.filter(|&how| how == Revision::Changes || !is_changed)) {
                found = Some((later, how));
            }
        }
        Ok(found)
    }

    /// The memories that might revise `earlier`, in the order of their times.
    fn later_than(&self, earlier: &Reading, ranked: &[Ranked]) -> Result<Vec<Key>> {
        let store = self.search.store;
        let then = (earlier.memory.time.as_second(), earlier.key);
        let mut later: BTreeSet<_> = ranked.iter().map(|it| (it.header.time, it.key)).collect();
        let timed = |key| -> Result<_> {
            Ok(store.header(key)?.filter(|header| self.memories.is_live(header)).map(|header| (header.time, key)))
        };
        for key in revision::sharing_rare_words(store, earlier)? {
            later.extend(timed(key)?);
        }
        let mut kept: BTreeSet<_> = later.into_iter().rev().take(LATER).collect();
        let next = earlier.memory.turn.is_some().then_some(Key(earlier.key.0 + 1));
        for key in self.search.best_of(self.own.iter().copied(), LATER).into_iter().chain(next) {
            kept.extend(timed(key)?);
        }
        Ok(kept.into_iter().filter(|&when| when > then).map(|(_, key)| key).collect())
    }

    /// Whether the model has it in its context. Pinned notes open every conversation.
    fn is_known(&self, reading: &Reading) -> Result<bool> {
        let header = self.search.store.header(reading.key)?;
        let is_known =
            |header: Header| self.shown.digests.contains(&header.digest) || self.is_own_context(reading.key, &header);
        Ok(reading.memory.pinned || header.is_some_and(is_known))
    }

    fn is_own(&self, key: Key) -> bool {
        self.own.first().is_some_and(|own| own.session() == key.session())
    }

    fn is_own_context(&self, key: Key, header: &Header) -> bool {
        self.is_own(key)
            && self.shown.compacted.is_none_or(|compacted| match header.time.cmp(&compacted.as_second()) {
                Ordering::Equal => self.search.store.memory(key).is_ok_and(|memory| memory.time >= compacted),
                order => order.is_gt(),
            })
    }
}
