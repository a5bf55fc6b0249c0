//! The file that holds what the last walk saw.
//!
//! It is a header and a tree of folder records that point at each other by offset. A walk appends
//! the records that changed and then rewrites the header, so its cost follows the change and not
//! the size of the project. The cache can be deleted at any time.

use std::fs::File;
use std::io;
use std::sync::{Mutex, PoisonError};

use alfred_base::cache_file::{checked, numbers, split_numbers, with_checksum};
use alfred_base::files;
use alfred_base::stamp::Stamp;
use alfred_base::sys::Positioned;
use memmap2::Mmap;

use super::{Entry, Record, Seen};

const RECORD_PREFIX: usize = 6 * 8;
const CHECKSUM: usize = 4;

pub(crate) struct Cache {
    file: File,
    map: Option<Mmap>,
    header_size: usize,
    /// Every record is written anew, because most of the file is out of date.
    pub(crate) is_rewriting: bool,
    /// The bytes that the records of the last walk take.
    pub(crate) weight: u64,
    appended: Mutex<Vec<u8>>,
}

impl Cache {
    /// The caller holds a lock that keeps others from `file`. From a sound header of `header_size` bytes,
    /// `root_in` gives the offset of the top record, or `None` if the cache is not to be trusted.
    pub(crate) fn open(file: File, header_size: usize, root_in: impl FnOnce(&[u8]) -> Option<u64>) -> io::Result<Self> {
        let (map, header_size) = (files::map(&file)?, header_size + CHECKSUM);
        let (root, length) = (map.get(..header_size).and_then(checked).and_then(root_in), map.len() as u64);
        let (map, appended) = (root.map(|_| map), Mutex::default());
        let mut cache = Self { file, map, header_size, is_rewriting: true, weight: 0, appended };
        cache.weight = root.and_then(|root| cache.parts(root)).map_or(0, |([_, _, _, weight, ..], _)| weight);
        cache.is_rewriting = cache.weight == 0 || length > 2 * cache.weight + (1 << 20);
        Ok(cache)
    }

    /// The record at `offset`, unless it is damaged.
    pub(crate) fn record<'a, E: Entry<'a>>(&'a self, offset: u64) -> Option<Record<'a, E>> {
        let ([_, stamp, rules, weight, count, index], rest) = self.parts(offset)?;
        let (slots, listing) = rest.split_at_checked(count as usize * 8)?;
        let mut children = Vec::with_capacity(count as usize);
        children.extend(
            E::read_listing(listing).zip(numbers(slots)).map(|((name, entry), slot)| (name, Seen { entry, slot })),
        );
        Some(Record { stamp: Stamp(stamp), rules_stamp: Stamp(rules), index_stamp: Stamp(index), weight, children })
    }

    fn parts(&self, offset: u64) -> Option<([u64; RECORD_PREFIX / 8], &[u8])> {
        let bytes = self.map.as_ref()?.get(usize::try_from(offset).ok().filter(|_| offset != 0)?..)?;
        let ([length], _) = split_numbers(bytes)?;
        split_numbers(checked(bytes.get(..usize::try_from(length).ok()?)?)?)
    }

    /// Whether the record `old` stays in the file, and can stand for `new`.
    pub(crate) fn keeps<E: PartialEq>(&self, old: &Record<'_, E>, new: &Record<'_, E>) -> bool {
        let stamps = |record: &Record<'_, E>| [record.stamp, record.rules_stamp, record.index_stamp];
        !self.is_rewriting && stamps(old) == stamps(new) && old.children == new.children
    }

    /// Adds a record whose `weight` is that of the records beneath it. Returns its offset and full weight.
    pub(crate) fn add<E>(&self, record: &Record<'_, E>, listing: &[u8]) -> (u64, u64) {
        let count = record.children.len();
        let length = (RECORD_PREFIX + count * 8 + listing.len() + CHECKSUM) as u64;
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

    /// Writes the added records, and then the `header` that leads to them.
    pub(crate) fn save(self, header: Vec<u8>) -> io::Result<()> {
        let start = self.start_of_appended();
        let appended = self.appended.into_inner().unwrap_or_else(PoisonError::into_inner);
        if self.is_rewriting {
            // Without its header the file is no cache, so a kill from here on costs only a full walk.
            self.file.write_all_at(&vec![0; self.header_size], 0)?;
        }
        self.file.write_all_at(&appended, start)?;
        if self.is_rewriting {
            drop(self.map);
            self.file.set_len(start + appended.len() as u64)?;
        }
        self.file.write_all_at(&with_checksum(header), 0)
    }

    fn start_of_appended(&self) -> u64 {
        self.map.as_ref().filter(|_| !self.is_rewriting).map_or(self.header_size, |map| map.len()) as u64
    }
}
