//! Reads git's index file, versions 2 to 4, as `gitformat-index(5)` lays it out.
//!
//! libgit2 takes over ten times as long to load one.

use std::fs;
use std::ops::Range;

use alfred_base::files;

use crate::project::GitFolders;

#[derive(Default)]
pub(crate) struct Index {
    bytes: Vec<u8>,
    paths: Vec<u8>,
    entries: Vec<Entry>,
    id_length: usize,
}

pub(crate) struct Entry {
    path: Range<usize>,
    start: usize,
    pub(super) mode: u32,
    pub(crate) size: u32,
    /// Its stage and its marks.
    flags: u32,
}

impl Index {
    /// `None` if it is damaged, split or sparse. A repository without the file has an empty index.
    pub(crate) fn read(git: &GitFolders) -> Option<Self> {
        files::if_present(fs::read(git.private.join("index"))).ok()?.map_or(Some(Self::default()), Self::of)
    }

    /// A digest of what the index file `bytes` stages, which a refresh of its stat data leaves as it is.
    /// `None` if it is damaged, split or sparse.
    pub(crate) fn digest(bytes: Vec<u8>) -> Option<u64> {
        let index = Self::of(bytes)?;
        let mut facts = Vec::with_capacity(index.bytes.len());
        for (path, entry) in index.entries() {
            for part in [&entry.mode.to_le_bytes()[..], &entry.flags.to_le_bytes(), index.id(entry), path, b"\0"] {
                facts.extend_from_slice(part);
            }
        }
        Some(twox_hash::XxHash3_64::oneshot(&facts))
    }

    fn of(bytes: Vec<u8>) -> Option<Self> {
        let mut index = Self { bytes, ..Self::default() };
        // The file does not name its hash, but only the right length leads exactly to its end.
        [20, 32].into_iter().find_map(|id_length| index.parse(id_length))?;
        Some(index)
    }

    /// In the order of their paths' bytes.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&[u8], &Entry)> {
        self.entries.iter().map(|entry| (&self.paths[entry.path.clone()], entry))
    }

    fn id(&self, entry: &Entry) -> &[u8] {
        &self.bytes[entry.start + 40..][..self.id_length]
    }

    /// Whether `path` is tracked, or for a path that ends in `/`, anything beneath it.
    pub(crate) fn has(&self, path: &[u8]) -> bool {
        let first = self.entries.partition_point(|entry| &self.paths[entry.path.clone()] < path);
        let found = self.entries.get(first).map(|entry| &self.paths[entry.path.clone()]);
        found.is_some_and(|found| found == path || (path.ends_with(b"/") && found.starts_with(path)))
    }

    fn parse(&mut self, id_length: usize) -> Option<()> {
        let bytes = &self.bytes[..self.bytes.len().checked_sub(id_length)?];
        let number = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
        let short = |at: usize| Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
        let version = number(4).filter(|version| bytes.starts_with(b"DIRC") && (2..=4).contains(version))?;
        let count = number(8).map(|count| count as usize).filter(|&count| count < bytes.len() / 60 + 1)?;
        (self.paths, self.entries, self.id_length) =
            (Vec::with_capacity(bytes.len() / 2), Vec::with_capacity(count), id_length);
        let (mut start, mut path) = (12, 0..0);
        for _ in 0..count {
            let flags = short(start + 40 + id_length)?;
            let is_extended = flags & 0x4000 != 0;
            let more_flags = if is_extended { short(start + 42 + id_length)? } else { 0 };
            let mut name = start + 42 + id_length + 2 * usize::from(is_extended);
            let path_start = self.paths.len();
            if version == 4 {
                let kept = path.len().checked_sub(read_offset(bytes, &mut name)?)?;
                self.paths.extend_from_within(path.start..path.start + kept);
            }
            let name_end = name + memchr::memchr(0, bytes.get(name..)?)?;
            self.paths.extend_from_slice(&bytes[name..name_end]);
            path = path_start..self.paths.len();
            if path.is_empty() || path.len().min(0xFFF) != usize::from(flags & 0xFFF) {
                return None;
            }
            self.entries.push(Entry {
                path: path.clone(),
                start,
                mode: number(start + 24)?,
                size: number(start + 36)?,
                flags: u32::from(flags & 0xB000) << 16 | u32::from(more_flags),
            });
            start = if version == 4 { name_end + 1 } else { start + (name_end - start + 8) / 8 * 8 };
        }
        while start < bytes.len() {
            let content = bytes.get(start + 8..)?.get(..number(start + 4)? as usize)?;
            // An extension in lower case changes what the entries mean.
            if bytes[start].is_ascii_lowercase() {
                return None;
            }
            start += 8 + content.len();
        }
        (start == bytes.len()).then_some(())
    }
}

/// Git's variable-length integer.
fn read_offset(bytes: &[u8], position: &mut usize) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *bytes.get(*position)?;
        *position += 1;
        value = value.checked_mul(128)? | usize::from(byte & 127);
        if byte < 128 {
            return Some(value);
        }
        value = value.checked_add(1)?;
    }
}
