//! A working tree's private store, and the lock that orders all work on it.

mod damage;
mod head;
mod object;
mod objects;
mod pack;
mod spool;

use std::fs::{File, OpenOptions};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
pub(crate) use head::Head;
use head::HeadFile;
pub use head::OpenStep;
pub(crate) use object::ObjectId;
pub(crate) use objects::{Objects, Refusal, has, open_odb};
pub(crate) use pack::PackWriter;
pub(crate) use spool::{Position, Spool, number};

use super::journal::{self, Record};
use crate::files;

/// The version of everything in the store's folder.
const FORMAT: u32 = 1;

/// Our packs, and the trees and commits made for `checkpoint git`.
pub(crate) const OWN_OBJECTS: &str = "objects";
/// Hard links to the project's objects.
pub(crate) const LINKED: &str = "linked";
/// Linked objects that the project has dropped, kept for the checkpoints taken before that.
pub(crate) const RETIRED: &str = "retired";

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
            files::lock_until(&lock, deadline)?;
            check_format(&lock)?;
            let (head_file, head) = HeadFile::open(folder)?;
            let mut objects = Objects::open(folder, size_limit)?;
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

    pub(crate) fn save_head(&mut self) -> Result<()> {
        self.head.spool_mark = self.objects.spool.mark()?;
        Ok(self.head_file.save(&self.head)?)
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
    match String::from_utf8_lossy(&bytes[..length]).trim().parse::<u32>() {
        Ok(format) => ensure!(format <= FORMAT, "it has format {format}, from a newer alfred-hooks; upgrade this one"),
        Err(_) => {
            file.set_len(0)?;
            file.write_all_at(format!("{FORMAT}\n").as_bytes(), 0)?;
        }
    }
    Ok(())
}
