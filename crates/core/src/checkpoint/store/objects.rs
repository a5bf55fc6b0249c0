//! Reads and writes blobs, wherever they lie: the spool, our packs, chunks, pins, or the project's linked objects.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use alfred_base::files;
use alfred_base::sys::Positioned;
use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use git2::{ErrorCode, Odb, OdbLookupFlags};
use once_cell::sync::OnceCell;
use sha1::Digest;

use super::{LARGE, LINKED, Large, OWN_OBJECTS, ObjectId, Pin, Pins, RETIRED, Spool};
use crate::checkpoint::Gap;
use crate::checkpoint::entry::Entry;

/// Until this much has been written, storing a duplicate is cheaper than starting libgit2 to look
/// for the original. An object counts as at least `SMALL_FILE / 4`.
const UNCHECKED_BYTES: u64 = 512 << 10;

/// Files up to this size are saved even when the store is full, so that source code always is.
pub(crate) const SMALL_FILE: u64 = 64 << 10;

/// What is left free on the disk.
const DISK_RESERVE: u64 = 256 << 20;

/// The ids of the content that pruning has dropped from checkpoints that it kept.
const PRUNED: &str = "pruned";

pub(crate) struct Objects {
    pub(crate) spool: Spool,
    pub(crate) large: Large,
    pub(crate) pins: Pins,
    pub(crate) folder: PathBuf,
    pub(crate) size_limit: u64,
    /// What the chunks took when the store was opened.
    chunk_bytes: u64,
    written: AtomicU64,
    room: OnceCell<Room>,
    pruned: OnceCell<HashSet<ObjectId>>,
    /// Objects that pruning keeps for as long as a checkpoint needs them.
    lasting: OnceCell<Odb<'static>>,
    retired: OnceCell<Odb<'static>>,
}

struct Room {
    in_store: u64,
    on_disk: u64,
}

/// A file that is to be stored.
pub(crate) struct Source<'a> {
    pub(crate) file: &'a File,
    /// Its size a moment ago. It may still be growing.
    pub(crate) size: u64,
    /// What it held last time.
    pub(crate) known: Option<ObjectId>,
    /// A large file is hashed before it is copied only if the project's git may have it.
    pub(crate) may_be_in_git: bool,
    /// Asked now and then while a large file is read.
    pub(crate) goes_on: &'a dyn Fn() -> bool,
}

impl Objects {
    pub(crate) fn open(folder: &Path, size_limit: u64, chunk_bytes: u64) -> io::Result<Self> {
        Ok(Self {
            spool: Spool::open(folder)?,
            large: Large::new(folder),
            pins: Pins::new(folder),
            folder: folder.to_owned(),
            size_limit,
            chunk_bytes,
            written: AtomicU64::new(0),
            room: OnceCell::new(),
            pruned: OnceCell::new(),
            lasting: OnceCell::new(),
            retired: OnceCell::new(),
        })
    }

    pub(super) fn reopen(&mut self) -> io::Result<()> {
        *self = Self::open(&self.folder, self.size_limit, self.chunk_bytes)?;
        Ok(())
    }

    /// Makes pins that have been copied meanwhile known as such.
    pub(crate) fn refresh_pins(&mut self) {
        self.pins = Pins::new(&self.folder);
    }

    pub(crate) fn read(&self, id: ObjectId) -> Result<Vec<u8>> {
        if let Some(bytes) = self.read_whole(id)? {
            return Ok(bytes);
        }
        let mut bytes = Vec::new();
        self.stream(id)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// As [`Self::read`], for content of any size.
    pub(crate) fn stream(&self, id: ObjectId) -> Result<Box<dyn Read + '_>> {
        if let Some(chunks) = self.large.chunks(id)? {
            Ok(Box::new(self.large.open(chunks)))
        } else if let Some(bytes) = self.read_whole(id)? {
            Ok(Box::new(Cursor::new(bytes)))
        } else if self.pins.is_intact(Pin(id))? {
            Ok(Box::new(File::open(self.pins.path(Pin(id)))?))
        } else if let Some(copy) = Pins::new(&self.folder).copied()?.get(&id) {
            self.stream(*copy)
        } else {
            bail!(lost(id))
        }
    }

    /// `None` only if the object is in neither the spool nor a pack, as opposed to being unreadable.
    fn read_whole(&self, id: ObjectId) -> Result<Option<Vec<u8>>> {
        if let Some(span) = self.spool.find(id)
            && let Some(bytes) = self.spool.read_intact(id, span)?
        {
            return Ok(Some(bytes));
        }
        let bytes = self.find_packed(id, |odb| Ok(odb.read(id.to_git())?.data().to_vec()))?;
        ensure!(bytes.as_deref().is_none_or(|bytes| ObjectId::of(bytes) == id), lost(id));
        Ok(bytes)
    }

    fn find_packed<T>(&self, id: ObjectId, look: impl Fn(&Odb<'_>) -> Result<T, git2::Error>) -> Result<Option<T>> {
        let mut failure = None;
        for odb in [Self::lasting, Self::retired] {
            match look(odb(self)?) {
                Ok(found) => return Ok(Some(found)),
                Err(error) if error.code() == ErrorCode::NotFound => {}
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(None), |error| Err(error).with_context(|| lost(id)))
    }

    /// The size of a saved file, if the store has its content.
    pub(crate) fn size(&self, entry: Entry) -> Result<Option<u64>> {
        let id = entry.id;
        if let Some(pin) = entry.pin() {
            Ok(self.pins.is_intact(pin)?.then(|| pin.version().size()))
        } else if let Some(span) = self.spool.find(id) {
            Ok(Some(span.length))
        } else if let Some(chunks) = self.large.chunks(id)? {
            Ok(Some(chunks.iter().map(|chunk| u64::from(chunk.length)).sum()))
        } else {
            self.find_packed(id, |odb| Ok(odb.read_header(id.to_git())?.0 as u64))
        }
    }

    /// Why the state `entry` cannot be brought back, if it cannot. Damage is no reason, but an error later on.
    pub(crate) fn gap(&self, entry: Entry) -> Result<Option<Gap>> {
        if entry.gap().is_some() || entry.is_folder() {
            return Ok(entry.gap());
        }
        let is_pruned = self.pruned()?.contains(&entry.id);
        let is_gone = (is_pruned || entry.pin().is_some()) && self.size(entry)?.is_none();
        Ok(is_gone.then_some(if is_pruned { Gap::Pruned } else { Gap::Linked }))
    }

    pub(crate) fn pruned(&self) -> io::Result<&HashSet<ObjectId>> {
        self.pruned.get_or_try_init(|| {
            let bytes = files::if_present(fs::read(self.folder.join(PRUNED)))?.unwrap_or_default();
            Ok(bytes.as_chunks().0.iter().copied().map(ObjectId).collect())
        })
    }

    /// Call before the content goes.
    pub(crate) fn set_pruned(&self, ids: &HashSet<ObjectId>) -> io::Result<()> {
        let bytes: Vec<u8> = ids.iter().flat_map(|id| id.0).collect();
        if ids == self.pruned()? { Ok(()) } else { files::replace_private(&self.folder.join(PRUNED), &bytes) }
    }

    /// Whether the object is there. Packs and chunks have checksums, and reading them all would take long.
    pub(crate) fn has(&self, id: ObjectId) -> Result<bool> {
        if let Some(chunks) = self.large.chunks(id)? {
            let is_whole = |chunk: &super::Chunk| {
                self.large.chunk_path(*chunk).metadata().is_ok_and(|file| file.len() == u64::from(chunk.length))
            };
            return Ok(chunks.iter().all(is_whole));
        }
        Ok(has(self.lasting()?, id) || has(self.retired()?, id) || self.read_whole(id)?.is_some())
    }

    pub(crate) fn store(&self, bytes: &[u8]) -> io::Result<ObjectId> {
        let id = ObjectId::of(bytes);
        if self.lacks(id, bytes.len() as u64) {
            self.spool.append(id, bytes)?;
        }
        Ok(id)
    }

    /// Only a failure of the store itself is an error.
    pub(crate) fn store_file(&self, source: &Source<'_>) -> io::Result<Result<ObjectId, Gap>> {
        let Source { file, size, known, goes_on, .. } = *source;
        if size <= LARGE || source.may_be_in_git {
            let mut hasher = ObjectId::hasher(size);
            let mut buffer = vec![0; LARGE.min(size) as usize];
            for offset in (0..size).step_by(LARGE as usize) {
                let part = &mut buffer[..LARGE.min(size - offset) as usize];
                if offset > 0 && !goes_on() {
                    return Ok(Err(Gap::NoTime));
                }
                if file.read_exact_at(part, offset).is_err() {
                    return Ok(Err(Gap::Unreadable));
                }
                hasher.update(part);
            }
            let id = ObjectId::from(hasher);
            if known == Some(id) || !self.lacks(id, size) {
                return Ok(Ok(id));
            }
            if size <= LARGE && self.has_room(source) {
                return self.spool.append(id, &buffer).map(|()| Ok(id));
            }
        }
        if size > LARGE && self.has_room(source) { self.large.store(source) } else { Ok(Err(Gap::NoRoom)) }
    }

    /// If the packs cannot be opened, a duplicate is stored.
    fn lacks(&self, id: ObjectId, size: u64) -> bool {
        let cost = size.max(SMALL_FILE / 4);
        self.spool.find(id).is_none()
            && (self.written.fetch_add(cost, Ordering::Relaxed) + cost <= UNCHECKED_BYTES
                || !self.lasting().is_ok_and(|odb| has(odb, id)))
    }

    /// From now on nothing is stored that the packs already hold.
    pub(crate) fn expect_many(&self) {
        self.written.fetch_add(UNCHECKED_BYTES, Ordering::Relaxed);
    }

    fn has_room(&self, source: &Source<'_>) -> bool {
        if source.size <= SMALL_FILE && self.written.load(Ordering::Relaxed) <= UNCHECKED_BYTES {
            return true;
        }
        let added = self.spool.size() + self.large.written();
        let room = self.room.get_or_init(|| {
            let free = alfred_base::sys::free_space(&self.folder).map_or(u64::MAX, |(free, _)| free);
            // Pruning starts at the limit and takes a while, so saving goes on up to twice that.
            let stored = files::disk_use(&self.folder.join(OWN_OBJECTS).join("pack")) + self.chunk_bytes;
            Room {
                in_store: (2 * self.size_limit).saturating_sub(stored),
                on_disk: free.saturating_add(added).saturating_sub(DISK_RESERVE.min(free / 2)),
            }
        });
        let wanted = added + source.size;
        wanted <= room.on_disk && (wanted <= room.in_store || source.size <= SMALL_FILE)
    }

    fn lasting(&self) -> Result<&Odb<'static>> {
        self.lasting.get_or_try_init(|| open_odb(&self.folder, &[OWN_OBJECTS, LINKED]))
    }

    fn retired(&self) -> Result<&Odb<'static>> {
        self.retired.get_or_try_init(|| open_odb(&self.folder, &[RETIRED]))
    }
}

fn lost(id: ObjectId) -> String {
    format!("the checkpoint store has lost object {id}, or cannot read it; run `alfred-hooks doctor`")
}

/// Opens object folders of the store, and no others.
pub(crate) fn open_odb(store: &Path, folders: &[&str]) -> Result<Odb<'static>> {
    // `read_whole` checks the hash, ten times faster than libgit2 does.
    static UNCHECKED: std::sync::Once = std::sync::Once::new();
    #[expect(unsafe_code, reason = "libgit2's options are global variables")]
    // SAFETY: it is set once, before any object database of ours exists from which another thread could read.
    UNCHECKED.call_once(|| unsafe { git2::opts::strict_hash_verification(false) });
    let odb = Odb::new()?;
    for folder in folders.iter().map(|folder| store.join(folder)) {
        let path = folder.to_str();
        ensure!(path.is_some(), "{} is not UTF-8; choose another ALFRED_HOME", folder.display());
        if folder.try_exists()? {
            odb.add_disk_alternate(path.unwrap_or_default())?;
        }
    }
    Ok(odb)
}

pub(crate) fn has(odb: &Odb<'_>, id: ObjectId) -> bool {
    odb.exists_ext(id.to_git(), OdbLookupFlags::NO_REFRESH)
}
