//! Library versions: those that a caller sets, kept for a day, and those in the project's lock files.

mod lock_file;

use std::path::{Path, PathBuf};
use std::time::Duration;

use alfred_base::{files, text};
use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

use crate::context::ExpiringStore;
use crate::project::Project;
use crate::rebuildable;

const LIFETIME: Duration = Duration::from_secs(24 * 3600);
const LARGEST_LOCK_FILE: u64 = 100_000_000;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Library {
    pub name: String,
    pub version: String,
    /// `cache`, or the lock file's path from the project's root.
    pub source: String,
}

/// Remembers a version, together with the state of the lock files.
pub fn set(project: &Project, name: &str, version: &str) -> Result<Library> {
    let (name, version) = (name.trim(), version.trim());
    ensure!(!name.is_empty() && !version.is_empty(), "a library needs a name and a version");
    let locks: Vec<u32> =
        lock_files(project, &project.root).iter().filter_map(|(path, _)| Some(checksum(&read(path).ok()?))).collect();
    store(project).set(&lock_file::normalized(name), json!({"version": version, "locks": locks}), LIFETIME)?;
    Ok(Library { name: name.to_owned(), version: version.to_owned(), source: "cache".to_owned() })
}

/// The version that was set, unless a lock file that has the library has changed since. Lock files
/// nearest to the folder `cwd` are asked first. No registry is.
pub fn get(project: &Project, cwd: &Path, name: &str) -> Result<Option<Library>> {
    let name = name.trim();
    ensure!(!name.is_empty(), "a library needs a name");
    let cached = store(project).get(&lock_file::normalized(name))?.unwrap_or_default();
    let library =
        |version: &str, source: String| Library { name: name.to_owned(), version: version.to_owned(), source };
    let mut failure = None;
    for (path, reader) in lock_files(project, cwd) {
        let locked = read(&path).and_then(|text| {
            let is_unchanged = cached["locks"].as_array().is_some_and(|locks| locks.contains(&checksum(&text).into()));
            if is_unchanged { Ok(None) } else { reader(&text, name) }
        });
        match locked.with_context(|| format!("cannot read {}", path.display())) {
            Ok(Some(version)) => {
                return Ok(Some(library(&version, project.relative(&path).display().to_string())));
            }
            Ok(None) => {}
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    match cached["version"].as_str() {
        Some(version) => Ok(Some(library(version, "cache".to_owned()))),
        None => failure.map_or(Ok(None), Err),
    }
}

fn store(project: &Project) -> ExpiringStore {
    ExpiringStore { folder: project.state.join("libraries") }
}

fn checksum(text: &str) -> u32 {
    crc32fast::hash(text.as_bytes())
}

fn read(path: &Path) -> Result<String> {
    ensure!(path.metadata()?.len() <= LARGEST_LOCK_FILE, "it is over {}", text::bytes(LARGEST_LOCK_FILE));
    Ok(files::read_text(path)?)
}

/// The lock files at the root and up to two folders down, where a monorepo keeps its parts.
fn lock_files(project: &Project, cwd: &Path) -> Vec<(PathBuf, lock_file::Reader)> {
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().as_encoded_bytes();
        entry.depth() == 0
            || !(name.starts_with(b".")
                || rebuildable::is_usual_name(name)
                || matches!(name, b"tests" | b"fixtures" | b"examples"))
    };
    let entries = walkdir::WalkDir::new(&project.root).max_depth(3).into_iter().filter_entry(is_own).flatten();
    let mut found: Vec<_> = entries
        .filter_map(|entry| {
            let order = lock_file::READERS.iter().position(|(name, _)| entry.file_name() == *name)?;
            let depth = entry.depth() as isize;
            let distance = if cwd.starts_with(entry.path().parent()?) { -depth } else { depth };
            entry.path().is_file().then(|| (distance, order, entry.into_path()))
        })
        .collect();
    found.sort();
    found.into_iter().map(|(_, order, path)| (path, lock_file::READERS[order].1)).collect()
}
