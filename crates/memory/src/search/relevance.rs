//! Whether a memory is about what a prompt is about. Ranking cannot say: something always comes first.

use super::Query;
use super::query::QueryTerm;
use super::rank::{Ranking, inverse_frequency};
use crate::store::Key;
use crate::terms::Rarity;

/// Rarity is judged as if this many other memories existed, or no word would be rare in a young store.
const IMAGINED_MEMORIES: u32 = 1000;
/// The most that a word of everyday programming weighs.
const COMMON_WEIGHT: f32 = 2.0;
/// What a term counts for when only the memory before holds it.
const PREVIOUS_SHARE: f32 = 0.5;
/// A longer memory holds more of any prompt by chance, up to this many distinct terms.
const LONG_MEMORY: u32 = 200;
/// Two specific words, or one and three common ones.
const ENOUGH_EVIDENCE: f32 = 2.0;
/// Less evidence will do when the memory holds this share of the prompt, and either the match is a
/// piece of code or the memory is short.
const NEARLY_ALL: f32 = 0.9;
const SHORT_MEMORY: u32 = 20;
/// Among fewer memories than this, even one word is no coincidence.
const YOUNG_STORE: u32 = 50;
const MOST_CROWDING: f32 = 1.15;
/// A remark is about the conversation at hand, unless it matches unusually well.
const REMARK_SHARE: f32 = 0.8;
/// The strength that counts as a relevance of 0.5.
const GATE: f32 = 0.68;

/// From 0 to 1.
pub(super) fn relevance(query: &Query, ranking: &Ranking, memories: u32, key: Key, distinct_terms: u32) -> f64 {
    let is_young = memories < YOUNG_STORE;
    // The more memories there are, the likelier that one matches by chance.
    let crowding = (memories as f32 / IMAGINED_MEMORIES as f32).powf(0.13).clamp(1.0, MOST_CROWDING);
    let memories = memories.saturating_add(IMAGINED_MEMORIES);
    let weight = |term: &QueryTerm| match term.rarity {
        Rarity::Filler => 0.0,
        Rarity::Common => inverse_frequency(memories, term.frequency).min(COMMON_WEIGHT),
        Rarity::Specific => inverse_frequency(memories, term.frequency),
    };
    let (mut whole, mut held_before) = (0.0, 0.0);
    let mut held = Vec::new();
    let places = ranking.held_by(key).zip(ranking.held_by(Key(key.0 - 1)));
    for (term, (is_held, is_held_before)) in query.terms.iter().zip(places) {
        whole += weight(term);
        if is_held && term.rarity != Rarity::Filler {
            held.push(term);
        } else if is_held_before {
            held_before += weight(term);
        }
    }
    if !held.iter().any(|term| term.rarity == Rarity::Specific) {
        return 0.0;
    }
    let held_weight: f32 = held.iter().copied().map(weight).sum();
    // In units of one unheard-of word, discounted for the length of both texts.
    let unit = inverse_frequency(memories, 0);
    let length = 1.0 + distinct_terms.min(LONG_MEMORY) as f32 / SHORT_MEMORY as f32;
    let chance = (whole / unit + 0.5).powf(0.4) * length.powf(0.25) * crowding;
    let mut strength = (held_weight + PREVIOUS_SHARE * held_before) / unit / chance;
    if query.is_remark {
        strength *= REMARK_SHARE;
    }
    let evidence: f32 = held.iter().map(|term| term.evidence).sum();
    let is_exact = held_weight >= NEARLY_ALL * whole
        && (held.iter().any(|term| term.is_code) || distinct_terms <= SHORT_MEMORY && (held.len() > 1 || is_young));
    if evidence < ENOUGH_EVIDENCE && !is_exact {
        strength = strength.min(GATE) * evidence / ENOUGH_EVIDENCE;
    }
    f64::from(strength / (strength + GATE))
}
