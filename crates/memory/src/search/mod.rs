//! The one search that both `memory search` and the prompt hook run.

mod dates;
mod excerpt;
mod query;
mod rank;
mod relevance;

use anyhow::Result;
pub(crate) use excerpt::excerpt;
pub(crate) use query::Query;
use rank::Ranking;

use crate::model::Meaning;
use crate::store::{Header, Key, Store};

/// How many of the best by words, and of the best by meaning, are ranked together.
const POOL: usize = 64;
/// What a cosine of 1 adds, where the best score by words is 1.
const MEANING_WEIGHT: f32 = 0.8;
/// Texts that are less alike than this have nothing to do with each other.
const LEAST_SIMILARITY: f32 = 0.2;
/// The cosine that counts as a relevance of 0.5.
const SIMILARITY_GATE: f32 = 0.6;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hit {
    pub(crate) key: Key,
    pub(crate) header: Header,
    pub(crate) score: f32,
    pub(crate) relevance: f64,
    /// Whether it has a word of the query itself, or its meaning, and not only a neighbour has.
    pub(crate) matches_itself: bool,
}

/// The best `limit` memories that are `wanted`, best first.
pub(crate) fn run(
    store: &Store,
    query: &mut Query,
    meaning: Option<&Meaning>,
    limit: usize,
    wanted: impl Fn(Key, &Header) -> bool,
) -> Result<Vec<Hit>> {
    let totals = store.totals()?;
    query.look_up(store)?;
    let ranking = Ranking::new(store, totals, query)?;
    let mut similarities = Vec::new();
    if let Some(meaning) = meaning {
        store.scan_vectors(&meaning.model, |key, vector| similarities.push((key, meaning.similarity(vector))))?;
    }
    let mut pool = limit.max(POOL);
    loop {
        let mut ranked = ranking.best(pool);
        let has_more = ranked.len() == pool;
        blend(&mut ranked, &similarities, pool);
        let mut hits = Vec::new();
        for (key, score) in ranked {
            if hits.len() == limit {
                break;
            }
            if let Some(header) = store.header(key)?.filter(|header| wanted(key, header)) {
                let by_words = relevance::relevance(query, &ranking, totals.memories, key, header.distinct_terms);
                let similarity = similarity_of(&similarities, key).unwrap_or(0.0).clamp(0.0, 1.0);
                let by_meaning = 0.5 + 0.5 * (similarity - SIMILARITY_GATE) / (1.0 - SIMILARITY_GATE);
                let matches_itself = by_meaning > 0.0 || ranking.held_by(key).any(|is_held| is_held);
                hits.push(Hit { key, header, score, relevance: by_words.max(by_meaning.into()), matches_itself });
            }
        }
        if hits.len() == limit || !has_more {
            return Ok(hits);
        }
        pool = pool.saturating_mul(8);
    }
}

/// Adds meaning to the scores by words, and brings in what is close in meaning alone.
fn blend(ranked: &mut Vec<(Key, f32)>, similarities: &[(Key, f32)], pool: usize) {
    if similarities.is_empty() {
        return;
    }
    let best = ranked.first().map_or(1.0, |&(_, score)| score);
    let mut close: Vec<_> = similarities.iter().copied().filter(|&(_, cosine)| cosine >= LEAST_SIMILARITY).collect();
    rank::keep_best(&mut close, pool);
    // A memory that has no vector yet is taken to be as close as the other good matches.
    let known: Vec<f32> = ranked.iter().take(10).filter_map(|&(key, _)| similarity_of(similarities, key)).collect();
    let typical = known.iter().sum::<f32>() / known.len().max(1) as f32;
    let by_words: foldhash::HashSet<Key> = ranked.iter().map(|&(key, _)| key).collect();
    ranked.extend(close.into_iter().filter(|(key, _)| !by_words.contains(key)).map(|(key, _)| (key, 0.0)));
    for (key, score) in ranked.iter_mut() {
        *score = *score / best + MEANING_WEIGHT * similarity_of(similarities, *key).unwrap_or(typical);
    }
    rank::keep_best(ranked, usize::MAX);
}

fn similarity_of(similarities: &[(Key, f32)], key: Key) -> Option<f32> {
    similarities.binary_search_by_key(&key, |&(key, _)| key).ok().map(|at| similarities[at].1)
}
