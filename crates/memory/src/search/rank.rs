//! The order of memories for a query: BM25F, where a memory's fields are its own text and its
//! neighbours', plus its opening, its session as a whole, and its date.

use anyhow::Result;

use super::Query;
use crate::store::{Key, Posting, SessionSizes, Store, Totals};

const SATURATION: f32 = 0.6;
const LENGTH_DISCOUNT: f32 = 0.6;
/// What a term counts for, from two memories before the one that holds it to two after.
const SPREAD: [f32; 5] = [0.1, 0.2, 1.0, 0.3, 0.2];
/// What a term of a closing question adds to the next memory.
const ANSWER_SPREAD: f32 = 0.5;
const SESSION_WEIGHT: f32 = 0.7;
const SESSION_SATURATION: f32 = 1.2;
const SESSION_LENGTH_DISCOUNT: f32 = 0.75;
/// The gain for a memory whose whole opening is in the query.
const OPENING_GAIN: f32 = 0.4;
const DATE_WEIGHT: f32 = 2.0;

/// Past this many postings, commoner terms only add to sessions that rarer ones have found.
const OPEN_BUDGET: u32 = 8_000;
/// Past this many, still commoner terms are left out.
const TOTAL_BUDGET: u32 = 100_000;
/// A period with more memories than this does not tell them apart.
const MOST_DATED: i64 = 10_000;

/// The scores of every memory near a match.
pub(super) struct Ranking {
    sizes: SessionSizes,
    /// For each session, one more than its index in `sessions`, or 0.
    found: Vec<u32>,
    sessions: Vec<FoundSession>,
    slots: Vec<Slot>,
    /// For each term of the query that was not left out, the memories of found sessions that hold it.
    holders: Vec<Vec<Key>>,
}

struct FoundSession {
    number: u32,
    first_slot: usize,
    score: f32,
}

#[derive(Clone, Copy, Default)]
struct Slot {
    score: f32,
    /// The share of the memory's opening that is in the query.
    opening: f32,
}

pub(super) fn inverse_frequency(total: u32, frequency: u32) -> f32 {
    ((total.saturating_sub(frequency) as f32 + 0.5) / (frequency as f32 + 0.5)).ln_1p()
}

/// Sorts by score, the later first among equals, and keeps `limit`.
pub(super) fn keep_best(scored: &mut Vec<(Key, f32)>, limit: usize) {
    scored.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    scored.truncate(limit);
}

pub(super) fn saturate(count: f32, saturation: f32) -> f32 {
    count * (saturation + 1.0) / (count + saturation)
}

fn length_factor(length: u32, mean: f32, discount: f32) -> f32 {
    1.0 - discount + discount * length as f32 / mean
}

impl Ranking {
    pub(super) fn new(store: &Store, totals: Totals, query: &Query) -> Result<Self> {
        let sizes = store.session_sizes()?;
        let mut ranking =
            Self { found: vec![0; sizes.count()], sizes, sessions: Vec::new(), slots: Vec::new(), holders: Vec::new() };
        let (mut spent, mut postings) = (0_u32, Vec::new());
        for term in &query.terms {
            postings.clear();
            let fits = |budget| spent == 0 || spent.saturating_add(term.frequency) <= budget;
            if !fits(TOTAL_BUDGET) {
                break;
            }
            if term.frequency > 0 {
                let finds_sessions = fits(OPEN_BUDGET);
                let (mut in_sessions, mut in_openings, mut last_session) = (0, 0, 0);
                store.scan_postings(term.hash, |posting| {
                    let session = posting.key.session();
                    in_sessions += u32::from(session != last_session);
                    in_openings += u32::from(posting.opening_length > 0);
                    last_session = session;
                    if finds_sessions || ranking.found.get(session as usize).is_some_and(|&found| found > 0) {
                        postings.push(posting);
                    }
                })?;
                let weights = [
                    inverse_frequency(totals.memories, term.frequency),
                    inverse_frequency(totals.memories, in_openings),
                    inverse_frequency(totals.sessions, in_sessions) * SESSION_WEIGHT,
                ];
                ranking.add_term(&postings, weights.map(|weight| weight * term.weight()), totals);
                spent = spent.saturating_add(term.frequency);
            }
            ranking.holders.push(postings.iter().map(|posting| posting.key).collect());
        }
        ranking.add_dates(store, totals, query)?;
        Ok(ranking)
    }

    fn add_term(&mut self, postings: &[Posting], [own, opening, session]: [f32; 3], totals: Totals) {
        let mean_length = totals.length.max(1) as f32 / totals.memories.max(1) as f32;
        let mean_session_length = totals.length.max(1) as f32 / totals.sessions.max(1) as f32;
        // The term's count at each position of one session, with a margin of two at either end.
        let mut counts = Vec::new();
        for group in postings.chunk_by(|a, b| a.key.session() == b.key.session()) {
            let number = group[0].key.session();
            let (positions, length) = self.sizes.get(number);
            let Some(index) = self.find_session(number) else {
                continue;
            };
            let slots = &mut self.slots[self.sessions[index].first_slot..][..positions];
            counts.resize(counts.len().max(positions + 4), 0.0);
            let group = || group.iter().map(|posting| (usize::from(posting.key.position()), posting));
            let mut in_session = 0.0;
            for (position, posting) in group().filter(|&(position, _)| position < positions) {
                let unit = length_factor(posting.length, mean_length, LENGTH_DISCOUNT).recip();
                for (count, share) in counts[position..].iter_mut().zip(SPREAD) {
                    *count += share * unit * f32::from(posting.count);
                }
                if posting.is_asked {
                    counts[position + 3] += ANSWER_SPREAD * unit;
                }
                if posting.opening_length > 0 {
                    slots[position].score += opening;
                    slots[position].opening += f32::from(posting.opening_length).recip();
                }
                in_session += f32::from(posting.count);
            }
            for (position, _) in group().filter(|&(position, _)| position < positions) {
                for (at, count) in counts.iter_mut().enumerate().skip(position).take(SPREAD.len()) {
                    if let Some(slot) = slots.get_mut(at.wrapping_sub(2)) {
                        slot.score += own * saturate(*count, SATURATION);
                    }
                    *count = 0.0;
                }
            }
            in_session /= length_factor(length, mean_session_length, SESSION_LENGTH_DISCOUNT);
            self.sessions[index].score += session * saturate(in_session, SESSION_SATURATION);
        }
    }

    fn add_dates(&mut self, store: &Store, totals: Totals, query: &Query) -> Result<()> {
        let mut dated = Vec::new();
        for period in &query.periods {
            dated.extend(store.keys_between(period.clone(), MOST_DATED - dated.len() as i64)?);
        }
        if dated.len() as i64 >= MOST_DATED {
            return Ok(());
        }
        dated.sort_unstable();
        dated.dedup();
        let gain = DATE_WEIGHT * inverse_frequency(totals.memories, dated.len() as u32);
        for key in dated {
            if let Some(index) = self.find_session(key.session())
                && let Some(slot) = self.slots.get_mut(self.sessions[index].first_slot + usize::from(key.position()))
            {
                slot.score += gain;
            }
        }
        Ok(())
    }

    fn find_session(&mut self, number: u32) -> Option<usize> {
        let found = self.found.get_mut(number as usize)?;
        if *found == 0 {
            self.sessions.push(FoundSession { number, first_slot: self.slots.len(), score: 0.0 });
            self.slots.resize(self.slots.len() + self.sizes.get(number).0, Slot::default());
            *found = self.sessions.len() as u32;
        }
        Some(*found as usize - 1)
    }

    /// The best `limit` keys, best first. A key may be that of a memory that is gone.
    pub(super) fn best(&self, limit: usize) -> Vec<(Key, f32)> {
        let mut best: Vec<(Key, f32)> = Vec::new();
        let mut floor = 0.0;
        for session in &self.sessions {
            let slots = &self.slots[session.first_slot..][..self.sizes.get(session.number).0];
            for (position, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.score > 0.0) {
                let score = (slot.score + session.score) * (1.0 + OPENING_GAIN * slot.opening);
                let key = Key::new(session.number, position as u16);
                if score >= floor {
                    best.push((key, score));
                    if best.len() / 2 > limit {
                        keep_best(&mut best, limit);
                        floor = best.last().map_or(0.0, |&(_, score)| score);
                    }
                }
            }
        }
        keep_best(&mut best, limit);
        best
    }

    /// For each term of the query that was not left out, whether the memory holds it.
    pub(super) fn held_by(&self, key: Key) -> impl Iterator<Item = bool> {
        self.holders.iter().map(move |holders| holders.binary_search(&key).is_ok())
    }
}
