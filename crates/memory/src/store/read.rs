//! Questions to the store.

use std::ops::Range;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};

use super::{Damaged, Key, Store};
use crate::hash::{ID_LENGTH, stable_hash};
use crate::lookup::Lookup;
use crate::memory::Memory;

/// How many sessions' sizes one row holds.
pub(super) const SIZES_PER_PAGE: usize = 1000;
/// A session's length is stored in units of this many terms.
pub(super) const LENGTH_UNIT: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Totals {
    pub(crate) memories: u32,
    /// The number of terms in all memories.
    pub(crate) length: i64,
    pub(crate) sessions: u32,
}

/// What is known of a memory without reading its text. Times are in seconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header {
    pub(crate) time: i64,
    /// When it was made or last used, if it can expire.
    pub(crate) idle_since: Option<i64>,
    pub(crate) digest: i64,
}

/// Four bytes for each session, so that ranking reads no row for each match.
pub(crate) struct SessionSizes(Vec<u8>);

impl SessionSizes {
    pub(crate) fn count(&self) -> usize {
        self.0.len() / 4
    }

    /// How many positions the session has, and how many terms.
    pub(crate) fn get(&self, session: u32) -> (usize, u32) {
        let [a, b, c, d] = self.0.as_chunks().0.get(session as usize).copied().unwrap_or_default();
        (u16::from_le_bytes([a, b]).into(), u32::from(u16::from_le_bytes([c, d])) * LENGTH_UNIT)
    }
}

impl Store {
    pub(crate) fn totals(&self) -> Result<Totals> {
        Ok(self.connection.query_row("SELECT memories, length, sessions FROM totals", [], |row| {
            Ok(Totals { memories: row.get(0)?, length: row.get(1)?, sessions: row.get(2)? })
        })?)
    }

    pub(crate) fn session_sizes(&self) -> Result<SessionSizes> {
        let mut select = self.connection.prepare("SELECT sizes FROM session_sizes ORDER BY page")?;
        let (mut rows, mut sizes) = (select.query([])?, Vec::new());
        while let Some(row) = rows.next()? {
            sizes.extend_from_slice(row.get_ref(0)?.as_blob().map_err(|_| Damaged)?);
        }
        Ok(SessionSizes(sizes))
    }

    pub(crate) fn header(&self, key: Key) -> Result<Option<Header>> {
        let sql = "SELECT time, iif(expires, coalesce(used, time), NULL), digest FROM memories WHERE key=?";
        let header = |row: &Row<'_>| Ok(Header { time: row.get(0)?, idle_since: row.get(1)?, digest: row.get(2)? });
        Ok(self.connection.prepare_cached(sql)?.query_row([key.0], header).optional()?)
    }

    pub(crate) fn memory(&self, key: Key) -> Result<Memory> {
        let mut select = self.connection.prepare_cached("SELECT record, used FROM memories WHERE key=?")?;
        let mut rows = select.query([key.0])?;
        parse_memory(rows.next()?.ok_or(Damaged)?)
    }

    pub(crate) fn key_of(&self, id: &str) -> Result<Option<Key>> {
        Ok(self.keys("SELECT key FROM memories WHERE id=?", [id])?.pop())
    }

    /// A few of the ids that we made and that start with the digits `prefix`.
    pub(crate) fn ids_from(&self, prefix: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM memories WHERE id>?1 AND id<?1 || 'g' AND length(id)=?2 LIMIT 5";
        let mut select = self.connection.prepare_cached(sql)?;
        let ids = select.query_map(params![prefix, ID_LENGTH as i64], |row| row.get(0))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    pub(crate) fn session_number(&self, name: &str) -> Result<Option<u32>> {
        let mut select = self.connection.prepare_cached("SELECT number FROM sessions WHERE name=?")?;
        Ok(select.query_row([name], |row| row.get(0)).optional()?)
    }

    /// The last memory of `session`, or its last with this prompt id.
    pub(crate) fn last_turn(&self, session: &str, prompt_id: Option<&str>) -> Result<Option<Key>> {
        let Some(number) = self.session_number(session)? else {
            return Ok(None);
        };
        let sql = "SELECT key FROM memories WHERE key BETWEEN ?1 AND ?1 + 65535 AND (?2 IS NULL OR prompt_id=?2)
            ORDER BY key DESC LIMIT 1";
        Ok(self.keys(sql, params![Key::new(number, 0).0, prompt_id])?.pop())
    }

    /// `last` and the memories before it in its session, latest first, at most `limit` in all.
    pub(crate) fn ending_with(&self, last: Key, limit: u16) -> Result<Vec<Key>> {
        let sql = "SELECT key FROM memories WHERE key BETWEEN ? AND ? ORDER BY key DESC LIMIT ?";
        self.keys(sql, [Key::new(last.session(), 0).0, last.0, limit.into()])
    }

    pub(crate) fn was_forgotten(&self, session: &str, prompt_id: &str) -> Result<bool> {
        let mut select = self.connection.prepare_cached("SELECT 1 FROM forgotten WHERE turn=?")?;
        Ok(select.exists([turn_hash(session, prompt_id)])?)
    }

    /// At most `limit` memories from these seconds.
    pub(crate) fn keys_between(&self, seconds: Range<i64>, limit: i64) -> Result<Vec<Key>> {
        self.keys("SELECT key FROM memories WHERE time>=? AND time<? LIMIT ?", [seconds.start, seconds.end, limit])
    }

    /// The latest `limit` memories that have `lookup` and have not been idle since `cutoff`, latest
    /// first. It costs what it finds. `Lookup::Kind(Kind::Turn)` gives the latest turns.
    pub(crate) fn look_up(&self, lookup: Lookup<'_>, cutoff: i64, limit: usize) -> Result<Vec<Key>> {
        let sql = "SELECT key FROM lookups CROSS JOIN memories USING(key)
            WHERE hash=? AND (NOT expires OR coalesce(used, memories.time)>?)
            ORDER BY lookups.time DESC, lookups.key DESC LIMIT ?";
        self.keys(sql, [lookup.hash(), cutoff, i64::try_from(limit).unwrap_or(i64::MAX)])
    }

    /// Every memory that has not been idle since `cutoff`, a session at a time.
    pub(crate) fn all(&self, cutoff: i64) -> Result<Vec<Key>> {
        self.keys("SELECT key FROM memories WHERE NOT expires OR coalesce(used, time)>? ORDER BY key", [cutoff])
    }

    pub(super) fn keys(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<Vec<Key>> {
        let mut select = self.connection.prepare_cached(sql)?;
        let keys = select.query_map(parameters, |row| row.get(0).map(Key))?;
        Ok(keys.collect::<Result<_, _>>()?)
    }
}

pub(super) fn turn_hash(session: &str, prompt_id: &str) -> i64 {
    stable_hash(&[session.as_bytes(), prompt_id.as_bytes()])
}

/// Reads the columns `record` and `used`.
pub(super) fn parse_memory(row: &Row<'_>) -> Result<Memory> {
    let record = row.get_ref(0)?.as_bytes().map_err(|_| Damaged)?;
    let mut memory: Memory = serde_json::from_slice(record).map_err(|_| Damaged)?;
    memory.last_used = row.get::<_, Option<i64>>(1)?.and_then(|used| Timestamp::from_second(used).ok());
    Ok(memory.completed())
}
