//! Large files, cut into chunks by their content, so that a new version costs about what changed.
//!
//! `large/ID` lists a file's chunks, and `chunks/` holds each once, under its hash.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use alfred_base::cache_file::{checked, with_checksum};
use alfred_base::files;
use alfred_base::sys::Positioned;
use fastcdc::v2020::FastCDC;
use sha1::Digest;
use twox_hash::XxHash3_128;

use super::{ObjectId, Source};
use crate::checkpoint::Gap;

/// Files over this size are large.
pub(crate) const LARGE: u64 = 1 << 20;

const LISTS: &str = "large";
const CHUNKS: &str = "chunks";

/// The least, usual and greatest size of a chunk.
const CHUNK_SIZES: [usize; 3] = [8 << 10, 32 << 10, 128 << 10];
const READ_SIZE: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Chunk {
    hash: u128,
    pub(crate) length: u32,
}

pub(crate) struct Large {
    store: PathBuf,
    written: AtomicU64,
}

impl Large {
    pub(super) fn new(store: &Path) -> Self {
        Self { store: store.to_owned(), written: AtomicU64::new(0) }
    }

    /// The bytes of the chunks that have been added since the last call.
    pub(super) fn take_written(&self) -> u64 {
        self.written.swap(0, Ordering::Relaxed)
    }

    pub(super) fn written(&self) -> u64 {
        self.written.load(Ordering::Relaxed)
    }

    /// Stores the first `size` bytes of `file`, for as long as `goes_on` allows.
    pub(super) fn store(&self, &Source { file, size, goes_on, .. }: &Source<'_>) -> io::Result<Result<ObjectId, Gap>> {
        let [least, usual, most] = CHUNK_SIZES;
        let (mut hasher, mut list) = (ObjectId::hasher(size), Vec::new());
        let (mut buffer, mut existing) = (Vec::new(), Vec::new());
        for offset in (0..size).step_by(READ_SIZE as usize) {
            if !goes_on() {
                return Ok(Err(Gap::NoTime));
            }
            let (start, length) = (buffer.len(), READ_SIZE.min(size - offset));
            buffer.resize(start + length as usize, 0);
            if file.read_exact_at(&mut buffer[start..], offset).is_err() {
                return Ok(Err(Gap::Unreadable));
            }
            hasher.update(&buffer[start..]);
            let mut done = 0;
            for cut in FastCDC::new(&buffer, least, usual, most) {
                // Where the last chunk ends depends on bytes that are still to be read.
                if offset + length < size && cut.offset + cut.length == buffer.len() {
                    break;
                }
                done = cut.offset + cut.length;
                let chunk = self.add_chunk(&buffer[cut.offset..done], &mut existing)?;
                list.extend(chunk.hash.to_le_bytes().into_iter().chain(chunk.length.to_le_bytes()));
            }
            buffer.drain(..done);
        }
        let (id, list) = (ObjectId::from(hasher), with_checksum(list));
        if fs::read(self.list_path(id)).is_ok_and(|stored| stored == list) {
            return Ok(Ok(id));
        }
        files::open_private(&self.list_path(id), OpenOptions::new().write(true).truncate(true))?.write_all(&list)?;
        self.written.fetch_add(list.len() as u64, Ordering::Relaxed);
        Ok(Ok(id))
    }

    /// A chunk that is there is compared and not trusted, so that damage does not spread to new versions.
    fn add_chunk(&self, bytes: &[u8], existing: &mut Vec<u8>) -> io::Result<Chunk> {
        let chunk = Chunk { hash: XxHash3_128::oneshot(bytes), length: bytes.len() as u32 };
        let path = self.chunk_path(chunk);
        existing.resize(bytes.len(), 0);
        if File::open(&path).and_then(|mut file| file.read_exact(existing)).is_err() || existing != bytes {
            files::open_private(&path, OpenOptions::new().write(true))?.write_all(bytes)?;
            self.written.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        }
        Ok(chunk)
    }

    /// The chunks of the file `id`, if it is stored here. A list that a kill cut short is none.
    pub(crate) fn chunks(&self, id: ObjectId) -> io::Result<Option<Vec<Chunk>>> {
        let bytes = files::if_present(fs::read(self.list_path(id)))?;
        let decode = |record: &[u8; 20]| Chunk {
            hash: u128::from_le_bytes(*record.first_chunk().expect("20 bytes")),
            length: u32::from_le_bytes(*record.last_chunk().expect("20 bytes")),
        };
        Ok(bytes.as_deref().and_then(checked).map(|list| list.as_chunks().0.iter().map(decode).collect()))
    }

    /// Reads `chunks` one after another, and fails at one that is damaged.
    pub(super) fn open(&self, chunks: Vec<Chunk>) -> impl Read + '_ {
        Joined { large: self, rest: chunks.into_iter(), current: Cursor::default() }
    }

    /// Every file that is stored here.
    pub(crate) fn ids(&self) -> io::Result<Vec<ObjectId>> {
        Ok(files::names_in(&self.store.join(LISTS))?.iter().filter_map(ObjectId::parse).collect())
    }

    /// The file of every chunk that is stored.
    pub(crate) fn chunk_files(&self) -> io::Result<Vec<PathBuf>> {
        let (all, mut found) = (self.store.join(CHUNKS), Vec::new());
        for folder in files::names_in(&all)?.into_iter().map(|name| all.join(name)) {
            found.extend(files::names_in(&folder)?.into_iter().map(|name| folder.join(name)));
        }
        Ok(found)
    }

    pub(crate) fn list_path(&self, id: ObjectId) -> PathBuf {
        self.store.join(format!("{LISTS}/{id}"))
    }

    pub(crate) fn chunk_path(&self, chunk: Chunk) -> PathBuf {
        self.store.join(format!("{CHUNKS}/{:x}/{:032x}", chunk.hash >> 124, chunk.hash))
    }
}

struct Joined<'a> {
    large: &'a Large,
    rest: std::vec::IntoIter<Chunk>,
    current: Cursor<Vec<u8>>,
}

impl Read for Joined<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.position() == self.current.get_ref().len() as u64
            && let Some(chunk) = self.rest.next()
        {
            let bytes = files::if_present(fs::read(self.large.chunk_path(chunk)))?;
            let bytes = bytes.filter(|bytes| XxHash3_128::oneshot(bytes) == chunk.hash);
            let lost = || io::Error::other("the checkpoint store has lost a part of it; run `alfred-hooks doctor`");
            self.current = Cursor::new(bytes.ok_or_else(lost)?);
        }
        self.current.read(buffer)
    }
}
