//! The SQLite file of one workspace.
//!
//! It uses a rollback journal rather than WAL: the prompt hook only reads, and so opens one file and
//! creates none, and nothing that was forgotten lingers in a log. Every transaction zeroes what it
//! frees, copies of rows that it moves included, so deleting a memory leaves nothing of it in the file.

mod filter;
mod format;
mod postings;
mod read;
pub(crate) mod repair;
#[cfg(test)]
mod tests;
mod vectors;
pub(crate) mod warned;
mod write;

use std::fmt;
use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use alfred_base::files;
use anyhow::{Context, Result, ensure};
pub use filter::Filter;
use format::UPGRADES;
pub(crate) use postings::Posting;
pub(crate) use read::{Header, SessionSizes, Totals};
use rusqlite::{Connection, ErrorCode, OpenFlags};
pub(crate) use write::{Batch, Lifetime};

pub(crate) struct Store {
    connection: Connection,
}

/// A memory's session and its place there. Neighbouring turns have neighbouring keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key(pub(crate) i64);

impl Key {
    pub(crate) fn new(session: u32, position: u16) -> Self {
        Self(i64::from(session) << 16 | i64::from(position))
    }

    pub(crate) fn session(self) -> u32 {
        (self.0 >> 16) as u32
    }

    pub(crate) fn position(self) -> u16 {
        self.0 as u16
    }
}

/// The file holds something that no version wrote.
#[derive(Debug)]
pub(crate) struct Damaged;

impl fmt::Display for Damaged {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the memory store is damaged")
    }
}

impl std::error::Error for Damaged {}

/// The file has an older format, and the caller has no time to upgrade it.
#[derive(Debug)]
pub(crate) struct Outdated;

impl fmt::Display for Outdated {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the memory store awaits an upgrade")
    }
}

/// Whether `error` means that the store needs `Memories::repair`, which also upgrades it.
pub fn is_damage(error: &anyhow::Error) -> bool {
    use rusqlite::Error::{IntegralValueOutOfRange, InvalidColumnType, QueryReturnedNoRows, Utf8Error};
    let is_garbled = |error: &rusqlite::Error| {
        matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
            || matches!(error, InvalidColumnType(..) | IntegralValueOutOfRange(..) | QueryReturnedNoRows | Utf8Error(..))
            // A garbled schema or header has no code of its own.
            || ["no such table", "no such column", "unsupported file format"].iter().any(|cause| error.to_string().contains(cause))
    };
    error.is::<Damaged>() || error.is::<Outdated>() || error.downcast_ref().is_some_and(is_garbled)
}

/// Whether `error` means that another process holds the store.
pub fn is_busy(error: &anyhow::Error) -> bool {
    error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) == Some(ErrorCode::DatabaseBusy)
        || error.downcast_ref().map(std::io::Error::kind) == Some(std::io::ErrorKind::TimedOut)
}

impl Store {
    /// Opens the store for reading one consistent state of it. `None` if there is none yet.
    pub(crate) fn read(path: &Path, timeout: Duration) -> Result<Option<Self>> {
        match Self::read_without_upgrade(path, timeout) {
            Err(error) if error.is::<Outdated>() => {
                format::upgrade(&Self::connect(path, timeout)?, path, UPGRADES)?;
                Self::read_without_upgrade(path, timeout)
            }
            opened => opened,
        }
    }

    /// As [`Self::read`], for a hook: an upgrade takes time in proportion to the store's size.
    pub(crate) fn read_without_upgrade(path: &Path, timeout: Duration) -> Result<Option<Self>> {
        if files::if_present(path.metadata())?.is_none() {
            return Ok(None);
        }
        let store = Self::connect(path, timeout)?;
        store.connection.execute_batch("BEGIN")?;
        let pending = format::pending(&store.connection, path, UPGRADES)?;
        ensure!(pending.is_none_or(<[_]>::is_empty), Outdated);
        Ok(pending.map(|_| store))
    }

    /// Opens the store for writing, and creates it if need be. The caller holds the writers' lock.
    pub(crate) fn write(path: &Path, timeout: Duration) -> Result<Self> {
        // Closing a file drops the process's locks on it, so an existing one is left to SQLite.
        if !path.exists() {
            files::open_private(path, OpenOptions::new().append(true))
                .with_context(|| format!("cannot create {}", path.display()))?;
        }
        let store = Self::connect(path, timeout)?;
        match format::pending(&store.connection, path, UPGRADES)? {
            None => format::create(&store.connection)?,
            Some([]) => {}
            Some(_) => format::upgrade(&store, path, UPGRADES)?,
        }
        // With a cache that holds a whole batch, readers are kept out only while it commits.
        store.connection.execute_batch("PRAGMA cache_size=-65536")?;
        Ok(store)
    }

    fn connect(path: &Path, timeout: Duration) -> Result<Self> {
        // Even a reader may have to roll back what a killed writer left.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(timeout)?;
        Ok(Self { connection })
    }

    /// Reads every page, and fails if one is damaged.
    pub(crate) fn verify(&self) -> Result<()> {
        let verdict: String = self.connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        if verdict != "ok" {
            return Err(Damaged.into());
        }
        // SQLite checks its own structure, and not what we put in it.
        self.totals()?;
        self.session_sizes()?;
        for key in self.all(i64::MIN)? {
            self.header(key)?;
            self.memory(key)?;
        }
        self.verify_postings()
    }

    /// Rewrites the file once most of it is free, when that costs no more than freeing it did.
    pub(crate) fn shrink(&self) -> Result<()> {
        let pages = |sql| self.connection.query_row(sql, [], |row| row.get::<_, i64>(0));
        if 2 * pages("PRAGMA freelist_count")? > pages("PRAGMA page_count")? {
            self.connection.execute_batch("PRAGMA cache_size=-2000; VACUUM")?;
        }
        Ok(())
    }
}
