//! The list of a snapshot's files that have hard links: for each, its inode, its path and a zero.
//!
//! Writing to a file that a call has *made* a link would change an unrelated file, as in a package
//! manager's store. Only the inode tells that from a file that the call has written in place.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use alfred_base::sys;
use anyhow::Result;
use bstr::ByteSlice;

use super::entry::{Entry, Kind};
use super::snapshot::Snapshot;
use super::store::{ObjectId, Objects};

/// A project with more is a linked copy as a whole, and listing them would slow every hook.
pub(super) const MOST: usize = 2000;

pub(super) fn store(objects: &Objects, mut found: Vec<(PathBuf, u64)>) -> io::Result<Option<ObjectId>> {
    if found.is_empty() || found.len() > MOST {
        return Ok(None);
    }
    found.sort_unstable();
    let record = |(path, inode): &(PathBuf, u64)| [&inode.to_le_bytes(), sys::bytes(path), b"\0"].concat();
    objects.store(&found.iter().flat_map(record).collect::<Vec<u8>>()).map(Some)
}

/// The inode of each file of `snapshot` that had other names.
pub(super) fn read(objects: &Objects, snapshot: &Snapshot) -> Result<BTreeMap<PathBuf, u64>> {
    let bytes = match snapshot.twins {
        Some(id) if objects.gap(as_file(id))?.is_none() => objects.read(id)?,
        _ => Vec::new(),
    };
    let (mut rest, mut found) = (&bytes[..], BTreeMap::new());
    while let Some((inode, record)) = rest.split_first_chunk()
        && let Some((path, next)) = record.split_once_str(b"\0")
    {
        found.insert(sys::path(path).into(), u64::from_le_bytes(*inode));
        rest = next;
    }
    Ok(found)
}

pub(super) fn as_file(id: ObjectId) -> Entry {
    Entry { kind: Kind::File, flags: 0, mode: 0o600, id }
}
