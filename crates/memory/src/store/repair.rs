//! What happens to a damaged store: it is set aside, and what can still be read starts the next one.

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};
use std::time::Duration;

use alfred_base::files;
use alfred_base::sys::Positioned;
use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;
use rusqlite::Row;

use super::read::parse_memory;
use super::{Lifetime, Store};
use crate::memory::Memory;

const SET_ASIDE_PREFIX: &str = "damaged-";

/// Replaces the store at `path`, and returns where the old one now is. The caller holds the
/// writers' lock. A kill at any point leaves the old file in place, to be repaired again.
pub(crate) fn rebuild(path: &Path) -> Result<PathBuf> {
    let journal_of = |path: &Path| path.with_extension("db-journal");
    let fresh = path.with_file_name("rebuilding.db");
    for leftover in [journal_of(&fresh), fresh.clone()] {
        files::if_present(fs::remove_file(leftover))?;
    }
    let store = Store::write(&fresh, Duration::ZERO)?;
    let mended = path.with_file_name("mended.db");
    let mut found = salvage(path);
    let mut source = path;
    if found.is_empty() {
        mend_header(path, &fresh, &mended)?;
        (found, source) = (salvage(&mended), &mended);
    }
    let mut batch = store.batch()?;
    for (memory, lifetime) in found {
        if store.key_of(&memory.id)?.is_none() {
            batch.insert(&memory, lifetime)?;
        }
    }
    let forgotten = Store::connect(source, Duration::ZERO).and_then(|old| old.keys("SELECT turn FROM forgotten", []));
    files::if_present(fs::remove_file(&mended))?;
    for turn in forgotten.unwrap_or_default() {
        batch.execute("INSERT OR IGNORE INTO forgotten VALUES (?)", [turn.0])?;
    }
    batch.commit()?;
    drop(store);
    let aside = path.with_file_name(format!("{SET_ASIDE_PREFIX}{}.db", Timestamp::now().as_microsecond()));
    fs::hard_link(path, &aside).or_else(|_| fs::copy(path, &aside).map(drop))?;
    files::if_present(fs::rename(journal_of(path), journal_of(&aside)))?;
    fs::rename(fresh, path)?;
    Ok(aside)
}

/// Copies `damaged` to `copy` under the header of a `sound` store, as SQLite reads nothing without one.
fn mend_header(damaged: &Path, sound: &Path, copy: &Path) -> Result<()> {
    const HEADER: usize = 100;
    /// The count of pages and the list of free ones. With zeros, SQLite goes by the file's size.
    const PAGE_COUNTS: std::ops::Range<usize> = 28..40;
    let mut bytes = fs::read(damaged)?;
    if let (Some(header), Some(model)) = (bytes.get_mut(..HEADER), fs::read(sound)?.get(..HEADER)) {
        header.copy_from_slice(model);
        header[PAGE_COUNTS].fill(0);
    }
    Ok(files::replace_private_unsynced(copy, &bytes)?)
}

/// Reads rows from both ends, as far as the damage.
fn salvage(path: &Path) -> Vec<(Memory, Lifetime)> {
    let mut found = std::collections::BTreeMap::new();
    let mut keep = |row: &Row<'_>| -> Result<()> {
        let lifetime = if row.get(3)? { Lifetime::Expires } else { Lifetime::Permanent };
        found.insert(row.get::<_, i64>(2)?, (parse_memory(row)?, lifetime));
        Ok(())
    };
    for order in ["ASC", "DESC"] {
        // Each pass ends in the error that brought us here.
        let _ = Store::connect(path, Duration::ZERO).and_then(|store| {
            // This also lets SQLite read a file that is shorter than its header says.
            store.connection.execute_batch("PRAGMA writable_schema=ON")?;
            let sql = format!("SELECT record, used, key, expires FROM memories ORDER BY key {order}");
            let mut select = store.connection.prepare(&sql)?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let _ = keep(row);
            }
            Ok(())
        });
    }
    found.into_values().collect()
}

/// The damaged files that were set aside in `folder`.
pub(crate) fn set_aside(folder: &Path) -> Vec<PathBuf> {
    let mut paths = crate::folder::entries(folder);
    paths.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SET_ASIDE_PREFIX)));
    paths
}

/// Zeroes the texts of `memories` in the files that were set aside. Pages cut a text anywhere, so every
/// short run of it is looked for.
pub(crate) fn scrub(folder: &Path, memories: &[Memory]) -> Result<()> {
    const RUN: usize = 16;
    for path in set_aside(folder) {
        let quoted = memories.iter().map(|memory| serde_json::to_vec(&memory.text)).collect::<Result<Vec<_>, _>>()?;
        let texts = quoted.iter().map(|quoted| &quoted[1..quoted.len() - 1]);
        let runs: HashSet<&[u8]> = texts.flat_map(|text| text.windows(text.len().clamp(1, RUN))).collect();
        let (file, bytes) = (OpenOptions::new().write(true).open(&path)?, fs::read(&path)?);
        for width in runs.iter().map(|run| run.len()).collect::<HashSet<_>>() {
            for (at, _) in bytes.windows(width).enumerate().filter(|(_, run)| runs.contains(run)) {
                file.write_all_at(&[0; RUN][..width], at as u64)?;
            }
        }
    }
    Ok(())
}
