//! The one search that both `memory search` and the prompt hook run.

mod dates;
mod excerpt;
mod gist;
mod query;
mod rank;
mod relevance;
mod sentences;

use anyhow::Result;
pub(crate) use excerpt::excerpt;
pub(crate) use gist::Gist;
pub(crate) use query::Query;
use rank::Ranking;
pub(crate) use relevance::Match;
pub(crate) use sentences::is_heading;

use crate::memory::Memory;
use crate::model::Meaning;
use crate::store::{Header, Key, Store};
use crate::terms::Rarity;

/// How many of the best by words, and of the best by meaning, are ranked together.
const POOL: usize = 64;
/// What a cosine of 1 adds, where the best score by words is 1.
const MEANING_WEIGHT: f32 = 0.8;
/// Texts that are less alike than this have nothing to do with each other.
const LEAST_SIMILARITY: f32 = 0.2;

/// A query's ranking of one store.
pub(crate) struct Search<'a> {
    pub(crate) store: &'a Store,
    pub(crate) query: &'a Query,
    ranking: Ranking,
    similarities: Vec<(Key, f32)>,
}

/// A memory that has been ranked, but not read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ranked {
    pub(crate) key: Key,
    pub(crate) header: Header,
    pub(crate) score: f32,
}

/// A memory that has been read and held against the query.
pub(crate) struct Reading {
    pub(crate) key: Key,
    pub(crate) memory: Memory,
    pub(crate) gist: Gist,
    pub(crate) matched: Match,
}

/// A result of a search.
pub(crate) struct Hit {
    pub(crate) memory: Memory,
    pub(crate) score: f32,
    pub(crate) relevance: f64,
}

/// The best `limit` memories that are `wanted`, best first.
pub(crate) fn run(
    store: &Store,
    query: &mut Query,
    meaning: Option<&Meaning>,
    limit: usize,
    wanted: impl Fn(Key, &Header) -> bool,
) -> Result<Vec<Hit>> {
    let search = Search::new(store, query, meaning)?;
    let hit = |Ranked { key, score, .. }| {
        let Reading { memory, matched, .. } = search.read(key)?;
        Ok(Hit { memory, score, relevance: matched.relevance(1.0) })
    };
    search.best(limit, wanted)?.into_iter().map(hit).collect()
}

impl<'a> Search<'a> {
    pub(crate) fn new(store: &'a Store, query: &'a mut Query, meaning: Option<&Meaning>) -> Result<Self> {
        let totals = store.totals()?;
        query.look_up(store, totals.memories)?;
        let ranking = Ranking::new(store, totals, query)?;
        let mut similarities = Vec::new();
        if let Some(meaning) = meaning {
            store.scan_vectors(&meaning.model, |key, vector| similarities.push((key, meaning.similarity(vector))))?;
        }
        Ok(Self { store, query, ranking, similarities })
    }

    /// The best `limit` memories that are `wanted`, best first.
    pub(crate) fn best(&self, limit: usize, wanted: impl Fn(Key, &Header) -> bool) -> Result<Vec<Ranked>> {
        let mut pool = limit.max(POOL);
        loop {
            let mut scored = self.ranking.best(pool);
            let has_more = scored.len() == pool;
            blend(&mut scored, &self.similarities, pool);
            let mut best = Vec::new();
            for (key, score) in scored {
                if best.len() == limit {
                    break;
                }
                let header = self.store.header(key)?.filter(|header| wanted(key, header));
                best.extend(header.map(|header| Ranked { key, header, score }));
            }
            if best.len() == limit || !has_more {
                return Ok(best);
            }
            pool = pool.saturating_mul(8);
        }
    }

    /// The `limit` of `keys` that hold most of the query's specific words, and at least one.
    pub(crate) fn best_of(&self, keys: impl IntoIterator<Item = Key>, limit: usize) -> Vec<Key> {
        let held = |key| self.held(key).filter(|term| term.rarity == Rarity::Specific).count() as f32;
        let mut scored: Vec<_> = keys.into_iter().map(|key| (key, held(key))).filter(|&(_, held)| held > 0.0).collect();
        rank::keep_best(&mut scored, limit);
        scored.into_iter().map(|(key, _)| key).collect()
    }

    pub(crate) fn read(&self, key: Key) -> Result<Reading> {
        let memory = self.store.memory(key)?;
        let mut gist = Gist::of(&memory);
        if relevance::is_buried(self.query, &gist, self.held(key)) {
            gist.focus_on(&memory, self.query);
        }
        let matched = Match::of(self.query, &gist, memory.kind(), similarity_of(&self.similarities, key));
        Ok(Reading { key, memory, gist, matched })
    }

    /// The terms of the query that are anywhere in a memory.
    fn held(&self, key: Key) -> impl Iterator<Item = &query::QueryTerm> {
        self.query.terms.iter().zip(self.ranking.held_by(key)).filter_map(|(term, is_held)| is_held.then_some(term))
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
