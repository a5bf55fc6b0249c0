//! Whether a memory is about what a prompt is about. Ranking cannot say: something always comes first.
//!
//! `scripts/evaluate-memory` measures what a change to these constants does.

use foldhash::HashMap;

use super::query::QueryTerm;
use super::rank::inverse_frequency;
use super::{Gist, Query};
use crate::memory::Kind;
use crate::terms::Rarity;

/// Rarity is judged as if this many other memories existed, or no word would be rare in a young store.
const IMAGINED_MEMORIES: u32 = 20;
/// The powers by which the sizes of prompt and memory discount what they share by chance.
const PROMPT_DISCOUNT: f32 = 0.7;
const MEMORY_DISCOUNT: f32 = 0.25;
/// In distinct terms.
const SHORT_MEMORY: usize = 20;
/// Two specific words, or one and three common ones.
const ENOUGH_EVIDENCE: f32 = 2.0;
/// Less evidence will do when the memory holds this share of the prompt, and either the match is a
/// piece of code or the memory is short.
const NEARLY_ALL: f32 = 0.85;
/// The strengths that count as a relevance of 0.5. Nothing but its words speaks for a text from
/// another program, while a turn is also weighed by its circumstances.
const GATE: f32 = 0.23;
const OTHER_GATE: f32 = 0.4;
/// A note also passes when the prompt has one of three specific words of it, two of twelve, and so on.
const NOTE_GATE: f32 = 0.5;
/// The cosine that counts as a relevance of 0.5.
const SIMILARITY_GATE: f32 = 0.6;

/// How well a memory fits a query.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Match {
    /// The weight of the query's words that it has.
    pub(crate) weight: f32,
    /// 1 at the gate.
    pub(crate) strength: f32,
}

impl Match {
    pub(super) fn of(query: &Query, gist: &Gist, kind: Kind, similarity: Option<f32>) -> Self {
        let held = || query.terms.iter().filter_map(|term| Some((term, gist.terms.get(&term.hash)?.share)));
        let sum = |value: &dyn Fn(&QueryTerm, f32) -> f32| held().map(|(term, share)| value(term, share)).sum::<f32>();
        let (weight, evidence) = (sum(&|term, _| weight_of(query, term)), sum(&|term, _| term.evidence));
        let mut strength = 0.0;
        if held().any(|(term, _)| term.rarity == Rarity::Specific) {
            let whole = whole_weight(query);
            let length = 1.0 + gist.terms.len() as f32 / SHORT_MEMORY as f32;
            let chance = (1.0 + whole).powf(PROMPT_DISCOUNT) * length.powf(MEMORY_DISCOUNT);
            let gate = if kind == Kind::Other { OTHER_GATE } else { GATE };
            strength = sum(&|term, share| share * weight_of(query, term)) / chance / gate;
            let is_exact = weight >= NEARLY_ALL * whole
                && (held().any(|(term, _)| term.is_code) || gist.terms.len() <= SHORT_MEMORY);
            if evidence < ENOUGH_EVIDENCE && !is_exact {
                strength = strength.min(1.0) * (evidence / ENOUGH_EVIDENCE).powi(2);
            }
            if kind == Kind::Note {
                let size: f32 = gist.terms.values().map(|term| term.evidence).sum();
                strength = strength.max(evidence / size.sqrt() / NOTE_GATE);
            }
        }
        let closeness =
            (0.5 + 0.5 * (similarity.unwrap_or(0.0) - SIMILARITY_GATE) / (1.0 - SIMILARITY_GATE)).clamp(0.0, 0.99);
        Self { weight, strength: strength.max(closeness / (1.0 - closeness)) }
    }

    /// From 0 to 1, for a memory whose circumstances multiply its strength by `favour`.
    pub(crate) fn relevance(self, favour: f32) -> f64 {
        let strength = f64::from(self.strength * favour);
        strength / (1.0 + strength)
    }
}

/// Whether a memory has nearly all of the query, as `held`, while its gist has less than half.
pub(super) fn is_buried<'a>(query: &Query, gist: &Gist, held: impl Iterator<Item = &'a QueryTerm>) -> bool {
    let (mut anywhere, mut in_gist) = (0.0, 0.0);
    for term in held {
        anywhere += weight_of(query, term);
        in_gist += if gist.has(term.hash) { weight_of(query, term) } else { 0.0 };
    }
    anywhere >= NEARLY_ALL * whole_weight(query) && in_gist < anywhere / 2.0
}

/// By the hashes of the query's terms.
pub(super) fn weights(query: &Query) -> HashMap<i64, f32> {
    query.terms.iter().map(|term| (term.hash, weight_of(query, term))).collect()
}

fn whole_weight(query: &Query) -> f32 {
    query.terms.iter().map(|term| weight_of(query, term)).sum()
}

/// 1 for a specific word that is said once, and that no memory has.
fn weight_of(query: &Query, term: &QueryTerm) -> f32 {
    let rarity = |frequency| inverse_frequency(query.memories.saturating_add(IMAGINED_MEMORIES), frequency);
    term.evidence * term.repeats() * rarity(term.frequency) / rarity(0)
}
