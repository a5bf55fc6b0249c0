//! What a checkpoint knows of one path, and the blobs that list a folder's entries.
//!
//! Git's own trees would lose modes, empty folders, and the fact that a path was there but not saved.

use std::ops::Range;
use std::path::Path;
use std::time::SystemTime;

use alfred_base::stamp::Stamp;
use alfred_base::sys::Stat;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::Gap;
use super::store::{ObjectId, Pin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    pub(crate) flags: u8,
    /// Permission bits.
    pub(crate) mode: u16,
    /// The content or its [`Pin`], the link's target or the folder's listing. For an unsaved path, its
    /// [`Identity`] and then its [`Version`], or zeros.
    pub(crate) id: ObjectId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Link,
    Folder,
    Unsaved(Gap),
}

/// Recognises a file or folder after a rename: its inode, with its time of birth since inodes are reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity(pub(crate) [u8; 8]);

impl Identity {
    pub(crate) fn new(inode: u64, born: Option<SystemTime>) -> Self {
        let born = born.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        let facts = [inode, born.map_or(0, |born| born.as_nanos() as u64)];
        Self(XxHash3_64::oneshot(&facts.map(u64::to_le_bytes).concat()).to_le_bytes())
    }

    pub(crate) fn at(path: &Path) -> Option<Self> {
        Some(Self::all_at(path)?[0])
    }

    /// The identities that the path may be saved under: format 1 used another hash. Without a time of birth
    /// there is none.
    pub(crate) fn all_at(path: &Path) -> Option<[Self; 2]> {
        let metadata = path.symlink_metadata().ok()?;
        let (inode, born) = (Stat::from(&metadata).id.inode, metadata.created().ok());
        Some([Self::new(inode, born), Self(Stamp::of_value((inode, born?)).0.to_le_bytes())])
    }
}

/// Tells the states of a path apart without reading it: six bytes of its size, and a checksum of its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Version(pub(crate) [u8; 10]);

impl Version {
    pub(crate) fn new(size: u64, times: &[i64]) -> Self {
        let checksum = crc32fast::hash(&times.iter().flat_map(|time| time.to_le_bytes()).collect::<Vec<_>>());
        Self([&size.to_le_bytes()[..6], &checksum.to_le_bytes()].concat().try_into().expect("10 bytes"))
    }

    pub(crate) fn of(stat: &Stat) -> Self {
        Self::new(stat.size, &[stat.modified.seconds, stat.modified.nanoseconds.into()])
    }

    pub(crate) fn size(self) -> u64 {
        self.0[..6].iter().rfold(0, |size, byte| size << 8 | u64::from(*byte))
    }
}

/// A kind is stored as its position here.
const KINDS: [Kind; 17] = [
    Kind::File,
    Kind::Link,
    Kind::Folder,
    Kind::Unsaved(Gap::Ignored),
    Kind::Unsaved(Gap::TooLarge),
    Kind::Unsaved(Gap::Repository),
    Kind::Unsaved(Gap::Unreadable),
    Kind::Unsaved(Gap::NoRoom),
    Kind::Unsaved(Gap::NoTime),
    Kind::Unsaved(Gap::Special),
    Kind::Unsaved(Gap::OutOfScope),
    Kind::Unsaved(Gap::Rebuildable),
    Kind::Unsaved(Gap::Excluded),
    Kind::Unsaved(Gap::Crowded),
    Kind::Unsaved(Gap::OtherMount),
    Kind::Unsaved(Gap::Busy),
    Kind::Unsaved(Gap::ContentStore),
];

impl Entry {
    /// It matches an ignore rule of the nearest repository, or lies in a folder that does.
    pub(crate) const MATCHES_RULE: u8 = 1;
    /// It matches such a rule and is not tracked.
    pub(crate) const IGNORED: u8 = 2;
    /// It, or something beneath it, is not saved.
    pub(crate) const HAS_GAP: u8 = 4;
    /// It, or something beneath it, is not saved, and could not be made again.
    pub(crate) const HAS_RISK: u8 = 8;
    /// It lies in a repository that an outer one ignores, or outside the project.
    pub(crate) const ENCLOSED: u8 = 16;
    /// It, or something beneath it, is held by a [`Pin`].
    pub(crate) const HAS_PIN: u8 = 32;
    /// It is pinned only until there is time to copy it.
    pub(crate) const AWAITS_COPY: u8 = 64;

    /// The flags that say how git sees a path.
    pub(crate) const STANDING: u8 = Self::MATCHES_RULE | Self::IGNORED | Self::ENCLOSED;
    /// With either of these a path is *data*: the project's git knows nothing of it.
    pub(crate) const DATA: u8 = Self::IGNORED | Self::ENCLOSED;
    /// The flags that a folder takes from its children.
    pub(crate) const FROM_BENEATH: u8 = Self::HAS_GAP | Self::HAS_RISK | Self::HAS_PIN;

    /// The mode of an unsaved entry that is a folder.
    pub(crate) const WAS_FOLDER: u16 = 1;

    /// Where the id of an unsaved entry has its [`Identity`], and its [`Version`].
    pub(crate) const IDENTITY: Range<usize> = 0..8;
    pub(crate) const VERSION: Range<usize> = 8..18;
    pub(crate) const ENCODED_SIZE: usize = 24;

    pub(crate) fn unsaved(gap: Gap, flags: u8) -> Self {
        let is_risk = gap.is_risk() && gap != Gap::Repository;
        let flags = flags | Self::HAS_GAP | if is_risk { Self::HAS_RISK } else { 0 };
        Self { kind: Kind::Unsaved(gap), flags, mode: 0, id: ObjectId::default() }
    }

    pub(crate) fn folder(id: ObjectId) -> Self {
        Self { kind: Kind::Folder, flags: Self::FROM_BENEATH, mode: 0o755, id }
    }

    pub(crate) fn pin(self) -> Option<Pin> {
        (self.kind == Kind::File && self.has(Self::HAS_PIN)).then_some(Pin(self.id))
    }

    /// Of an unsaved path.
    pub(crate) fn version(self) -> Version {
        Version(self.id.0[Self::VERSION].try_into().expect("10 bytes"))
    }

    /// Whether it is a folder, saved or not.
    pub(crate) fn is_any_folder(self) -> bool {
        self.is_folder() || self.gap().is_some() && self.mode == Self::WAS_FOLDER
    }

    pub(crate) fn has(self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    pub(crate) fn is_folder(self) -> bool {
        self.kind == Kind::Folder
    }

    pub(crate) fn gap(self) -> Option<Gap> {
        match self.kind {
            Kind::Unsaved(gap) => Some(gap),
            _ => None,
        }
    }

    /// Only an unsaved path has one.
    pub(crate) fn identity(self) -> Option<Identity> {
        let bytes = self.gap().and(self.id.0[Self::IDENTITY].try_into().ok())?;
        (bytes != [0; 8]).then_some(Identity(bytes))
    }

    pub(crate) fn encode(self) -> [u8; Self::ENCODED_SIZE] {
        let mut bytes = [0; Self::ENCODED_SIZE];
        bytes[0] = KINDS.iter().position(|kind| *kind == self.kind).expect("every kind is listed") as u8;
        bytes[1] = self.flags;
        bytes[2..4].copy_from_slice(&self.mode.to_le_bytes());
        bytes[4..].copy_from_slice(&self.id.0);
        bytes
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let [kind, flags, low, high, id @ ..] = *bytes.first_chunk::<{ Self::ENCODED_SIZE }>()?;
        let kind = *KINDS.get(usize::from(kind))?;
        Some(Self { kind, flags, mode: u16::from_le_bytes([low, high]), id: ObjectId(id) })
    }
}

/// Whether two states of a path are the same in themselves, whatever lies beneath a folder.
pub(crate) fn same(first: Option<Entry>, second: Option<Entry>) -> bool {
    let essence = |entry: Entry| (entry.kind, entry.mode, (!entry.is_folder()).then_some(entry.id));
    first.map(essence) == second.map(essence)
}

/// A listing has, in the byte order of the names, each entry, its name and a NUL.
pub(crate) fn read_listing(mut listing: &[u8]) -> impl Iterator<Item = (&[u8], Entry)> {
    std::iter::from_fn(move || {
        let entry = Entry::decode(listing)?;
        let rest = &listing[Entry::ENCODED_SIZE..];
        let end = rest.iter().position(|byte| *byte == 0)?;
        listing = &rest[end + 1..];
        Some((&rest[..end], entry))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One entry of every kind, under names that are not all UTF-8.
    fn sample() -> (Vec<u8>, Vec<(Vec<u8>, Entry)>) {
        let item = |(kind, at): (Kind, u8)| {
            (vec![b'a' + at, 0xff, b'\n'], Entry { kind, flags: at * 7, mode: 0o4755, id: ObjectId([at; 20]) })
        };
        let (mut listing, items) = (Vec::new(), KINDS.into_iter().zip(0..).map(item).collect::<Vec<_>>());
        items.iter().for_each(|(name, entry)| crate::scan::Entry::push_to(entry, &mut listing, name));
        (listing, items)
    }

    #[test]
    fn a_listing_cut_anywhere_gives_exactly_the_entries_before_the_cut() {
        let (listing, items) = sample();
        for length in 0..=listing.len() {
            let read: Vec<_> = read_listing(&listing[..length]).map(|(name, entry)| (name.to_vec(), entry)).collect();
            assert_eq!(read, items[..length / (listing.len() / items.len())]);
        }
    }

    #[test]
    fn the_stored_bytes_are_fixed() {
        let entry = Entry { kind: Kind::Unsaved(Gap::Crowded), flags: 6, mode: 0o644, id: ObjectId([9; 20]) };
        assert_eq!(entry.encode()[..5], [13, 6, 0xa4, 1, 9]);
        assert_eq!(Entry::decode(&[KINDS.len() as u8; Entry::ENCODED_SIZE]), None);
    }

    #[test]
    fn only_an_unsaved_entry_has_an_identity_in_its_id() {
        let mut entry = Entry::unsaved(Gap::NoRoom, 0);
        assert_eq!(entry.identity(), None);
        entry.id.0[Entry::IDENTITY].fill(3);
        entry.id.0[Entry::VERSION].copy_from_slice(&Version::new(5 << 32, &[1, 2]).0);
        assert_eq!((entry.identity(), entry.version().size()), (Some(Identity([3; 8])), 5 << 32));
        assert_eq!(Entry { kind: Kind::File, ..entry }.identity(), None);
    }
}
