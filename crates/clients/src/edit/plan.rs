//! The files that a command is about to change.
//!
//! Everything is worked out before anything is written, so a refusal leaves no trace and a dry run
//! is the same code. Each write is atomic, and their order keeps every state in between working.

use std::path::{Path, PathBuf};
use std::{fs, io};

use alfred_base::{files, sys};
use anyhow::{Context, Result, ensure};
use serde::Serialize;

/// Far above any settings file; the client's own `.claude.json` can reach tens of megabytes.
const SIZE_LIMIT: u64 = 256 << 20;

/// Bits of a mode, as git has them, for what is no file. A link's bytes are its target.
pub const LINK: u32 = 0o120_000;
pub const FOLDER: u32 = 0o040_000;

#[derive(Clone, Debug, Serialize)]
pub struct FileChange {
    pub action: Action,
    #[serde(serialize_with = "serialize_lossily")]
    pub path: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Write,
    Remove,
}

#[derive(Default)]
pub struct Plan {
    operations: Vec<(PathBuf, FileOperation)>,
}

enum FileOperation {
    /// Writes a file that someone else may write too, if it still holds `old`.
    Edit { old: Option<Vec<u8>>, new: Option<Vec<u8>>, mode: u32 },
    /// Makes a file, link or folder, in place of whatever is there.
    Create { bytes: Vec<u8>, mode: u32 },
    /// Removes a file, link or folder.
    Clear,
    /// Removes a folder if it is empty.
    Tidy,
}

/// Another program wrote a file between our reading and our writing it.
#[derive(Debug)]
pub struct ChangedMeanwhile;

impl std::fmt::Display for ChangedMeanwhile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("another program is changing it; run the command again")
    }
}

/// A file's bytes, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let Some(metadata) = files::if_present(path.metadata()).with_context(cannot_read)? else {
        return Ok(None);
    };
    ensure!(
        metadata.is_file() && metadata.len() <= SIZE_LIMIT,
        "{}: expected a file of at most 256 MB",
        path.display()
    );
    files::if_present(fs::read(path)).with_context(cannot_read)
}

impl Plan {
    /// Changes a file from `old` to `new`, through a symlink and keeping its mode. `None` is no file.
    pub fn edit(&mut self, path: &Path, old: Option<Vec<u8>>, new: Option<Vec<u8>>, mode: u32) {
        if old != new {
            self.operations.push((path.to_owned(), FileOperation::Edit { old, new, mode }));
        }
    }

    pub fn create(&mut self, path: &Path, bytes: Vec<u8>, mode: u32) {
        self.operations.push((path.to_owned(), FileOperation::Create { bytes, mode }));
    }

    pub fn clear(&mut self, path: &Path) {
        self.operations.push((path.to_owned(), FileOperation::Clear));
    }

    pub(crate) fn tidy(&mut self, folder: &Path) {
        self.operations.push((folder.to_owned(), FileOperation::Tidy));
    }

    /// What a file holds once the edits so far are made.
    pub fn result(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.operations.iter().rfind(|(planned, _)| planned == path) {
            Some((_, FileOperation::Edit { new, .. })) => Ok(new.clone()),
            _ => read(path),
        }
    }

    /// Adds `later`'s operations after this plan's.
    pub fn then(&mut self, later: Self) {
        self.operations.extend(later.operations);
    }

    pub fn changes(&self) -> Vec<FileChange> {
        let change = |(path, operation): &(PathBuf, FileOperation)| {
            let removes = matches!(operation, FileOperation::Clear | FileOperation::Edit { new: None, .. });
            FileChange { action: if removes { Action::Remove } else { Action::Write }, path: path.clone() }
        };
        self.operations.iter().filter(|(_, operation)| !matches!(operation, FileOperation::Tidy)).map(change).collect()
    }

    pub fn apply(self) -> Result<()> {
        for (path, operation) in self.operations {
            operation.apply(&path).with_context(|| format!("cannot change {}", path.display()))?;
        }
        Ok(())
    }
}

impl FileOperation {
    fn apply(self, path: &Path) -> Result<()> {
        match self {
            Self::Edit { old, new, mode } => {
                ensure!(read(path)? == old, ChangedMeanwhile);
                match new {
                    Some(bytes) => write(path, &bytes, mode)?,
                    None => clear(&files::resolve(path))?,
                }
            }
            Self::Create { bytes, mode } => {
                let (kind, mode) = (mode & (LINK | FOLDER), mode & 0o7777);
                if kind != 0 || !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
                    remove(path)?;
                }
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                match kind {
                    LINK => return Ok(sys::symlink(sys::path(&bytes), path)?),
                    FOLDER => fs::create_dir(path)?,
                    _ => write(path, &bytes, mode)?,
                }
                fs::set_permissions(path, sys::permissions(mode))?;
            }
            Self::Clear => clear(path)?,
            Self::Tidy => drop(fs::remove_dir(path)),
        }
        Ok(())
    }
}

fn write(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    // A run that was killed in this very write left its temporary file beside the target.
    let target = files::resolve(path);
    for sibling in target.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten() {
        if is_temporary(&sibling.path()) {
            files::if_present(fs::remove_file(sibling.path()))?;
        }
    }
    files::replace(path, bytes, mode)
}

pub fn is_temporary(path: &Path) -> bool {
    path.file_name().is_some_and(|name| sys::bytes(name).starts_with(b".alfred-tmp-"))
}

fn remove(path: &Path) -> io::Result<()> {
    match files::if_present(path.symlink_metadata())? {
        Some(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}

/// Removes `path`, and the folders of a `.claude` that this leaves empty.
fn clear(path: &Path) -> io::Result<()> {
    remove(path)?;
    let folders: Vec<&Path> = path.ancestors().skip(1).collect();
    let claude = folders.iter().position(|folder| folder.ends_with(".claude"));
    let _ = folders.iter().take(claude.map_or(0, |position| position + 1)).try_for_each(fs::remove_dir);
    Ok(())
}

fn serialize_lossily<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
