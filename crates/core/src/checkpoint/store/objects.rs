//! Reads and writes blobs, wherever they lie: the spool, our packs, or the project's linked objects.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use git2::{Odb, OdbLookupFlags};

use super::object::BlobHasher;
use super::{LINKED, OWN_OBJECTS, ObjectId, RETIRED, Spool};
use crate::files;

/// Until this much has been written, storing a duplicate is cheaper than starting libgit2 to look
/// for the original. An object counts as at least `SMALL_FILE / 4`.
const UNCHECKED_BYTES: u64 = 512 << 10;

/// Files up to this size are saved even when the store is full, so that source code always is.
const SMALL_FILE: u64 = 64 << 10;

const CHUNK: usize = 256 << 10;

/// What is left free on the disk.
const DISK_RESERVE: u64 = 256 << 20;

pub(crate) struct Objects {
    pub(crate) spool: Spool,
    folder: PathBuf,
    size_limit: u64,
    written: AtomicU64,
    room: OnceLock<Room>,
    /// Objects that pruning keeps for as long as a checkpoint needs them.
    lasting: OnceLock<Option<Odb<'static>>>,
    retired: OnceLock<Option<Odb<'static>>>,
}

struct Room {
    in_store: u64,
    on_disk: u64,
}

/// Why a file's content was not stored.
pub(crate) enum Refusal {
    Unreadable,
    NoRoom,
}

impl Objects {
    pub(crate) fn open(folder: &Path, size_limit: u64) -> io::Result<Self> {
        Ok(Self {
            spool: Spool::open(folder)?,
            folder: folder.to_owned(),
            size_limit,
            written: AtomicU64::new(0),
            room: OnceLock::new(),
            lasting: OnceLock::new(),
            retired: OnceLock::new(),
        })
    }

    pub(super) fn reopen(&mut self) -> io::Result<()> {
        *self = Self::open(&self.folder, self.size_limit)?;
        Ok(())
    }

    pub(crate) fn read(&self, id: ObjectId) -> Result<Vec<u8>> {
        let damaged = || format!("the checkpoint store has lost object {id}; run `alfred-hooks doctor`");
        let from = |odb: Option<&Odb<'_>>| Some(odb?.read(id.to_git()).ok()?.data().to_vec());
        let spooled = self.spool.find(id).and_then(|span| self.spool.read(span).ok());
        spooled
            .filter(|bytes| ObjectId::of(bytes) == id)
            .or_else(|| from(self.lasting()))
            .or_else(|| from(self.retired()))
            .with_context(damaged)
    }

    pub(crate) fn is_packed(&self, id: ObjectId) -> bool {
        has(self.lasting(), id) || has(self.retired(), id)
    }

    pub(crate) fn store(&self, bytes: &[u8]) -> io::Result<ObjectId> {
        let id = ObjectId::of(bytes);
        if self.lacks(id, bytes.len() as u64) {
            self.append(id, bytes)?;
        }
        Ok(id)
    }

    /// Stores `file`, which was `size` bytes long a moment ago and may still be growing.
    /// `known` is what it held last time. Only a failure of the store itself is an error.
    pub(crate) fn store_file(
        &self,
        file: &File,
        size: u64,
        known: Option<ObjectId>,
    ) -> io::Result<Result<ObjectId, Refusal>> {
        if !self.has_room(size) {
            return Ok(Err(Refusal::NoRoom));
        }
        let mut buffer = vec![0; CHUNK.min(size as usize)];
        let Some(id) = read_chunks(file, size, &mut buffer, |_, _| Ok(()))? else {
            return Ok(Err(Refusal::Unreadable));
        };
        if known == Some(id) || !self.lacks(id, size) {
            return Ok(Ok(id));
        }
        if size <= CHUNK as u64 {
            return self.append(id, &buffer).map(|()| Ok(id));
        }
        // The id comes from the bytes that are copied, in case they change between the two reads.
        let span = self.spool.reserve(size);
        let copied = read_chunks(file, size, &mut buffer, |at, chunk| self.spool.write(span.offset + at, chunk))?;
        Ok(copied.inspect(|id| self.spool.add(*id, span)).ok_or(Refusal::Unreadable))
    }

    fn append(&self, id: ObjectId, bytes: &[u8]) -> io::Result<()> {
        let span = self.spool.reserve(bytes.len() as u64);
        self.spool.write(span.offset, bytes)?;
        self.spool.add(id, span);
        Ok(())
    }

    fn lacks(&self, id: ObjectId, size: u64) -> bool {
        let cost = size.max(SMALL_FILE / 4);
        self.spool.find(id).is_none()
            && (self.written.fetch_add(cost, Ordering::Relaxed) + cost <= UNCHECKED_BYTES || !has(self.lasting(), id))
    }

    /// From now on nothing is stored that the packs already hold.
    pub(crate) fn expect_many(&self) {
        self.written.fetch_add(UNCHECKED_BYTES, Ordering::Relaxed);
    }

    fn has_room(&self, size: u64) -> bool {
        if size <= SMALL_FILE && self.written.load(Ordering::Relaxed) <= UNCHECKED_BYTES {
            return true;
        }
        let room = self.room.get_or_init(|| {
            let free = rustix::fs::statvfs(&self.folder).map_or(u64::MAX, |disk| disk.f_bavail * disk.f_frsize);
            // Pruning starts at the limit and takes a while, so saving goes on up to twice that.
            let packed = files::disk_use(&self.folder.join(OWN_OBJECTS).join("pack"));
            Room {
                in_store: (2 * self.size_limit).saturating_sub(packed),
                on_disk: free.saturating_add(self.spool.size()).saturating_sub(DISK_RESERVE.min(free / 2)),
            }
        });
        let wanted = self.spool.size() + size;
        wanted <= room.on_disk && (wanted <= room.in_store || size <= SMALL_FILE)
    }

    fn lasting(&self) -> Option<&Odb<'static>> {
        self.lasting.get_or_init(|| open_odb(&self.folder, &[OWN_OBJECTS, LINKED]).ok()).as_ref()
    }

    fn retired(&self) -> Option<&Odb<'static>> {
        self.retired.get_or_init(|| open_odb(&self.folder, &[RETIRED]).ok()).as_ref()
    }
}

/// Opens object folders of the store, and no others.
pub(crate) fn open_odb(store: &Path, folders: &[&str]) -> Result<Odb<'static>> {
    let odb = Odb::new()?;
    for folder in folders.iter().map(|folder| store.join(folder)).filter(|folder| folder.exists()) {
        let path = folder.to_str();
        ensure!(path.is_some(), "{} is not UTF-8; choose another ALFRED_HOME", folder.display());
        odb.add_disk_alternate(path.unwrap_or_default())?;
    }
    Ok(odb)
}

pub(crate) fn has(odb: Option<&Odb<'_>>, id: ObjectId) -> bool {
    odb.is_some_and(|odb| odb.exists_ext(id.to_git(), OdbLookupFlags::NO_REFRESH))
}

/// Hashes the first `size` bytes of `file`. Returns `None` if they cannot be read.
fn read_chunks(
    file: &File,
    size: u64,
    buffer: &mut [u8],
    mut each: impl FnMut(u64, &[u8]) -> io::Result<()>,
) -> io::Result<Option<ObjectId>> {
    let mut hasher = BlobHasher::new(size);
    for offset in (0..size).step_by(CHUNK) {
        let chunk = &mut buffer[..CHUNK.min((size - offset) as usize)];
        if file.read_exact_at(chunk, offset).is_err() {
            return Ok(None);
        }
        hasher.update(chunk);
        each(offset, chunk)?;
    }
    Ok(Some(hasher.finish()))
}
