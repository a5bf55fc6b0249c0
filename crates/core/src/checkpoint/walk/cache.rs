//! The cache of a checkpoint's walk, which holds only while the store has the objects that it names.

use std::fs::OpenOptions;
use std::io;
use std::path::Path;

use alfred_base::stamp::Stamp;
use alfred_base::{cache_file, files};

use crate::checkpoint::Gap;
use crate::checkpoint::entry::{self, Entry};
use crate::checkpoint::store::Position;
use crate::scan;

/// The store's lineage and count, the salt, the root's slot, and the root's entry.
const HEADER_SIZE: usize = 4 * 8 + Entry::ENCODED_SIZE;

pub(crate) type Seen = scan::Seen<Entry>;
pub(super) type Record<'a> = scan::Record<'a, Entry>;
pub(super) type Child<'a> = scan::Child<'a, Entry>;

impl Seen {
    pub(super) fn unsaved(gap: Gap, flags: u8) -> Self {
        Self { entry: Entry::unsaved(gap, flags), slot: 0 }
    }
}

impl<'a> scan::Entry<'a> for Entry {
    fn has_record(&self) -> bool {
        self.is_folder()
    }

    fn push_to(&self, listing: &mut Vec<u8>, name: &[u8]) {
        listing.extend_from_slice(&self.encode());
        listing.extend_from_slice(name);
        listing.push(0);
    }

    fn read_listing(listing: &'a [u8]) -> impl Iterator<Item = (&'a [u8], Self)> {
        entry::read_listing(listing)
    }
}

pub(crate) struct Cache {
    pub(super) records: scan::Cache,
    pub(crate) root: Option<Seen>,
    /// Stands for the settings that its verdicts depend on.
    pub(super) salt: Stamp,
}

impl Cache {
    pub(crate) fn open(store: &Path, name: &str, position: Position) -> io::Result<Self> {
        let path = store.join(name).with_extension("cache");
        let file = files::open_private(&path, OpenOptions::new().read(true).write(true))?;
        let (mut root, mut salt) = (None, Stamp::MISSING);
        let records = scan::Cache::open(file, HEADER_SIZE, |header| {
            let ([lineage, count, settings, slot], entry) = cache_file::split_numbers(header)?;
            let entry = Entry::decode(entry).filter(|_| lineage == position.lineage && count <= position.count)?;
            (root, salt) = (Some(Seen { entry, slot }), Stamp(settings));
            Some(slot)
        })?;
        Ok(Self { records, root, salt })
    }

    /// Call once the objects that the new records name are committed, which `position` attests.
    pub(crate) fn save(self, root: Seen, salt: Stamp, position: Position) -> io::Result<()> {
        if Some(root) == self.root && salt == self.salt && !self.records.is_rewriting {
            return Ok(());
        }
        let numbers = [position.lineage, position.count, salt.0, root.slot];
        self.records.save(numbers.into_iter().flat_map(u64::to_le_bytes).chain(root.entry.encode()).collect())
    }
}
