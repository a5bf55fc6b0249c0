//! What a checkpoint knows of one path, and the blobs that list a folder's entries.
//!
//! Git's own trees would lose modes, empty folders, and the fact that a path was there but not saved.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::store::ObjectId;
use crate::stamp::Stamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) kind: Kind,
    pub(crate) flags: u8,
    /// Permission bits.
    pub(crate) mode: u16,
    /// The content, the link's target or the folder's listing. For an unsaved path, its [`Identity`]
    /// and then a stamp of its content, or zeros.
    pub(crate) id: ObjectId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Link,
    Folder,
    Unsaved(Gap),
}

/// Why a checkpoint does not hold a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// An ignored folder, or an ignored file over 1 MB, that the command did not name.
    Ignored,
    TooLarge,
    /// The `.git` folder of a nested repository.
    Repository,
    Unreadable,
    NoRoom,
    /// The deadline came first.
    NoTime,
    /// A FIFO, a socket, a device, or our own state.
    Special,
    /// The checkpoint is of other files only.
    OutOfScope,
}

impl fmt::Display for Gap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Ignored => "ignored by git",
            Self::TooLarge => "too large",
            Self::Repository => "a nested repository's history",
            Self::Unreadable => "unreadable",
            Self::NoRoom => "no room in the store",
            Self::NoTime => "not saved in time",
            Self::Special => "not a regular file",
            Self::OutOfScope => "outside the checkpoint",
        })
    }
}

/// Recognises a file or folder after a rename: its inode, with its time of birth since inodes are reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Identity(pub(crate) [u8; 8]);

impl Identity {
    pub(crate) fn at(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        Some(Self(Stamp::of_value((metadata.ino(), metadata.created().ok()?)).0.to_le_bytes()))
    }
}

/// A kind is stored as its position here.
const KINDS: [Kind; 11] = [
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
];

impl Entry {
    /// It matches an ignore rule, or lies in a folder that does.
    pub(crate) const MATCHES_RULE: u8 = 1;
    /// It matches a rule and is not tracked.
    pub(crate) const IGNORED: u8 = 2;
    /// It, or something beneath it, is not saved.
    pub(crate) const HAS_GAP: u8 = 4;
    /// It, or something beneath it, is not saved although the user would expect that.
    pub(crate) const HAS_SURPRISE: u8 = 8;

    pub(crate) const ENCODED_SIZE: usize = 24;

    pub(crate) fn unsaved(gap: Gap, flags: u8) -> Self {
        let is_surprise = matches!(gap, Gap::TooLarge | Gap::NoRoom | Gap::Unreadable) && flags & Self::IGNORED == 0;
        let flags = flags | Self::HAS_GAP | if is_surprise { Self::HAS_SURPRISE } else { 0 };
        Self { kind: Kind::Unsaved(gap), flags, mode: 0, id: ObjectId::default() }
    }

    pub(crate) fn folder(id: ObjectId) -> Self {
        Self { kind: Kind::Folder, flags: Self::HAS_GAP | Self::HAS_SURPRISE, mode: 0o755, id }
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
        let bytes = *self.gap().and(self.id.0.first_chunk())?;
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

/// Adds to a listing. Names go in byte order.
pub(crate) fn push_to_listing(listing: &mut Vec<u8>, name: &[u8], entry: Entry) {
    listing.extend_from_slice(&entry.encode());
    listing.extend_from_slice(name);
    listing.push(0);
}

pub(crate) fn read_listing(mut listing: &[u8]) -> impl Iterator<Item = (&[u8], Entry)> {
    std::iter::from_fn(move || {
        let entry = Entry::decode(listing)?;
        let rest = &listing[Entry::ENCODED_SIZE..];
        let end = rest.iter().position(|byte| *byte == 0)?;
        listing = &rest[end + 1..];
        Some((&rest[..end], entry))
    })
}
