//! Writes saved states to disk, never through a symlink, each file whole or not at all.
//!
//! Only a file that has hard links, or whose folder is another user's, is written in place.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use alfred_base::files;
use anyhow::{Context, Result, anyhow, ensure};
use rustix::fs::{
    Access, AtFlags, CWD, FileType, Mode, OFlags, RawMode, accessat, chmodat, fchmod, linkat, mkdirat, openat,
    renameat, statat, symlinkat, unlinkat,
};
use rustix::io::Errno;

use super::Left;
use super::moves::Move;
use super::permissions::{hand_over, is_same, reveal};
use crate::checkpoint::entry::{self, Entry, Kind};
use crate::checkpoint::snapshot::{Difference, Reader};
use crate::checkpoint::store::{Objects, Pin, scratch_folder};
use crate::checkpoint::walk::RESTORE_TEMPORARY;
use crate::checkpoint::{Gap, database};
use crate::rebuildable;

const OPEN_FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// A file that had hard links in the state to go back to.
pub(super) struct Twin {
    pub(super) inode: u64,
    /// What it is to hold.
    pub(super) entry: Entry,
}

pub(super) struct Writer<'a> {
    root: &'a Path,
    objects: &'a Objects,
    /// When the present state was saved. What has been written since is in no checkpoint.
    saved_at: SystemTime,
    /// The folder of the last path, since its neighbours come next.
    last_folder: Option<(PathBuf, OwnedFd)>,
    /// The inodes written in place, with what they hold now.
    rewritten: BTreeMap<u64, Entry>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(root: &'a Path, objects: &'a Objects, saved_at: SystemTime) -> Self {
        Self { root, objects, saved_at, last_folder: None, rewritten: BTreeMap::new() }
    }

    /// `changes` are in order, so a folder comes before what lies in it. Returns those that failed.
    pub(super) fn apply(
        mut self,
        changes: &[Difference],
        through_sqlite: &BTreeSet<PathBuf>,
        twins: &BTreeMap<&Path, Twin>,
    ) -> Vec<Left> {
        let is_folder = |entry: Option<Entry>| entry.is_some_and(Entry::is_folder);
        let mut failures: Vec<Left> = Vec::new();
        let mut note = |path: &Path, result: Result<()>| {
            if let Err(error) = result
                && failures.last().is_none_or(|last| !path.starts_with(&last.path))
            {
                failures.push(Left::conflict(path, format!("{error:#}")));
            }
        };
        let mut modes = self.open_up_folders(changes);
        let is_hidden = |change: &&Difference| change.before.and_then(Entry::gap) == Some(Gap::Unreadable);
        let (hidden, changes): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| is_hidden(change) && change.after.is_some());
        for Difference { path, after, .. } in hidden {
            note(path, after.map_or(Ok(()), |saved| self.reveal(path, saved)));
        }
        for Difference { path, before, after } in changes.iter().rev() {
            if before.is_some() && (after.is_none() || is_folder(*before) != is_folder(*after)) {
                note(path, self.remove(path, *before));
            }
        }
        self.last_folder = None;
        for Difference { path, before, after } in &changes {
            let write = |entry| match through_sqlite.contains(path) {
                true => self.write_rows(path, entry),
                false => self.write(path, entry, *before, twins.get(path.as_path())),
            };
            note(path, after.map_or(Ok(()), write));
        }
        let mut names: BTreeMap<u64, Vec<&Path>> = BTreeMap::new();
        twins.iter().for_each(|(path, twin)| names.entry(twin.inode).or_default().push(path));
        for Difference { path, after, .. } in &changes {
            if let Some(twin) = twins.get(path.as_path()) {
                let alike = names[&twin.inode].iter().filter(|name| entry::same(Some(twins[*name].entry), *after));
                note(path, self.relink(path, twin, alike.copied().collect()));
            }
            match after.filter(|entry| entry.is_folder()) {
                Some(folder) => modes.insert(path, folder.mode),
                None if after.is_some() => modes.remove(path.as_path()),
                None => None,
            };
        }
        for (path, permissions) in modes.into_iter().rev() {
            if self.root.join(path).symlink_metadata().is_ok() {
                note(path, self.set_folder_mode(path, permissions));
            }
        }
        failures.sort_by(|first, second| first.path.cmp(&second.path));
        failures.dedup_by(|later, earlier| later.path.starts_with(&earlier.path));
        failures
    }

    /// A folder has to be writable while it is worked in. Returns the modes that those had which were not.
    fn open_up_folders<'c>(&mut self, changes: &'c [Difference]) -> BTreeMap<&'c Path, u16> {
        let around = |change: &'c Difference| {
            let is_folder = change.before.is_some_and(Entry::is_folder);
            // Outside the project, no more is touched than the folder that holds the path.
            let depth = if change.path.is_absolute() { 1 + usize::from(is_folder) } else { usize::MAX };
            change.path.ancestors().skip(usize::from(!is_folder)).take(depth)
        };
        let mut modes = BTreeMap::new();
        for folder in changes.iter().flat_map(around).collect::<BTreeSet<_>>() {
            // If one stays closed, the writes beneath it fail and say so.
            if let Ok(now) = self.root.join(folder).symlink_metadata()
                && let permissions = (now.mode() & 0o7777) as u16
                && now.is_dir()
                && permissions & 0o700 != 0o700
                && self.set_folder_mode(folder, permissions | 0o700).is_ok()
            {
                modes.insert(folder, permissions);
            }
        }
        modes
    }

    fn reveal(&mut self, path: &Path, saved: Entry) -> Result<()> {
        self.open_parent(path, false)?;
        ensure!(
            reveal(&Reader::new(self.objects), &self.root.join(path), saved).context("cannot make it readable")?,
            "it is readable again, but its content has changed too; `alfred-hooks checkpoint restore` puts that back"
        );
        Ok(())
    }

    /// Makes `path` one file again with the others of `names`: the one that they all were, if that is left.
    fn relink(&mut self, path: &Path, twin: &Twin, names: Vec<&Path>) -> Result<()> {
        let (objects, root) = (self.objects, self.root);
        let inode = |name: &Path| root.join(name).symlink_metadata().map(|file| file.ino());
        let original = names.iter().find(|name| inode(name).is_ok_and(|inode| inode == twin.inode));
        let Some(source) = original.or(names.first()).filter(|source| **source != path) else {
            return Ok(());
        };
        // A write that has failed has been reported, and must not spread.
        let holds_it = |name: &Path| -> Result<bool> {
            Ok(is_same(File::open(root.join(name))?, objects.stream(twin.entry.id)?)?)
        };
        if inode(source)? == inode(path)? || !holds_it(source)? || !holds_it(path)? {
            return Ok(());
        }
        let (folder, name) = self.open_parent(path, false)?;
        linkat(CWD, root.join(source), folder, RESTORE_TEMPORARY, AtFlags::empty())
            .and_then(|()| renameat(folder, RESTORE_TEMPORARY, folder, name))
            .with_context(|| format!("cannot link it to {}", source.display()))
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

    fn write(&mut self, path: &Path, entry: Entry, old: Option<Entry>, twin: Option<&Twin>) -> Result<()> {
        if path == Path::new("") {
            return Ok(std::fs::create_dir_all(self.root)?);
        }
        // A pin is a link too, and would lose the state that it holds.
        let is_copied = |file: Entry| file.kind == Kind::File && file.pin().is_none_or(Pin::is_clone);
        if entry.kind == Kind::File && old.is_some_and(is_copied) && self.write_in_place(path, entry, twin)? {
            return Ok(());
        }
        let replaces = old.is_some_and(|entry| !entry.is_folder());
        let (objects, absolute, saved_at) = (self.objects, self.root.join(path), self.saved_at);
        let (folder, name) = self.open_parent(path, true)?;
        if entry.is_folder() {
            return match make_folder(folder, name, entry.mode | 0o700) {
                Ok(()) | Err(Errno::EXIST) => Ok(()),
                Err(error) => Err(error).context("cannot make the folder"),
            };
        }
        let _ = unlinkat(folder, RESTORE_TEMPORARY, AtFlags::empty());
        let write = || -> Result<()> {
            write_temporary(objects, folder, name, entry)?;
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

    /// Writes into the file itself if replacing it would leave its twins behind, or is not allowed.
    /// Returns whether it did.
    fn write_in_place(&mut self, path: &Path, entry: Entry, twin: Option<&Twin>) -> Result<bool> {
        let (objects, saved_at, absolute) = (self.objects, self.saved_at, self.root.join(path));
        let written = twin.and_then(|twin| self.rewritten.get(&twin.inode)).copied();
        let (folder, name) = self.open_parent(path, true)?;
        let now = match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => return Ok(false),
            now => now?,
        };
        let is_shared = now.st_nlink > 1 && twin.is_some_and(|twin| twin.inode == now.st_ino);
        let is_stuck = || now.st_nlink == 1 && accessat(folder, ".", Access::WRITE_OK, AtFlags::empty()).is_err();
        if FileType::from_raw_mode(now.st_mode) != FileType::RegularFile || !is_shared && !is_stuck() {
            return Ok(false);
        } else if written.is_some() {
            return Ok(entry::same(written, Some(entry)));
        }
        check_saved(folder, name, true, saved_at)?;
        let mut content = objects.stream(entry.id)?;
        remove_companions(&absolute)?;
        let open = || openat(folder, name, OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
        let opened = open().or_else(|error| match error {
            Errno::ACCESS => chmodat(folder, name, mode(entry.mode | 0o200), AtFlags::empty()).and_then(|()| open()),
            _ => Err(error),
        });
        let mut file = File::from(opened.context("cannot write it")?);
        let length = io::copy(&mut content, &mut file).context("cannot write it")?;
        file.set_len(length)?;
        if file.metadata()?.mode() & 0o7777 != u32::from(entry.mode) {
            fchmod(&file, mode(entry.mode))?;
        }
        self.rewritten.insert(now.st_ino, entry);
        Ok(true)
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
        if path == Path::new("") {
            return Ok(rustix::fs::chmod(self.root, mode(permissions))?);
        }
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
                        next = make_folder(&folder, part, 0o777)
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

fn make_folder(parent: &OwnedFd, name: &OsStr, permissions: u16) -> rustix::io::Result<()> {
    mkdirat(parent, name, mode(permissions)).and_then(|()| hand_over(parent, name, None))
}

/// Writes what is to take the place of `name`.
fn write_temporary(objects: &Objects, folder: &OwnedFd, name: &OsStr, entry: Entry) -> Result<()> {
    if entry.kind == Kind::Link {
        symlinkat(&objects.read(entry.id)?[..], folder, RESTORE_TEMPORARY)?;
        return Ok(hand_over(folder, RESTORE_TEMPORARY.as_ref(), Some(name))?);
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
    // A change of owner clears the set-user-ID bit, so the mode comes last.
    hand_over(folder, RESTORE_TEMPORARY.as_ref(), Some(name))?;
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
