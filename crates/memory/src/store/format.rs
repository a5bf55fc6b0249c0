//! The store's format: which one a file has, and how an older one becomes today's.

use std::path::Path;

use anyhow::{Context, Result, bail};
use rusqlite::Connection;

use super::{Batch, Damaged, Store};

/// Takes a store from one format to the next.
type Upgrade = fn(&mut Batch<'_>) -> Result<()>;

/// The first takes format 1 to 2. One is added whenever the tables, the postings' bytes or the way
/// text becomes terms changes. That is the only way to raise the format, so none is left unreadable.
pub(super) const UPGRADES: &[Upgrade] = &[
    // Format 1 has the stems of Porter's first algorithm.
    |batch| batch.restem(),
    // Format 2 has no lookups, conclusions or marks of undone turns.
    |batch| {
        batch.store.connection.execute_batch(TABLES_OF_FORMAT_3)?;
        batch.derive_fields()
    },
];

/// SQLite parses this in every process that opens the file, so it is kept short.
const SCHEMA: &str = "
CREATE TABLE memories(key INTEGER PRIMARY KEY, id TEXT UNIQUE, time, used, expires, digest, prompt_id, record);
CREATE INDEX by_time ON memories(time);
CREATE TABLE postings(term, start, total, block, PRIMARY KEY(term, start)) WITHOUT ROWID;
CREATE TABLE sessions(number INTEGER PRIMARY KEY, name UNIQUE, positions, length);
CREATE TABLE session_sizes(page INTEGER PRIMARY KEY, sizes);
CREATE TABLE vectors(key INTEGER PRIMARY KEY, vector);
CREATE TABLE forgotten(turn INTEGER PRIMARY KEY);
CREATE TABLE totals(memories, length, sessions, swept, model);
INSERT INTO totals VALUES (0, 0, 0, 0, '');
";

const TABLES_OF_FORMAT_3: &str = "
CREATE TABLE lookups(key, hash, time, PRIMARY KEY(key, hash)) WITHOUT ROWID;
CREATE INDEX by_lookup ON lookups(hash, time);
CREATE TABLE undone(turn INTEGER PRIMARY KEY, wholly);
";

pub(super) fn create(connection: &Connection) -> Result<()> {
    let format = UPGRADES.len() + 1;
    Ok(connection
        .execute_batch(&format!("BEGIN; {SCHEMA} {TABLES_OF_FORMAT_3} PRAGMA user_version={format}; COMMIT"))?)
}

/// Brings an older store up to date, in one transaction.
pub(super) fn upgrade(store: &Store, path: &Path, all: &[Upgrade]) -> Result<()> {
    let mut batch = store.batch()?;
    // Another process may have done it during the wait for the transaction.
    for upgrade in pending(&store.connection, path, all)?.unwrap_or_default() {
        upgrade(&mut batch).with_context(|| format!("cannot upgrade {}", path.display()))?;
    }
    batch.execute(&format!("PRAGMA user_version={}", all.len() + 1), [])?;
    batch.commit()
}

/// The upgrades that the file has not had, or `None` if it is empty.
pub(super) fn pending<'a>(connection: &Connection, path: &Path, all: &'a [Upgrade]) -> Result<Option<&'a [Upgrade]>> {
    let number = |sql| connection.query_row(sql, [], |row| row.get::<_, i32>(0));
    match number("PRAGMA user_version")? {
        0 if number("SELECT count(*) FROM sqlite_schema")? == 0 => Ok(None),
        // Formats start at 1.
        ..=0 => Err(Damaged.into()),
        format => match all.get(format as usize - 1..) {
            Some(pending) => Ok(Some(pending)),
            None => bail!(
                "{} was written by a newer alfred-hooks (format {format}) and is left untouched; update alfred-hooks",
                path.display()
            ),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::is_damage;

    const DOUBLE: Upgrade = |batch| batch.execute("UPDATE notes SET size = size * 2", []);
    const ADD_ONE: Upgrade = |batch| batch.execute("UPDATE notes SET size = size + 1", []);

    /// What upgrading a store of `format` gives, and its format and its one number afterwards.
    fn open(format: i32, upgrades: &[Upgrade]) -> (Result<()>, [i32; 2]) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("memories.db");
        let connection = Connection::open(&path).unwrap();
        let setup = format!("CREATE TABLE notes(size); INSERT INTO notes VALUES (5); PRAGMA user_version={format}");
        connection.execute_batch(&setup).unwrap();
        let result = upgrade(&Store { connection }, &path, upgrades);
        let number = |sql| Connection::open(&path).unwrap().query_row(sql, [], |row| row.get(0)).unwrap();
        (result, ["PRAGMA user_version", "SELECT size FROM notes"].map(number))
    }

    #[test]
    fn an_older_store_gets_the_upgrades_that_it_lacks() {
        for (format, size) in [(1, 11), (2, 6), (3, 5)] {
            let (result, after) = open(format, &[DOUBLE, ADD_ONE]);
            result.unwrap();
            assert_eq!(after, [3, size]);
        }
    }

    #[test]
    fn a_failed_upgrade_leaves_the_old_store() {
        let (result, after) = open(1, &[DOUBLE, |_| bail!("the disk is full")]);
        assert!(!is_damage(&result.unwrap_err()));
        assert_eq!(after, [1, 5]);
    }

    #[test]
    fn only_a_format_that_no_version_writes_is_damage() {
        for (format, is_damaged) in [(-1, true), (0, true), (3, false)] {
            let (result, after) = open(format, &[DOUBLE]);
            assert_eq!((is_damage(&result.unwrap_err()), after), (is_damaged, [format, 5]));
        }
    }
}
