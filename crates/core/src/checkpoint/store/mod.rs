//! A working tree's private store, and the lock that orders all work on it.

mod damage;
mod head;
mod large;
mod object;
mod objects;
mod pack;
mod pins;
mod spool;

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use alfred_base::sys::{self, Positioned};
use alfred_base::{files, text};
use anyhow::{Context, Result, ensure};
use head::HeadFile;
pub use head::OpenCall;
pub(crate) use head::{Census, Head, Links};
pub(crate) use large::{Chunk, LARGE, Large};
pub(crate) use object::ObjectId;
pub(crate) use objects::{Objects, SMALL_FILE, Source, has, open_odb};
pub(crate) use pack::PackWriter;
pub(crate) use pins::{PINS, Pin, Pins};
pub(crate) use spool::{Position, Spool};

use super::journal::{self, Record};

/// The version of everything in the store's folder.
const FORMAT: u32 = 2;

/// Our packs, and the trees and commits made for `checkpoint git`.
pub(crate) const OWN_OBJECTS: &str = "objects";
/// Hard links to the project's objects.
pub(crate) const LINKED: &str = "linked";
/// Linked objects that the project has dropped, kept for the checkpoints taken before that.
pub(crate) const RETIRED: &str = "retired";
/// A folder of hard links for each repository inside the project.
pub(crate) const HISTORIES: &str = "histories";
pub(crate) const SCRATCH: &str = "scratch";

/// Whoever waits for the store shares this file's lock, which tells background work to give way.
const WAITING: &str = "waiting";

/// The store, locked. Objects are committed before the record that names them, so a kill at any
/// instant leaves only unused bytes behind.
pub(crate) struct Store {
    pub(crate) folder: PathBuf,
    pub(crate) objects: Objects,
    pub(crate) head: Head,
    head_file: HeadFile,
    lock: File,
}

impl Store {
    pub(crate) fn lock(folder: &Path, size_limit: u64, deadline: Instant) -> Result<Self> {
        let open = || -> Result<Self> {
            let lock = files::open_private(&folder.join("format"), OpenOptions::new().read(true).write(true))?;
            if lock.try_lock().is_err() {
                let waiting = Queue::of(folder)?;
                waiting.0.lock_shared()?;
                files::lock_until(&lock, deadline)?;
            }
            check_format(&lock)?;
            let (head_file, head) = HeadFile::open(folder)?;
            let size_limit = head.sizes.allowance.unwrap_or(u64::MAX).min(size_limit);
            let mut objects = Objects::open(folder, size_limit, head.sizes.chunks)?;
            if damage::heal_spool(&objects.spool, &head)? {
                objects.reopen()?;
            }
            Ok(Self { folder: folder.to_owned(), objects, head, head_file, lock })
        };
        open().with_context(|| format!("cannot open the checkpoint store {}", folder.display()))
    }

    /// Commits new objects, then the record, then the head.
    pub(crate) fn append(&mut self, record: &Record) -> Result<()> {
        let mut append = || {
            self.objects.spool.commit()?;
            journal::append(&self.folder, record)?;
            self.save_head()
        };
        append().with_context(|| format!("cannot write to the checkpoint store {}", self.folder.display()))
    }

    /// Commits new objects, then the head.
    pub(crate) fn commit(&mut self) -> Result<()> {
        self.objects.spool.commit()?;
        self.save_head()
    }

    pub(crate) fn save_head(&mut self) -> Result<()> {
        let written = self.objects.large.take_written();
        self.head.sizes.chunks += written;
        self.head.sizes.new_chunks += written;
        self.head.spool_mark = self.objects.spool.mark()?;
        Ok(self.head_file.save(&self.head)?)
    }

    /// Makes all that has been committed survive a power cut. Chunks are too many to sync one by one.
    pub(crate) fn sync(&self, with_large_files: bool) -> io::Result<()> {
        self.objects.spool.sync()?;
        File::open(self.folder.join(journal::FILE))?.sync_data()?;
        File::open(&self.folder)?.sync_all()?;
        if with_large_files { sys::sync_file_system(&self.lock) } else { Ok(()) }
    }

    /// Whether sealing or pruning has enough to do.
    pub(crate) fn has_grown(&self) -> bool {
        let share = (self.objects.size_limit / 16).min(32 << 20);
        self.objects.spool.wants_sealing() || self.head.sizes.new_chunks > share
    }

    /// Call before relying on the packs for anything new, and after adding one.
    pub(crate) fn check_packs(&mut self) -> Result<()> {
        if damage::set_aside_changed_packs(&self.folder, &mut self.head)? {
            self.replace_spool(|_| true, true)?;
        }
        Ok(())
    }

    /// Keeps only the spooled objects that `keep` picks. If the store `has_lost_objects`, the next
    /// walk saves every file afresh.
    pub(crate) fn replace_spool(&mut self, keep: impl Fn(ObjectId) -> bool, has_lost_objects: bool) -> Result<()> {
        self.objects.spool.retain(keep, has_lost_objects)?;
        self.objects.reopen()?;
        self.save_head()
    }

    /// Frees the lock and keeps the objects readable. Only maintenance, which has a lock of its own,
    /// ever removes any.
    pub(crate) fn unlock(self) -> Objects {
        drop(self.lock);
        self.objects
    }
}

/// Those who wait for a store.
pub(crate) struct Queue(File);

impl Queue {
    pub(crate) fn of(store: &Path) -> io::Result<Self> {
        files::open_private(&store.join(WAITING), OpenOptions::new().write(true)).map(Self)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.try_lock().is_ok() && self.0.unlock().is_ok()
    }
}

pub(crate) fn scratch_folder(store: &Path) -> io::Result<tempfile::TempDir> {
    files::create_private_folder(&store.join(SCRATCH))?;
    tempfile::tempdir_in(store.join(SCRATCH))
}

/// What a store takes on disk, less its pins and what it shares with the project.
pub(crate) fn bytes_without_pins(store: &Path) -> io::Result<u64> {
    let parts = files::names_in(store)?.into_iter().filter(|name| name != PINS);
    Ok(parts.map(|name| files::disk_use(&store.join(name))).sum())
}

/// Deletes a whole store, unless it is in use or of a newer format.
pub(crate) fn remove(folder: &Path) -> Result<()> {
    let _store = Store::lock(folder, 0, Instant::now())?;
    // With the journal gone first, a kill leaves no checkpoint that lacks its objects.
    files::if_present(std::fs::remove_file(folder.join(journal::FILE)))?;
    files::if_present(std::fs::remove_file(folder.join(spool::INDEX_FILE)))?;
    Ok(std::fs::remove_dir_all(folder)?)
}

fn check_format(file: &File) -> Result<()> {
    let mut bytes = [0; 16];
    let length = file.read_at(&mut bytes, 0)?;
    let format = text::decode(&bytes[..length]).trim().parse::<u32>().unwrap_or(0);
    ensure!(format <= FORMAT, "it has format {format}, from a newer alfred-hooks; upgrade this one");
    // Format 2 only adds to format 1, whose programs must not prune what they cannot read.
    if format < FORMAT {
        let line = format!("{FORMAT}\n");
        file.write_all_at(line.as_bytes(), 0)?;
        file.set_len(line.len() as u64)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests;
