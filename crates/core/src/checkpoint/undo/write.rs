//! Writes the saved state of one path to disk, never through a symlink, a file whole or not at all.
//!
//! Only a file that has hard links, or whose folder is another user's, is written in place.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use alfred_base::files;
use alfred_base::sys::{self, Dir, Stat};
use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;

use super::moves::Move;
use crate::checkpoint::database;
use crate::checkpoint::entry::{self, Entry, Kind};
use crate::checkpoint::store::{Objects, Pin, scratch_folder};
use crate::checkpoint::times::timestamp;
use crate::checkpoint::walk::RESTORE_TEMPORARY;

/// A file that had hard links in the state to go back to.
pub(super) struct Twin {
    pub(super) inode: u64,
    /// What it is to hold.
    pub(super) entry: Entry,
}

pub(super) struct Writer<'a> {
    pub(super) root: &'a Path,
    pub(super) objects: &'a Objects,
    /// When the present state was saved. What has been written since is in no checkpoint.
    saved_at: Timestamp,
    /// The folder of the last path, since its neighbours come next.
    pub(super) last_folder: Option<(PathBuf, Rc<Dir>)>,
    /// The inodes written in place, with what they hold now.
    rewritten: BTreeMap<u64, Entry>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(root: &'a Path, objects: &'a Objects, saved_at: Timestamp) -> Self {
        Self { root, objects, saved_at, last_folder: None, rewritten: BTreeMap::new() }
    }

    pub(super) fn move_back(&mut self, Move { now, origin }: &Move) -> Result<()> {
        let (source, old_name) = self.open_parent(now, false)?;
        let (target, new_name) = self.open_parent(origin, true)?;
        self.check_saved(&target, new_name, false)?;
        source.rename(old_name, &target, new_name).context("cannot move it back")
    }

    pub(super) fn remove(&mut self, path: &Path, entry: Option<Entry>) -> Result<()> {
        let (folder, name) = self.open_parent(path, false)?;
        let is_file = entry.is_some_and(|entry| matches!(entry.kind, Kind::File | Kind::Link));
        if is_file {
            self.check_saved(&folder, name, true)?;
            database::remove_companions(&self.root.join(path))?;
        }
        let removed = if is_file { folder.remove_file(name) } else { folder.remove_folder(name) };
        match removed.as_ref().map_err(io::Error::kind) {
            // A folder stays for the sake of what somebody else has put there.
            Err(ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists) => Ok(()),
            Err(ErrorKind::NotADirectory) if !is_file => Ok(()),
            _ => removed.context("cannot remove it"),
        }
    }

    pub(super) fn write(&mut self, path: &Path, entry: Entry, old: Option<Entry>, twin: Option<&Twin>) -> Result<()> {
        if path == Path::new("") {
            return Ok(fs::create_dir_all(self.root)?);
        }
        // A pin is a link too, and would lose the state that it holds.
        let is_copied = |file: Entry| file.kind == Kind::File && file.pin().is_none_or(Pin::is_clone);
        if entry.kind == Kind::File && old.is_some_and(is_copied) && self.write_in_place(path, entry, twin)? {
            return Ok(());
        }
        let ((folder, name), temporary) = (self.open_parent(path, true)?, Path::new(RESTORE_TEMPORARY));
        if entry.is_folder() {
            return match make_folder(&folder, name, entry.mode | 0o700) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
                made => made.context("cannot make the folder"),
            };
        }
        let _ = folder.remove_file(temporary);
        let write = || -> Result<()> {
            self.write_temporary(&folder, temporary, name, entry)?;
            self.check_saved(&folder, name, old.is_some_and(|old| !old.is_folder()))?;
            database::remove_companions(&self.root.join(path))?;
            Ok(folder.rename(temporary, &folder, name)?)
        };
        write().inspect_err(|_| drop(folder.remove_file(temporary))).context("cannot write it")
    }

    /// Writes what is to take the place of `name`. Checkpoints hold no owners, so it gets that of `name`.
    fn write_temporary(&self, folder: &Dir, temporary: &Path, name: &Path, entry: Entry) -> Result<()> {
        if entry.kind == Kind::Link {
            folder.symlink(sys::path(&self.objects.read(entry.id)?), temporary)?;
            return Ok(folder.hand_over(temporary, Some(name))?);
        }
        let pinned = entry.pin().map(|pin| (pin, self.objects.pins.path(pin)));
        // The very file comes back if it is nowhere else, which takes neither time nor room.
        if let Some((pin, pinned)) = &pinned
            && !pin.is_clone()
            && Stat::of(pinned)?.links == 1
            && folder.hard_link(pinned, temporary).is_ok()
        {
            return Ok(folder.set_permissions(temporary, entry.mode)?);
        }
        let mut file = folder.create_file(temporary)?;
        match pinned {
            // Between two files the system clones where it can.
            Some((_, pinned)) => io::copy(&mut File::open(pinned)?, &mut file)?,
            None => io::copy(&mut self.objects.stream(entry.id)?, &mut file)?,
        };
        // A change of owner clears the set-user-ID bit, so the mode comes last.
        folder.hand_over(temporary, Some(name))?;
        Ok(file.set_permissions(sys::permissions(entry.mode.into()))?)
    }

    /// Writes into the file itself if replacing it would leave its other names behind, or is not allowed.
    /// Returns whether it did.
    fn write_in_place(&mut self, path: &Path, entry: Entry, twin: Option<&Twin>) -> Result<bool> {
        let (folder, name) = self.open_parent(path, true)?;
        let Some(now) = files::if_present(folder.stat_link(name))?.filter(|now| now.kind == sys::Kind::File) else {
            return Ok(false);
        };
        let is_shared = now.links > 1 && twin.is_some_and(|twin| twin.inode == now.id.inode);
        if !is_shared && (now.links != 1 || folder.is_writable()) {
            return Ok(false);
        } else if let Some(written) = twin.and_then(|twin| self.rewritten.get(&twin.inode)) {
            return Ok(entry::same(Some(*written), Some(entry)));
        }
        self.check_saved(&folder, name, true)?;
        let mut content = self.objects.stream(entry.id)?;
        database::remove_companions(&self.root.join(path))?;
        let opened = folder.open_to_write(name).or_else(|error| match sys::is_refused_by_mode(&error) {
            true => folder.set_permissions(name, entry.mode | 0o200).and_then(|()| folder.open_to_write(name)),
            false => Err(error),
        });
        let mut file = opened.context("cannot write it")?;
        let length = io::copy(&mut content, &mut file).context("cannot write it")?;
        file.set_len(length)?;
        if Stat::of_file(&file)?.permissions != u32::from(entry.mode) {
            file.set_permissions(sys::permissions(entry.mode.into()))?;
        }
        self.rewritten.insert(now.id.inode, entry);
        Ok(true)
    }

    pub(super) fn write_rows(&mut self, path: &Path, entry: Entry) -> Result<()> {
        let scratch = scratch_folder(&self.objects.folder)?;
        let image = scratch.path().join("image");
        io::copy(&mut self.objects.stream(entry.id)?, &mut File::create(&image)?)?;
        database::restore(&image, &self.root.join(path))?;
        let (folder, name) = self.open_parent(path, false)?;
        if folder.stat_link(name)?.permissions != u32::from(entry.mode) {
            folder.set_permissions(name, entry.mode)?;
        }
        Ok(())
    }

    /// Fails if `name` is something that was not there, or not like this, when the present state was saved.
    fn check_saved(&self, folder: &Dir, name: &Path, was_there: bool) -> Result<()> {
        let Some(now) = files::if_present(folder.stat_link(name))? else { return Ok(()) };
        let is_written = timestamp(now.changed.min(now.modified)) > self.saved_at;
        ensure!(now.kind != sys::Kind::Folder, "a folder with other files in it has taken its place");
        ensure!(was_there && !is_written, "it has been written just now, or goes by another name; try again");
        Ok(())
    }

    /// Opens the folder that `path` lies in, one component at a time.
    pub(super) fn open_parent<'p>(&mut self, path: &'p Path, creates: bool) -> Result<(Rc<Dir>, &'p Path)> {
        let (parent, name) = path.parent().zip(path.file_name().map(Path::new)).context("it has no name")?;
        self.last_folder.take_if(|(last, _)| last != parent);
        if let Some((_, folder)) = &self.last_folder {
            return Ok((Rc::clone(folder), name));
        }
        let start = parent.ancestors().last().filter(|top| top.is_absolute()).unwrap_or(self.root);
        fs::create_dir_all(start)?;
        let mut folder = Dir::open(start)?;
        for part in parent.strip_prefix(start).unwrap_or(parent).iter().map(Path::new) {
            let next = folder.open_folder(part).or_else(|error| match creates && error.kind() == ErrorKind::NotFound {
                true => make_folder(&folder, part, 0o777).and_then(|()| folder.open_folder(part)),
                false => Err(error),
            });
            folder = next.map_err(|error| match error.kind() {
                ErrorKind::NotADirectory => anyhow!("{} is no longer a folder", part.display()),
                _ => anyhow!("cannot open {}: {error}", part.display()),
            })?;
        }
        Ok((Rc::clone(&self.last_folder.insert((parent.to_owned(), Rc::new(folder))).1), name))
    }
}

fn make_folder(parent: &Dir, name: &Path, permissions: u16) -> io::Result<()> {
    parent.create_folder(name, permissions).and_then(|()| parent.hand_over(name, None))
}
