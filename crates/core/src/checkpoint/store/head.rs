//! The store's small mutable state. Losing it loses no checkpoint.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ObjectId;
use super::damage::Mark;
use crate::files;

const FILE: &str = "head";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Head {
    /// Steps whose call may still be running.
    pub(crate) open: Vec<OpenStep>,
    /// The time in the newest name.
    pub(crate) named_at: Timestamp,
    /// When the project's objects were last linked, and the git state that they covered.
    pub(crate) linked_at: Timestamp,
    pub(crate) linked_for: [Option<ObjectId>; 2],
    /// The project's objects are on another file system, or cannot be linked for another reason.
    pub(crate) cannot_link: bool,
    /// The store's files as they were left.
    pub(super) spool_mark: Mark,
    pub(crate) packs: BTreeMap<String, Mark>,
    pub(super) has_links: bool,
    /// The project's own setting, for when another project's session prunes this store.
    pub(crate) keep_days: Option<u32>,
}

/// A step whose call may still be running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenStep {
    pub id: String,
    pub session: String,
    pub agent: Option<String>,
    pub call: Option<String>,
    pub opened_at: Timestamp,
    /// It has been closed, and is closed again only if the client reports its end after all.
    pub is_provisional: bool,
    /// The user was asked for permission, and may have refused or worked meanwhile.
    pub waited: bool,
    /// The call returned, and its work goes on in the background.
    pub in_background: bool,
}

/// The head as read, which is written back in place: a rename would make ext4 flush.
pub(crate) struct HeadFile {
    file: File,
    length: usize,
    stored: Head,
}

impl HeadFile {
    pub(crate) fn open(folder: &Path) -> io::Result<(Self, Head)> {
        let mut file = files::open_private(&folder.join(FILE), OpenOptions::new().read(true).write(true))?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let stored: Head = serde_json::from_slice(&bytes).unwrap_or_default();
        Ok((Self { file, length: bytes.len(), stored: stored.clone() }, stored))
    }

    pub(crate) fn save(&mut self, head: &Head) -> io::Result<()> {
        if *head != self.stored {
            let mut bytes = serde_json::to_vec(head)?;
            self.length = self.length.max(bytes.len());
            bytes.resize(self.length, b' ');
            self.file.write_all_at(&bytes, 0)?;
            self.stored = head.clone();
        }
        Ok(())
    }
}

impl Head {
    /// Makes the next checkpoint go through all of the project's objects again.
    pub(crate) fn forget_links(&mut self) {
        (self.linked_for, self.linked_at) = ([None; 2], Timestamp::UNIX_EPOCH);
    }

    /// Reads it without the lock. Returns `None` if it is damaged, or in the middle of a write.
    pub(crate) fn peek(folder: &Path) -> Option<Self> {
        match files::if_present(std::fs::read(folder.join(FILE))).ok()? {
            Some(bytes) if !bytes.is_empty() => serde_json::from_slice(&bytes).ok(),
            _ => Some(Self::default()),
        }
    }
}
