//! What the last walk saw, so that the next one only has to `lstat`.
//!
//! The file is a header and a tree of folder records that point at each other by offset. A walk
//! appends the records that changed and then rewrites the header, so its cost follows the change
//! and not the size of the project. The cache can be deleted at any time.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use alfred_base::cache_file::{checked, with_checksum};
use alfred_base::files;
use alfred_base::stamp::Stamp;
use memmap2::Mmap;

use crate::checkpoint::Gap;
use crate::checkpoint::entry::{self, Entry};
use crate::checkpoint::store::{Position, number};

const HEADER_SIZE: usize = 4 * 8 + Entry::ENCODED_SIZE + 4;
const RECORD_PREFIX: usize = 6 * 8;

/// A path as last seen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Seen {
    pub(crate) entry: Entry,
    /// A file's stamp, or the offset of a folder's record. Zero if there is none to trust.
    pub(crate) slot: u64,
}

impl Seen {
    pub(super) fn unsaved(gap: Gap, flags: u8) -> Self {
        Self { entry: Entry::unsaved(gap, flags), slot: 0 }
    }
}

#[derive(Default)]
pub(super) struct FolderRecord<'a> {
    pub(super) stamp: Stamp,
    /// The stamp of its `.gitignore` and, at the root of a working tree, of that one's other rules.
    pub(super) rules_stamp: Stamp,
    /// At the root of a working tree, the stamp of its index.
    pub(super) index_stamp: Stamp,
    /// The bytes of this record and of all beneath it.
    pub(super) weight: u64,
    pub(super) children: Vec<(&'a [u8], Seen)>,
}

impl FolderRecord<'_> {
    pub(super) fn stamps(&self) -> [Stamp; 3] {
        [self.stamp, self.rules_stamp, self.index_stamp]
    }
}

pub(crate) struct Cache {
    file: File,
    map: Option<Mmap>,
    pub(crate) root: Option<Seen>,
    /// Stands for the settings that its verdicts depend on.
    pub(super) salt: Stamp,
    /// Every record is written anew, because most of the file is out of date.
    pub(super) is_rewriting: bool,
    /// The bytes that the records of the last walk take.
    pub(super) weight: u64,
    appended: Mutex<Vec<u8>>,
}

impl Cache {
    pub(crate) fn open(store: &Path, name: &str, position: Position) -> io::Result<Self> {
        let path = store.join(name).with_extension("cache");
        let file = files::open_private(&path, OpenOptions::new().read(true).write(true))?;
        let map = files::map(&file)?;
        let header = map.get(..HEADER_SIZE).and_then(checked);
        let header =
            header.filter(|header| number(header, 0) == position.lineage && number(header, 8) <= position.count);
        let root =
            header.and_then(|header| Some(Seen { entry: Entry::decode(&header[32..])?, slot: number(header, 24) }));
        let salt = header.map(|header| Stamp(number(header, 16)));
        let length = map.len() as u64;
        let mut cache = Self {
            file,
            map: root.map(|_| map),
            root,
            salt: salt.unwrap_or_default(),
            is_rewriting: true,
            weight: 0,
            appended: Mutex::default(),
        };
        cache.weight = root.and_then(|root| cache.record(root.slot)).map_or(0, |record| record.weight);
        cache.is_rewriting = cache.weight == 0 || length > 2 * cache.weight + (1 << 20);
        Ok(cache)
    }

    /// The record at `offset`, unless it is damaged.
    pub(super) fn record(&self, offset: u64) -> Option<FolderRecord<'_>> {
        let bytes = self.map.as_ref()?.get(usize::try_from(offset).ok().filter(|_| offset != 0)?..)?;
        let length = usize::try_from(number(bytes.get(..RECORD_PREFIX)?, 0)).ok()?;
        let bytes = checked(bytes.get(..length)?).filter(|bytes| bytes.len() >= RECORD_PREFIX)?;
        let count = number(bytes, 32) as usize;
        let (slots, listing) = bytes[RECORD_PREFIX..].split_at_checked(count * 8)?;
        let mut children = Vec::with_capacity(count);
        let seen = entry::read_listing(listing).zip(slots.chunks_exact(8));
        children.extend(seen.map(|((name, entry), slot)| (name, Seen { entry, slot: number(slot, 0) })));
        Some(FolderRecord {
            stamp: Stamp(number(bytes, 8)),
            rules_stamp: Stamp(number(bytes, 16)),
            index_stamp: Stamp(number(bytes, 40)),
            weight: number(bytes, 24),
            children,
        })
    }

    /// Adds a record whose `weight` is that of the records beneath it. Returns its offset and full weight.
    pub(super) fn add(&self, record: &FolderRecord<'_>, listing: &[u8]) -> (u64, u64) {
        let count = record.children.len();
        let length = (RECORD_PREFIX + count * 8 + listing.len() + 4) as u64;
        let weight = record.weight + length;
        let numbers = [length, record.stamp.0, record.rules_stamp.0, weight, count as u64, record.index_stamp.0];
        let slots = record.children.iter().map(|(_, seen)| seen.slot);
        let mut bytes = Vec::with_capacity(length as usize);
        bytes.extend(numbers.into_iter().chain(slots).flat_map(u64::to_le_bytes));
        bytes.extend_from_slice(listing);
        let bytes = with_checksum(bytes);
        let mut appended = self.appended.lock().unwrap_or_else(PoisonError::into_inner);
        let offset = self.start_of_appended() + appended.len() as u64;
        appended.extend(bytes);
        (offset, weight)
    }

    /// Call once the objects that the new records name are committed, which `position` attests.
    pub(crate) fn save(self, root: Seen, salt: Stamp, position: Position) -> io::Result<()> {
        if Some(root) == self.root && salt == self.salt && !self.is_rewriting {
            return Ok(());
        }
        let numbers = [position.lineage, position.count, salt.0, root.slot];
        let header = with_checksum(numbers.into_iter().flat_map(u64::to_le_bytes).chain(root.entry.encode()).collect());
        let start = self.start_of_appended();
        let appended = self.appended.into_inner().unwrap_or_else(PoisonError::into_inner);
        if self.is_rewriting {
            // Without its header the file is no cache, so a kill from here on costs only a rehash.
            self.file.write_all_at(&[0; HEADER_SIZE], 0)?;
        }
        self.file.write_all_at(&appended, start)?;
        if self.is_rewriting {
            drop(self.map);
            self.file.set_len(start + appended.len() as u64)?;
        }
        self.file.write_all_at(&header, 0)
    }

    fn start_of_appended(&self) -> u64 {
        self.map.as_ref().filter(|_| !self.is_rewriting).map_or(HEADER_SIZE, |map| map.len()) as u64
    }
}
