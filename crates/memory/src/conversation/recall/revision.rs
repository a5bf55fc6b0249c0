//! Whether a later memory changes an earlier one, or says it again.

use alfred_core::checkpoint::Undone;
use anyhow::Result;

use crate::search::Reading;
use crate::store::{Key, Store};
use crate::terms::{cues, for_each_term};

/// A memory of this many specific words states one fact.
const ONE_FACT: usize = 16;
/// The share of their specific words that two memories have in common when they say the same, and
/// when they speak of the same thing.
const SAME_TEXT: f32 = 0.8;
const SAME_SUBJECT: f32 = 0.35;
/// How much of what the earlier one has of the prompt the later one must have, in those two cases.
const ALL_OF_THE_MATCH: f32 = 0.9;
const MOST_OF_THE_MATCH: f32 = 0.6;
/// An agent that takes something back does so at once.
const OPENING_SENTENCES: usize = 2;
/// A word that more memories hold does not lead to a correction.
const RARE: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Revision {
    /// The later one is shown alone.
    Repeats,
    /// The later one is shown first.
    Changes,
}

pub(super) fn of(earlier: &Reading, later: &Reading) -> Option<Revision> {
    let is_undone = later.memory.turn.as_ref().is_some_and(|turn| turn.undone == Undone::Wholly);
    if is_undone {
        return None;
    }
    let (size, later_size) = (earlier.gist.subject().count(), later.gist.subject().count());
    let shared = earlier.gist.subject().filter(|&term| later.gist.has(term)).count();
    let likeness = shared as f32 / size.max(later_size).max(1) as f32;
    let matches = |share: f32| !later.gist.is_empty() && later.matched.weight >= share * earlier.matched.weight;
    let is_same_request =
        earlier.memory.turn.as_ref().zip(later.memory.turn.as_ref()).is_some_and(|(a, b)| a.prompt == b.prompt);
    if (is_same_request || likeness >= SAME_TEXT) && matches(ALL_OF_THE_MATCH) {
        return Some(Revision::Repeats);
    }
    changes(earlier, later, shared, likeness >= SAME_SUBJECT, matches(MOST_OF_THE_MATCH)).then_some(Revision::Changes)
}

fn changes(earlier: &Reading, later: &Reading, shared: usize, is_alike: bool, fits_prompt: bool) -> bool {
    let Reading { gist, memory, key, .. } = later;
    let is_next = memory.turn.is_some() && key.0 == earlier.key.0 + 1;
    let size = earlier.gist.subject().count();
    let are_facts = size <= ONE_FACT && gist.subject().count() <= ONE_FACT;
    let is_denial = cues::corrects(&gist.request) || shared > 0 && cues::denies(&gist.request);
    if is_next && (is_denial || are_facts && shared > 0) || are_facts && is_alike && fits_prompt {
        return true;
    }
    // How many of the earlier one's words a correction must name.
    let named = match (is_next, size <= ONE_FACT) {
        (true, true) => 1,
        (true, false) => 2,
        (false, true) => size.div_ceil(3).clamp(1, 2),
        (false, false) if fits_prompt => 3,
        (false, false) => return false,
    };
    let is_all_statement = are_facts || memory.turn.is_none();
    let statements = gist.sentences().filter(|_| is_all_statement);
    let mut said = [gist.request.as_str()].into_iter().chain(gist.remarks()).chain(statements);
    // A conclusion nearly always says that something was changed, so it must say that something was wrong.
    said.any(|text| cues::revises(text) && (if are_facts { shared } else { words_of(earlier, text) }) >= named)
        || (is_next || fits_prompt) && shared >= named && gist.sentences().take(OPENING_SENTENCES).any(cues::retracts)
}

/// How many of the specific words of `reading` are in `text`.
fn words_of(reading: &Reading, text: &str) -> usize {
    let mut terms = Vec::new();
    for_each_term(text, |term| terms.push(term.hash()));
    reading.gist.subject().filter(|term| terms.contains(term)).count()
}

/// Where the correction of a single fact may be, although it has no word of the prompt.
pub(super) fn sharing_rare_words(store: &Store, reading: &Reading) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    if reading.gist.subject().count() <= ONE_FACT {
        for term in reading.gist.subject() {
            if (2..=RARE).contains(&store.frequency(term)?) {
                store.scan_postings(term, |posting| keys.push(posting.key))?;
            }
        }
    }
    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}
