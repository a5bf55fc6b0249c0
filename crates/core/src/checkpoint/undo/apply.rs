//! Writes saved states to disk, never through a symlink, each file whole or not at all.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, RawMode, chmodat, fchmod, linkat, mkdirat, openat, renameat, statat,
    symlinkat, unlinkat,
};
use rustix::io::Errno;

use super::Left;
use super::moves::Move;
use crate::checkpoint::database;
use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::snapshot::Difference;
use crate::checkpoint::store::{Objects, scratch_folder};
use crate::checkpoint::walk::RESTORE_TEMPORARY;
use crate::{files, rebuildable};

const OPEN_FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

pub(super) struct Writer<'a> {
    root: &'a Path,
    objects: &'a Objects,
    /// When the present state was saved. What has been written since is in no checkpoint.
    saved_at: SystemTime,
    /// The folder of the last path, since its neighbours come next.
    last_folder: Option<(PathBuf, OwnedFd)>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(root: &'a Path, objects: &'a Objects, saved_at: SystemTime) -> Self {
        Self { root, objects, saved_at, last_folder: None }
    }

    /// `changes` are in order, so a folder comes before what lies in it. Returns those that failed.
    pub(super) fn apply(mut self, changes: &[Difference], through_sqlite: &BTreeSet<PathBuf>) -> Vec<Left> {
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
        for Difference { path, before, after } in changes {
            let replaces = before.is_some_and(|entry| !entry.is_folder());
            let write = |entry| match through_sqlite.contains(path) {
                true => self.write_rows(path, entry),
                false => self.write(path, entry, replaces),
            };
            note(path, after.map_or(Ok(()), write));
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
        let saved_at = self.saved_at;
        let (target, new_name) = self.open_parent(origin, true)?;
        check_saved(target, new_name, false, saved_at)?;
        renameat(source, old_name, target, new_name).context("cannot move it back")
    }

    fn remove(&mut self, path: &Path, entry: Option<Entry>) -> Result<()> {
        let (absolute, saved_at) = (self.root.join(path), self.saved_at);
        let (folder, name) = self.open_parent(path, false)?;
        let is_file = entry.is_some_and(|entry| matches!(entry.kind, Kind::File | Kind::Link));
        if is_file {
            check_saved(folder, name, true, saved_at)?;
            remove_companions(&absolute)?;
        }
        match unlinkat(folder, name, if is_file { AtFlags::empty() } else { AtFlags::REMOVEDIR }) {
            // A folder stays for the sake of what somebody else has put there.
            Ok(()) | Err(Errno::NOENT | Errno::NOTEMPTY | Errno::EXIST) => Ok(()),
            Err(Errno::NOTDIR) if !is_file => Ok(()),
            Err(error) => Err(error).context("cannot remove it"),
        }
    }

    fn write(&mut self, path: &Path, entry: Entry, replaces: bool) -> Result<()> {
        let (objects, absolute, saved_at) = (self.objects, self.root.join(path), self.saved_at);
        let (folder, name) = self.open_parent(path, true)?;
        if entry.is_folder() {
            return match mkdirat(folder, name, mode(entry.mode | 0o700)) {
                Ok(()) | Err(Errno::EXIST) => Ok(()),
                Err(error) => Err(error).context("cannot make the folder"),
            };
        }
        let _ = unlinkat(folder, RESTORE_TEMPORARY, AtFlags::empty());
        let write = || -> Result<()> {
            write_temporary(objects, folder, entry)?;
            check_saved(folder, name, replaces, saved_at)?;
            remove_companions(&absolute)?;
            Ok(renameat(folder, RESTORE_TEMPORARY, folder, name)?)
        };
        let written = write();
        if written.is_err() {
            let _ = unlinkat(folder, RESTORE_TEMPORARY, AtFlags::empty());
        }
        written.context("cannot write it")
    }

    fn write_rows(&mut self, path: &Path, entry: Entry) -> Result<()> {
        let scratch = scratch_folder(&self.objects.folder)?;
        let image = scratch.path().join("image");
        io::copy(&mut self.objects.stream(entry.id)?, &mut File::create(&image)?)?;
        database::restore(&image, &self.root.join(path))?;
        let (folder, name) = self.open_parent(path, false)?;
        if statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode & 0o7777 != RawMode::from(entry.mode) {
            chmodat(folder, name, mode(entry.mode), AtFlags::empty())?;
        }
        Ok(())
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

fn write_temporary(objects: &Objects, folder: &OwnedFd, entry: Entry) -> Result<()> {
    if entry.kind == Kind::Link {
        return Ok(symlinkat(&objects.read(entry.id)?[..], folder, RESTORE_TEMPORARY)?);
    }
    let pinned = entry.pin().map(|pin| (pin, objects.pins.path(pin)));
    // The very file comes back if it is nowhere else, which takes neither time nor room.
    if let Some((pin, pinned)) = &pinned
        && !pin.is_clone()
        && pinned.metadata()?.nlink() == 1
        && linkat(CWD, pinned, folder, RESTORE_TEMPORARY, AtFlags::empty()).is_ok()
    {
        return Ok(chmodat(folder, RESTORE_TEMPORARY, mode(entry.mode), AtFlags::empty())?);
    }
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let mut file = File::from(openat(folder, RESTORE_TEMPORARY, flags, mode(0o600))?);
    match pinned {
        // Between two files the system clones where it can.
        Some((_, pinned)) => io::copy(&mut File::open(pinned)?, &mut file)?,
        None => io::copy(&mut objects.stream(entry.id)?, &mut file)?,
    };
    Ok(fchmod(&file, mode(entry.mode))?)
}

/// Fails if `name` is something that was not there, or not like this, when the present state was saved.
fn check_saved(folder: &OwnedFd, name: &OsStr, was_there: bool, saved_at: SystemTime) -> Result<()> {
    let now = match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
        Err(Errno::NOENT) => return Ok(()),
        now => now?,
    };
    let is_later = |seconds: i64, nanoseconds| {
        SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds) > saved_at
    };
    let is_written =
        is_later(now.st_ctime, now.st_ctime_nsec as u32) && is_later(now.st_mtime, now.st_mtime_nsec as u32);
    let is_folder = FileType::from_raw_mode(now.st_mode) == FileType::Directory;
    ensure!(!is_folder, "a folder with other files in it has taken its place");
    ensure!(was_there && !is_written, "it has been written just now, or goes by another name; try again");
    Ok(())
}

/// A log that outlived its database would be played into the next one of that name.
fn remove_companions(path: &Path) -> io::Result<()> {
    let companions = database::COMPANIONS.map(|ending| database::companion(path, ending));
    if companions.iter().any(|file| file.exists()) && database::is_at(path) {
        companions.iter().try_for_each(|file| files::if_present(std::fs::remove_file(file)).map(drop))?;
    }
    Ok(())
}

/// Removes the temporary file that a killed writer may have left anywhere beneath `root`.
pub(super) fn remove_leftovers(root: &Path) {
    let walk = walkdir::WalkDir::new(root).same_file_system(true).into_iter();
    let entries = walk.filter_entry(|entry| !rebuildable::is_tool_name(entry.file_name().as_encoded_bytes()));
    for entry in entries.flatten().filter(|entry| entry.file_name() == RESTORE_TEMPORARY) {
        let _ = std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path()));
    }
}

fn mode(permissions: u16) -> Mode {
    Mode::from_raw_mode(RawMode::from(permissions))
}
