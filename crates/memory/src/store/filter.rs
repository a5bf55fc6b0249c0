//! Picks memories by what is known of them, and not by their words.

use anyhow::Result;
use jiff::Timestamp;

use super::{Key, Store};
use crate::lookup::Lookup;
use crate::memory::Kind;

/// A memory has to meet every condition. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub tags: Vec<String>,
    pub kind: Option<Kind>,
    pub only_pinned: bool,
    /// Times count in whole seconds.
    pub since: Option<Timestamp>,
    pub before: Option<Timestamp>,
}

impl Store {
    /// The latest `limit` memories that pass `filter` and have not been idle since `cutoff`, latest first.
    pub(crate) fn filtered(&self, filter: &Filter, cutoff: i64, limit: usize) -> Result<Vec<Key>> {
        // The first drives the query, so the likely rarest comes first.
        let mut lookups = Vec::from_iter(filter.only_pinned.then_some(Lookup::Pinned));
        lookups.extend(filter.tags.iter().map(|tag| Lookup::Tag(tag.trim())).chain(filter.kind.map(Lookup::Kind)));
        let (source, first) = match lookups.is_empty() {
            true => ("memories AS found", ""),
            false => ("lookups AS found CROSS JOIN memories USING(key)", "found.hash=? AND "),
        };
        let others = "EXISTS(SELECT 1 FROM lookups WHERE key=found.key AND hash=?) AND ";
        let sql = format!(
            "SELECT found.key FROM {source} WHERE {first}{}found.time>=? AND found.time<?
            AND (NOT expires OR coalesce(used, found.time)>?) ORDER BY found.time DESC, found.key DESC LIMIT ?",
            others.repeat(lookups.len().saturating_sub(1))
        );
        let bounds = [
            filter.since.map_or(i64::MIN, Timestamp::as_second),
            filter.before.map_or(i64::MAX, Timestamp::as_second),
            cutoff,
            i64::try_from(limit).unwrap_or(i64::MAX),
        ];
        self.keys(&sql, rusqlite::params_from_iter(lookups.into_iter().map(Lookup::hash).chain(bounds)))
    }
}
