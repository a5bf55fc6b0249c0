//! A prompt or a search, as terms with weights.

use std::ops::Range;

use alfred_base::text;
use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use super::dates;
use super::rank::saturate;
use crate::store::Store;
use crate::terms::{Rarity, for_each_term};

/// Of a long prompt, this much of each end is searched for: what is asked stands before or after
/// what is pasted.
const END_LENGTH: usize = 1200;
/// Dates in longer prompts are mostly those of pasted logs.
const LONGEST_WITH_DATES: usize = 300;
/// What a term counts for when it is neither in the first line nor in a closing question.
const BODY_WEIGHT: f32 = 0.5;
/// How slowly repeating a term stops adding to its weight.
const REPEAT_SATURATION: f32 = 2.0;

pub(crate) struct Query {
    /// Rarest first, once [`Query::look_up`] has run.
    pub(crate) terms: Vec<QueryTerm>,
    pub(super) periods: Vec<Range<i64>>,
    /// How many memories the store has, once [`Query::look_up`] has run.
    pub(super) memories: u32,
}

pub(crate) struct QueryTerm {
    pub(crate) text: String,
    pub(crate) rarity: Rarity,
    /// How many memories hold it.
    pub(crate) frequency: u32,
    pub(super) hash: i64,
    pub(super) evidence: f32,
    pub(super) is_code: bool,
    count: f32,
    is_prominent: bool,
}

impl QueryTerm {
    pub(super) fn weight(&self) -> f32 {
        if self.is_prominent { self.repeats() } else { self.repeats() * BODY_WEIGHT }
    }

    pub(super) fn repeats(&self) -> f32 {
        saturate(self.count, REPEAT_SATURATION)
    }
}

impl Query {
    pub(crate) fn new(text: &str, now: Timestamp) -> Self {
        let text = text::clip(text.trim(), 2 * END_LENGTH);
        let first_line_end = text.find('\n').unwrap_or(text.len());
        let last_question = text.rfind('\n').filter(|_| text.ends_with(['?', '？'])).unwrap_or(text.len());
        let mut terms = Vec::new();
        let mut places = HashMap::default();
        for_each_term(&text, |term| {
            let place = *places.entry(term.hash()).or_insert_with(|| {
                terms.push(QueryTerm {
                    text: term.text.to_owned(),
                    rarity: term.rarity(),
                    frequency: 0,
                    hash: term.hash(),
                    evidence: term.evidence(),
                    is_code: term.is_code(),
                    count: 0.0,
                    is_prominent: false,
                });
                terms.len() - 1
            });
            terms[place].count += 1.0;
            terms[place].is_prominent |= term.offset < first_line_end || term.offset > last_question;
        });
        let periods = if text.len() <= LONGEST_WITH_DATES { dates::named_periods(&text, now) } else { Vec::new() };
        Self { terms, periods, memories: 0 }
    }

    /// Whether any memory could be relevant to it. If not, the store need not be opened.
    pub(crate) fn has_subject(&self) -> bool {
        self.terms.iter().any(|term| term.rarity == Rarity::Specific)
    }

    /// Whether it is no more than a greeting or thanks.
    pub(crate) fn is_small_talk(&self) -> bool {
        self.terms.iter().all(|term| term.rarity == Rarity::Filler)
    }

    pub(super) fn look_up(&mut self, store: &Store, memories: u32) -> Result<()> {
        self.memories = memories;
        // In the index's order, so that neighbouring terms share its upper pages.
        self.terms.sort_by_key(|term| term.hash);
        for term in &mut self.terms {
            term.frequency = store.frequency(term.hash)?;
        }
        self.terms.sort_by_key(|term| term.frequency);
        Ok(())
    }
}
