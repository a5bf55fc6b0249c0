//! Writes saved states to disk, never through a symlink, each file whole or not at all.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use rustix::fs::{AtFlags, Mode, OFlags, RawMode, chmodat, fchmod, mkdirat, openat, renameat, symlinkat, unlinkat};
use rustix::io::Errno;

use super::Left;
use super::moves::Move;
use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::snapshot::Difference;
use crate::checkpoint::store::Objects;
use crate::checkpoint::walk::RESTORE_TEMPORARY;
use crate::ignored::INSTALLED;

const OPEN_FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

pub(super) struct Writer<'a> {
    root: &'a Path,
    objects: &'a Objects,
    /// The folder of the last path, since its neighbours come next.
    last_folder: Option<(PathBuf, OwnedFd)>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(root: &'a Path, objects: &'a Objects) -> Self {
        Self { root, objects, last_folder: None }
    }

    /// `changes` are in order, so a folder comes before what lies in it. Returns those that failed.
    pub(super) fn apply(mut self, changes: &[Difference]) -> Vec<Left> {
        let is_folder = |entry: Option<Entry>| entry.is_some_and(Entry::is_folder);
        let mut failures: Vec<Left> = Vec::new();
        let mut note = |path: &Path, result: Result<()>| {
            if let Err(error) = result
                && failures.last().is_none_or(|last| !path.starts_with(&last.path))
            {
                failures.push(Left::conflict(path, format!("{error:#}")));
            }
        };
        // A folder has to be writable while it is worked in.
        for change in changes {
            if let Some(folder) = change.before.filter(|entry| entry.is_folder() && entry.mode & 0o700 != 0o700) {
                note(&change.path, self.set_folder_mode(&change.path, folder.mode | 0o700));
            }
        }
        for Difference { path, before, after } in changes.iter().rev() {
            if before.is_some() && (after.is_none() || is_folder(*before) != is_folder(*after)) {
                note(path, self.remove(path, *before));
            }
        }
        self.last_folder = None;
        for Difference { path, after, .. } in changes {
            note(path, after.map_or(Ok(()), |entry| self.write(path, entry)));
        }
        for Difference { path, after, .. } in changes.iter().rev() {
            if let Some(folder) = after.filter(|entry| entry.is_folder()) {
                note(path, self.set_folder_mode(path, folder.mode));
            }
        }
        failures.sort_by(|first, second| first.path.cmp(&second.path));
        failures.dedup_by(|later, earlier| later.path.starts_with(&earlier.path));
        failures
    }

    pub(super) fn move_back(&mut self, Move { now, origin }: &Move) -> Result<()> {
        let (source, old_name) = self.open_parent(now, false)?;
        let source = source.try_clone()?;
        let (target, new_name) = self.open_parent(origin, true)?;
        renameat(source, old_name, target, new_name).context("cannot move it back")
    }

    fn remove(&mut self, path: &Path, entry: Option<Entry>) -> Result<()> {
        let (folder, name) = self.open_parent(path, false)?;
        let is_file = entry.is_some_and(|entry| matches!(entry.kind, Kind::File | Kind::Link));
        match unlinkat(folder, name, if is_file { AtFlags::empty() } else { AtFlags::REMOVEDIR }) {
            // A folder stays for the sake of what somebody else has put there.
            Ok(()) | Err(Errno::NOENT | Errno::NOTEMPTY | Errno::EXIST) => Ok(()),
            Err(Errno::NOTDIR) if !is_file => Ok(()),
            Err(error) => Err(error).context("cannot remove it"),
        }
    }

    fn write(&mut self, path: &Path, entry: Entry) -> Result<()> {
        let objects = self.objects;
        let (folder, name) = self.open_parent(path, true)?;
        if entry.is_folder() {
            return match mkdirat(folder, name, mode(entry.mode | 0o700)) {
                Ok(()) | Err(Errno::EXIST) => Ok(()),
                Err(error) => Err(error).context("cannot make the folder"),
            };
        }
        let content = objects.read(entry.id)?;
        let _ = unlinkat(folder, RESTORE_TEMPORARY, AtFlags::empty());
        let write = || -> std::io::Result<()> {
            if entry.kind == Kind::Link {
                symlinkat(&content[..], folder, RESTORE_TEMPORARY)?;
            } else {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let mut file = File::from(openat(folder, RESTORE_TEMPORARY, flags, mode(0o600))?);
                file.write_all(&content)?;
                fchmod(&file, mode(entry.mode))?;
            }
            Ok(renameat(folder, RESTORE_TEMPORARY, folder, name)?)
        };
        let written = write();
        if written.is_err() {
            let _ = unlinkat(folder, RESTORE_TEMPORARY, AtFlags::empty());
        }
        written.context("cannot write it")
    }

    fn set_folder_mode(&mut self, path: &Path, permissions: u16) -> Result<()> {
        let (folder, name) = self.open_parent(path, false)?;
        match openat(folder, name, OPEN_FOLDER, Mode::empty()) {
            Ok(opened) => Ok(fchmod(opened, mode(permissions))?),
            // Only a real folder is refused for its mode: a symlink is refused for being one.
            Err(Errno::ACCESS) => Ok(chmodat(folder, name, mode(permissions), AtFlags::empty())?),
            Err(error) => Err(error).context("cannot open the folder"),
        }
    }

    /// Opens the folder that `path` lies in, one component at a time.
    fn open_parent<'p>(&mut self, path: &'p Path, creates: bool) -> Result<(&OwnedFd, &'p OsStr)> {
        let (parent, name) = path.parent().zip(path.file_name()).context("it has no name")?;
        let opened = match self.last_folder.take().filter(|(last, _)| last == parent) {
            Some(last) => last,
            None => {
                let start = if path.is_absolute() { Path::new("/") } else { self.root };
                std::fs::create_dir_all(start)?;
                let mut folder = OwnedFd::from(File::open(start)?);
                for part in parent.strip_prefix("/").unwrap_or(parent) {
                    let mut next = openat(&folder, part, OPEN_FOLDER, Mode::empty());
                    if creates && matches!(next, Err(Errno::NOENT)) {
                        next = mkdirat(&folder, part, mode(0o777))
                            .and_then(|()| openat(&folder, part, OPEN_FOLDER, Mode::empty()));
                    }
                    folder = next.map_err(|error| match error {
                        Errno::LOOP | Errno::NOTDIR => {
                            anyhow!("{} is no longer a folder", part.display())
                        }
                        _ => anyhow!("cannot open {}: {error}", part.display()),
                    })?;
                }
                (parent.to_owned(), folder)
            }
        };
        Ok((&self.last_folder.insert(opened).1, name))
    }
}

/// Removes the temporary file that a killed writer may have left anywhere beneath `root`.
pub(super) fn remove_leftovers(root: &Path) {
    let walk = walkdir::WalkDir::new(root).into_iter();
    let entries = walk.filter_entry(|entry| !INSTALLED.iter().any(|installed| entry.file_name() == *installed));
    for entry in entries.flatten().filter(|entry| entry.file_name() == RESTORE_TEMPORARY) {
        let _ = std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()));
    }
}

fn mode(permissions: u16) -> Mode {
    Mode::from_raw_mode(RawMode::from(permissions))
}
