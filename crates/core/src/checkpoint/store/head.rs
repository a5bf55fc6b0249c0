//! The store's small mutable state. Losing it loses no checkpoint.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

use alfred_base::files;
use alfred_base::sys::Positioned;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ObjectId;
use super::damage::Mark;
use crate::checkpoint::Shortfall;
use crate::checkpoint::journal::StoredPath;

const FILE: &str = "head";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Head {
    /// Calls that may still be running.
    pub(crate) open: Vec<OpenCall>,
    /// The time in the newest name.
    pub(crate) named_at: Timestamp,
    /// How far each folder of linked objects has come, by its path in the store.
    pub(crate) links: BTreeMap<String, Links>,
    /// The store's files as they were left.
    pub(super) spool_mark: Mark,
    pub(crate) packs: BTreeMap<String, Mark>,
    pub(super) has_links: bool,
    /// The project's own setting, for when another project's session prunes this store.
    pub(crate) keep_days: Option<u32>,
    pub(crate) sizes: Sizes,
    /// What the last walk left out, for the user.
    pub(crate) shortfalls: Vec<Shortfall>,
    pub(crate) census: Census,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Links {
    /// When a repository's objects were last linked, the git state that they covered, and their folder's inode.
    pub(crate) at: Timestamp,
    pub(crate) state: ([Option<ObjectId>; 2], u64),
    /// They are on another file system, or cannot be linked for another reason.
    pub(crate) has_failed: bool,
}

/// In bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sizes {
    /// The data files that the last walk held by copy.
    pub(crate) data: u64,
    pub(crate) chunks: u64,
    /// The chunks added since the last maintenance.
    pub(crate) new_chunks: u64,
    /// The pins whose files are gone, as of the last maintenance.
    pub(crate) pins: u64,
    /// The packs, just after pruning last rewrote them.
    pub(crate) repacked: u64,
    /// The whole store, as of the last maintenance.
    pub(crate) total: Option<u64>,
    /// What the other projects' stores leave to this one, if that is less than its own limit.
    pub(crate) allowance: Option<u64>,
}

/// Which folders have too many ignored paths for a hook to look at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Census {
    /// The limit that it was taken for.
    pub(crate) limit: u32,
    /// How many ignored paths a walk may meet before another census could help.
    pub(crate) paths: u64,
    pub(crate) crowded: Vec<StoredPath>,
    /// The files in those folders that git does not ignore.
    pub(crate) kept: Vec<StoredPath>,
    /// The last walk gave no reason to count again.
    pub(crate) is_current: bool,
}

/// A call that may still be running.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OpenCall {
    pub id: String,
    pub session: String,
    pub agent: Option<String>,
    pub call: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub likeness: Option<String>,
    pub opened_at: Timestamp,
    /// Empty for the default one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub client: String,
    /// Its checkpoint has only the files that it names.
    #[serde(default)]
    pub is_edit: bool,
    /// It is a command that has been running since an earlier turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_resumed: bool,
    /// It has been closed, and is closed again only if the client reports its end after all.
    pub is_provisional: bool,
    /// It was closed with no word of when its call ended.
    #[serde(default)]
    pub is_presumed: bool,
    pub transcript: Option<String>,
    /// The user was asked for permission, and may have refused or worked meanwhile.
    pub waited: bool,
    /// The call returned, and its work goes on in the background.
    pub in_background: bool,
    /// It is an edit that has returned, and whose file a hook may still format.
    #[serde(default)]
    pub awaits_formatter: bool,
    /// When the project was last looked at while the user was being asked.
    pub(crate) watched_until: Option<Timestamp>,
    /// When its command was last seen not to have started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) not_before: Option<Timestamp>,
    /// When a command that may be its own was last seen running, after the user was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seen_running: Option<Timestamp>,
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
        self.links.values_mut().for_each(|links| *links = Links::default());
    }

    /// Reads it without the lock. Returns `None` if it is damaged, or in the middle of a write.
    pub(crate) fn peek(folder: &Path) -> Option<Self> {
        match files::if_present(std::fs::read(folder.join(FILE))).ok()? {
            Some(bytes) if !bytes.is_empty() => serde_json::from_slice(&bytes).ok(),
            _ => Some(Self::default()),
        }
    }
}
