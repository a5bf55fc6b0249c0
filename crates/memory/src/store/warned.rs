//! The hashes of all names that a memory warns about, in a file beside the store. With it, the edit of any
//! other file does not open the store.

use std::fs;
use std::path::{Path, PathBuf};

use alfred_base::files;
use anyhow::Result;

use super::Store;
use crate::lookup::{Lookup, WARNINGS};

impl Store {
    /// Brings the file up to date with the store at `path`. The caller holds the writers' lock.
    pub(crate) fn list_warned(&self, path: &Path) -> Result<()> {
        let mut select = self.connection.prepare("SELECT DISTINCT hash FROM lookups WHERE hash>=? AND hash<?")?;
        let hashes = select.query_map([WARNINGS.start, WARNINGS.end], |row| row.get(0).map(i64::to_le_bytes))?;
        let list = hashes.collect::<Result<Vec<_>, _>>()?.concat();
        if list.is_empty() {
            files::if_present(fs::remove_file(file_of(path)))?;
        } else if fs::read(file_of(path)).unwrap_or_default() != list {
            files::replace_private_unsynced(&file_of(path), &list)?;
        }
        Ok(())
    }
}

/// Those of `names` that the store at `path` has a warning for.
pub(crate) fn among(path: &Path, mut names: Vec<String>) -> Vec<String> {
    let list = fs::read(file_of(path)).unwrap_or_default();
    names.retain(|name| list.as_chunks().0.contains(&Lookup::Warning(name).hash().to_le_bytes()));
    names
}

fn file_of(store: &Path) -> PathBuf {
    store.with_file_name("warned")
}
