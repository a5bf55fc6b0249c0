//! Changes to the store.

use std::collections::BTreeMap;

use alfred_core::checkpoint::Undone;
use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Transaction, TransactionBehavior, params};

use super::postings::Analysis;
use super::read::{LENGTH_UNIT, SIZES_PER_PAGE, turn_hash};
use super::{Key, Posting, Store};
use crate::lookup::Lookup;
use crate::memory::Memory;

const SECONDS_BETWEEN_SWEEPS: i64 = 24 * 60 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lifetime {
    Expires,
    Permanent,
}

/// One transaction. Changes to the index are gathered, so that each term is written once.
pub(crate) struct Batch<'a> {
    pub(crate) store: &'a Store,
    transaction: Transaction<'a>,
    postings: foldhash::HashMap<i64, Vec<Posting>>,
    /// By how many terms each session grows.
    growth: BTreeMap<u32, i64>,
    added: i64,
}

impl Store {
    pub(crate) fn batch(&self) -> Result<Batch<'_>> {
        self.connection.execute_batch("PRAGMA secure_delete=ON")?;
        Ok(Batch {
            store: self,
            transaction: Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?,
            postings: foldhash::HashMap::default(),
            growth: BTreeMap::new(),
            added: 0,
        })
    }
}

impl Batch<'_> {
    /// Adds `memory` at the end of its session.
    pub(crate) fn insert(&mut self, memory: &Memory, lifetime: Lifetime) -> Result<()> {
        let key = self.next_key(&memory.session)?;
        self.insert_at(key, memory, lifetime)
    }

    pub(crate) fn replace(&mut self, key: Key, memory: &Memory, lifetime: Lifetime) -> Result<()> {
        self.remove(key)?;
        self.insert_at(key, memory, lifetime)
    }

    pub(crate) fn remove(&mut self, key: Key) -> Result<Memory> {
        let memory = self.store.memory(key)?;
        let analysis = Analysis::of(&memory, key);
        for term in analysis.postings.into_keys() {
            self.postings.entry(term).or_default().push(Posting { key, ..Posting::default() });
        }
        *self.growth.entry(key.session()).or_default() -= i64::from(analysis.length);
        self.added -= 1;
        self.execute("DELETE FROM memories WHERE key=?", [key.0])?;
        self.execute("DELETE FROM vectors WHERE key=?", [key.0])?;
        self.execute("DELETE FROM lookups WHERE key=?", [key.0])?;
        Ok(memory)
    }

    /// Keeps a turn from coming back with the next import of transcripts.
    pub(crate) fn mark_forgotten(&self, session: &str, prompt_id: &str) -> Result<()> {
        self.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", [turn_hash(session, prompt_id)])
    }

    /// The mark also holds for a turn that is stored later, as one that was interrupted is.
    pub(crate) fn set_undone(&self, session: &str, prompt_id: &str, undone: Undone) -> Result<()> {
        let turn = turn_hash(session, prompt_id);
        match undone {
            Undone::No => self.execute("DELETE FROM undone WHERE turn=?", [turn])?,
            _ => self.execute("REPLACE INTO undone VALUES (?, ?)", params![turn, undone == Undone::Wholly])?,
        }
        let Some(key) = self.store.last_turn(session, Some(prompt_id))? else { return Ok(()) };
        let mut memory = self.store.memory(key)?;
        memory.turn.iter_mut().for_each(|turn| turn.undone = undone);
        self.amend(key, &memory)
    }

    /// Changes fields of a memory that are not searched, and so leaves its postings and vector alone.
    pub(crate) fn amend(&self, key: Key, memory: &Memory) -> Result<()> {
        self.execute("UPDATE memories SET record=? WHERE key=?", params![self.record(memory)?, key.0])?;
        self.execute("DELETE FROM lookups WHERE key=?", [key.0])?;
        self.insert_lookups(key, memory)
    }

    pub(crate) fn mark_used(&self, id: &str, time: Timestamp) -> Result<()> {
        let sql = "UPDATE memories SET used=max(coalesce(used, time), ?) WHERE id=?";
        self.execute(sql, params![time.as_second(), id])
    }

    /// Once a day, deletes what had already expired at the sweep before, so that one reading of a
    /// wrong clock deletes nothing. Returns whether a sweep was due.
    pub(crate) fn sweep(&mut self, now: i64, lifetime_seconds: i64) -> Result<bool> {
        let previous: i64 = self.transaction.query_row("SELECT swept FROM totals", [], |row| row.get(0))?;
        if now.abs_diff(previous) < SECONDS_BETWEEN_SWEEPS.unsigned_abs() {
            return Ok(false);
        }
        let cutoff = now.min(previous).saturating_sub(lifetime_seconds);
        let sql = "SELECT key FROM memories WHERE time<=?1 AND expires AND coalesce(used, time)<=?1";
        for key in self.store.keys(sql, [cutoff])? {
            self.remove(key)?;
        }
        self.execute("UPDATE totals SET swept=?", [now])?;
        Ok(true)
    }

    /// Indexes every memory again after a change of stems, which leaves the lengths of texts as they are.
    pub(super) fn restem(&mut self) -> Result<()> {
        self.execute("DELETE FROM postings", [])?;
        for key in self.store.all(i64::MIN)? {
            let postings = Analysis::of(&self.store.memory(key)?, key).postings;
            postings.into_iter().for_each(|(term, posting)| self.postings.entry(term).or_default().push(posting));
        }
        Ok(())
    }

    /// Gives every memory its lookups, and every turn its conclusion.
    pub(super) fn derive_fields(&self) -> Result<()> {
        for key in self.store.all(i64::MIN)? {
            let mut memory = self.store.memory(key)?;
            memory.derive_conclusion();
            self.amend(key, &memory)?;
        }
        Ok(())
    }

    pub(crate) fn commit(mut self) -> Result<()> {
        let mut postings: Vec<_> = self.postings.drain().collect();
        postings.sort_unstable_by_key(|&(term, _)| term);
        for (term, mut changes) in postings {
            self.store.update_postings(term, &mut changes)?;
        }
        if !self.growth.is_empty() {
            self.write_sizes()?;
        }
        Ok(self.transaction.commit()?)
    }

    fn insert_at(&mut self, key: Key, memory: &Memory, lifetime: Lifetime) -> Result<()> {
        let analysis = Analysis::of(memory, key);
        self.insert_lookups(key, memory)?;
        self.execute(
            // A store that was upgraded has one more column, which nothing reads.
            "INSERT INTO memories(key, id, time, used, expires, digest, prompt_id, record)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                key.0,
                memory.id,
                memory.time.as_second(),
                memory.last_used.map(Timestamp::as_second),
                lifetime == Lifetime::Expires,
                memory.digest(),
                memory.turn.as_ref().map(|turn| &turn.prompt_id),
                self.record(memory)?,
            ],
        )?;
        for (term, posting) in analysis.postings {
            self.postings.entry(term).or_default().push(posting);
        }
        *self.growth.entry(key.session()).or_default() += i64::from(analysis.length);
        self.added += 1;
        Ok(())
    }

    fn record(&self, memory: &Memory) -> Result<String> {
        let mut record = Memory { last_used: None, ..memory.clone() };
        if let Some(turn) = &mut record.turn {
            record.text.clear();
            let mut select = self.transaction.prepare_cached("SELECT wholly FROM undone WHERE turn=?")?;
            let wholly =
                select.query_row([turn_hash(&memory.session, &turn.prompt_id)], |row| row.get(0)).optional()?;
            turn.undone = wholly.map_or(turn.undone, |wholly| if wholly { Undone::Wholly } else { Undone::Partly });
        }
        Ok(serde_json::to_string(&record)?)
    }

    fn insert_lookups(&self, key: Key, memory: &Memory) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO lookups VALUES (?, ?, ?)";
        Lookup::of(memory).into_iter().try_for_each(|hash| self.execute(sql, [key.0, hash, memory.time.as_second()]))
    }

    fn next_key(&self, session: &str) -> Result<Key> {
        let sql = "INSERT INTO sessions(name, positions, length) VALUES (nullif(?, ''), 1, 0)
            ON CONFLICT DO UPDATE SET positions=positions + 1 RETURNING number, positions";
        let (number, positions): (u32, u16) =
            self.transaction.prepare_cached(sql)?.query_row([session], |row| Ok((row.get(0)?, row.get(1)?)))?;
        if positions == u16::MAX {
            // The session goes on under a new number.
            self.execute("UPDATE sessions SET name=NULL WHERE number=?", [number])?;
        }
        Ok(Key::new(number, positions - 1))
    }

    fn write_sizes(&self) -> Result<()> {
        let mut grow = self
            .transaction
            .prepare("UPDATE sessions SET length=length + ? WHERE number=? RETURNING positions, length")?;
        let mut read = self.transaction.prepare("SELECT sizes FROM session_sizes WHERE page=?")?;
        let mut pages = BTreeMap::<u32, Vec<u8>>::new();
        let mut new_sessions = 0_i64;
        for (&session, &growth) in &self.growth {
            let (positions, length): (u16, i64) =
                grow.query_row(params![growth, session], |row| Ok((row.get(0)?, row.get(1)?)))?;
            new_sessions += i64::from(length > 0) - i64::from(length - growth > 0);
            let page = session / SIZES_PER_PAGE as u32;
            let mut sizes = match pages.remove(&page) {
                Some(sizes) => sizes,
                None => read.query_row([page], |row| row.get(0)).optional()?.unwrap_or_default(),
            };
            sizes.resize(SIZES_PER_PAGE * 4, 0);
            let units = u16::try_from(length / i64::from(LENGTH_UNIT)).unwrap_or(u16::MAX);
            let size = [positions.to_le_bytes(), units.to_le_bytes()];
            sizes[session as usize % SIZES_PER_PAGE * 4..][..4].copy_from_slice(size.as_flattened());
            pages.insert(page, sizes);
        }
        for (page, sizes) in pages {
            self.execute("INSERT OR REPLACE INTO session_sizes VALUES (?, ?)", params![page, sizes])?;
        }
        let sql = "UPDATE totals SET memories=memories + ?, length=length + ?, sessions=sessions + ?";
        self.execute(sql, [self.added, self.growth.values().sum(), new_sessions])
    }

    pub(super) fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<()> {
        self.transaction.prepare_cached(sql)?.execute(parameters)?;
        Ok(())
    }
}
