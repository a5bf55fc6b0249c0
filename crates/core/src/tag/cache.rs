//! The TAG index on disk.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io;
use std::time::{Duration, Instant};

use alfred_base::stamp::Stamp;
use alfred_base::{cache_file, files};
use bstr::ByteSlice;

use crate::project::Project;
use crate::scan::{self, Record, Seen};

const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, PartialEq)]
pub(super) enum Entry<'a> {
    Skipped,
    Folder,
    /// With its TAGs, as [`super::occurrence`] encodes them.
    File(Cow<'a, [u8]>),
}

/// The name, a NUL, a byte for the kind, and the length and bytes of the TAGs.
impl<'a> scan::Entry<'a> for Entry<'a> {
    fn has_record(&self) -> bool {
        *self == Self::Folder
    }

    fn push_to(&self, listing: &mut Vec<u8>, name: &[u8]) {
        let (kind, tags) = match self {
            Self::Skipped => (0, &[][..]),
            Self::Folder => (1, &[][..]),
            Self::File(tags) => (2, &tags[..]),
        };
        listing.extend([name, &[0, kind], &(tags.len() as u64).to_le_bytes(), tags].concat());
    }

    fn read_listing(mut listing: &'a [u8]) -> impl Iterator<Item = (&'a [u8], Self)> {
        std::iter::from_fn(move || {
            let name = listing.split_off(..listing.find_byte(0)?)?;
            let kind = listing.split_off(..2)?[1];
            let ([length], rest) = cache_file::split_numbers(listing)?;
            listing = rest;
            let file = Self::File(listing.split_off(..length as usize)?.into());
            Some((name, [Self::Skipped, Self::Folder, file].into_iter().nth(kind.into())?))
        })
    }
}

/// It is locked until it is dropped.
pub(super) struct Cache {
    pub(super) records: scan::Cache,
    /// The offset of the top record, or zero.
    pub(super) top: u64,
}

impl Cache {
    pub(super) fn open(project: &Project) -> io::Result<Self> {
        let file = files::open_private(&project.state.join("tags-2.cache"), OpenOptions::new().read(true).write(true))?;
        files::lock_until(&file, Instant::now() + LOCK_TIMEOUT)?;
        let mut top = 0;
        let records = scan::Cache::open(file, size_of_val(&top), |header| {
            top = cache_file::numbers(header).next()?;
            Some(top)
        })?;
        Ok(Self { records, top })
    }

    /// A cache that cannot be written only costs time, so failure is not reported.
    pub(super) fn save(self, top: u64) {
        if top != self.top || self.records.is_rewriting {
            let _ = self.records.save(top.to_le_bytes().into());
        }
    }

    /// Adds the TAGs of each file beneath the record at `offset`. `None` if a record is missing or damaged.
    pub(super) fn collect(&self, offset: u64, files: &mut BTreeSet<Vec<u8>>) -> Option<()> {
        for (_, Seen { entry, slot }) in self.records.record(offset)?.children {
            match entry {
                Entry::Folder => self.collect(slot, files)?,
                Entry::File(tags) if !tags.is_empty() => _ = files.insert(tags.into()),
                _ => {}
            }
        }
        Some(())
    }

    /// Replaces the TAGs of the file that `names` lead to from the top. The next walk checks that path anew.
    pub(super) fn set(mut self, names: &[&[u8]], tags: &[u8]) {
        // All other records stay where they are.
        self.records.is_rewriting = false;
        let top = self.set_beneath(self.top, names, tags).slot;
        self.save(top);
    }

    fn set_beneath<'a>(&'a self, offset: u64, names: &[&'a [u8]], tags: &'a [u8]) -> Seen<Entry<'a>> {
        let [name, inner @ ..] = names else {
            return Seen { entry: Entry::File(tags.into()), slot: Stamp::UNSETTLED.0 };
        };
        let mut record = self.records.record(offset).unwrap_or_else(|| Record::new(Stamp::UNSETTLED, 1));
        let at = record.children.partition_point(|(other, _)| other < name);
        let is_known = record.children.get(at).is_some_and(|(other, _)| other == name);
        let old = is_known.then(|| record.children.remove(at).1).filter(|old| old.entry == Entry::Folder);
        record.children.insert(at, (name, self.set_beneath(old.map_or(0, |old| old.slot), inner, tags)));
        record.stamp = Stamp::UNSETTLED;
        Seen { entry: Entry::Folder, slot: self.records.add(&record, &record.listing()).0 }
    }
}
