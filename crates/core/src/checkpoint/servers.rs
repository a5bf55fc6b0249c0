//! Recognises a database server's data folder, which is of use only as a whole.

use std::path::{Path, PathBuf};

use alfred_base::{files, sys, text};
use anyhow::Result;
use foldhash::HashSet;

use super::snapshot::{Difference, Reader, Snapshot};

/// Of PostgreSQL, MySQL and MariaDB, MongoDB, Redis, RocksDB and Elasticsearch.
const MARKERS: [&str; 11] = [
    "PG_VERSION",
    "postmaster.pid",
    "ibdata1",
    "mysql.ibd",
    "aria_log_control",
    "WiredTiger",
    "mongod.lock",
    "appendonly.aof.manifest",
    "IDENTITY",
    "node.lock",
    "auto.cnf",
];

pub(super) fn is_data_folder(reader: &Reader<'_>, snapshot: &Snapshot, folder: &Path) -> Result<bool> {
    let listing = reader.children(reader.find(snapshot, folder)?)?;
    let has = |name: &str| listing.contains_key(name.as_bytes());
    Ok(MARKERS.iter().any(|marker| has(marker) && (*marker != "IDENTITY" || has("CURRENT"))))
}

/// The outermost data folders, in any of `snapshots`, that are or hold one of `paths`.
pub(super) fn data_folders<'p>(
    reader: &Reader<'_>,
    snapshots: &[&Snapshot],
    paths: impl Iterator<Item = &'p Path>,
) -> Result<Vec<PathBuf>> {
    let (mut seen, mut found) = (HashSet::default(), Vec::new());
    for folder in paths.flat_map(|path| path.ancestors().filter(|folder| folder.parent().is_some())) {
        if seen.insert(folder) {
            for snapshot in snapshots {
                found.extend(is_data_folder(reader, snapshot, folder)?.then(|| folder.to_owned()));
            }
        }
    }
    found.sort();
    found.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(found)
}

/// A hundred thousand files lie in far fewer folders.
pub(super) fn parents(files: &[Difference]) -> impl Iterator<Item = &Path> {
    files.chunk_by(|first, second| first.path.parent() == second.path.parent()).filter_map(|run| run[0].path.parent())
}

/// The running server that a file in the data `folder` names. It may be another user's, whose open files are hidden.
pub(super) fn by_pid_file(folder: &Path) -> Option<String> {
    let process = |file: &Path| text::decode(&std::fs::read(file).ok()?).split_whitespace().next()?.parse().ok();
    let is_lock =
        |file: &PathBuf| file.extension().is_some_and(|kind| kind == "pid" || kind == "lock") && file.is_file();
    let mut locks = files::names_in(folder).ok()?.into_iter().map(|name| folder.join(name)).filter(is_lock);
    let lock = locks.find(|file| process(file).is_some_and(sys::is_alive))?;
    Some(format!("the process that {} names", lock.file_name()?.display()))
}
