//! Compares the working tree with the index at one `stat` a path, and notes what needs a closer look.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::SystemTime;

use alfred_base::stamp::Stamp;
use alfred_base::{cache_file, parallel};
use bstr::ByteSlice;
use rustix::fs::AtFlags;

use super::index::{Entry, Index};
use crate::spec::Seen;

pub(super) const SUBMODULE: u32 = 0o160_000;
const FILE: u32 = 0o100_000;
const FOLDER: u32 = 0o040_000;
pub(super) const SPECS: &[u8] = b".moai/specs/";

/// What the pass makes of a tracked path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Finding {
    Same,
    Changed,
    /// Only the content, or git's settings, can tell.
    Doubtful,
}

pub(super) struct Survey {
    /// One for each entry of the index.
    pub(super) findings: Vec<Finding>,
    /// Paths in tracked folders that are untracked or ignored. A folder's ends in `/`.
    pub(super) strangers: Vec<Vec<u8>>,
    /// The SPECs, if their folder is tracked and in place.
    pub(super) specs: Option<Seen>,
}

enum Item<'a> {
    File(&'a [u8], &'a Entry),
    /// A path that is empty or ends in `/`, and a digest of the tracked names in it.
    Folder(&'a [u8], u64),
}

/// `cache` remembers the folders that held nothing but tracked names, so that they are not listed
/// again until they or those names change.
pub(super) fn survey(root: &Path, index: &Index, cache: Option<&Path>) -> Option<Survey> {
    let base = File::open(root).ok()?;
    let old_tidy = cache.map(cache_file::read_numbers).unwrap_or_default();
    let now = SystemTime::now();
    let items = items(index);
    let stat = |path: &[u8]| rustix::fs::statat(&base, path, AtFlags::SYMLINK_NOFOLLOW).ok();
    let looks = parallel::map(&items, |item| match *item {
        Item::File(_, entry) if entry.is_unwatched => (Finding::Same, 0),
        Item::File(path, entry) => stat(path).map_or((Finding::Changed, 0), |stat| {
            let is_spec = path.starts_with(SPECS) && kind(stat.st_mode) == FILE;
            (compare(entry, &stat, index.written), if is_spec { Stamp::of(&stat, now).0 } else { 0 })
        }),
        Item::Folder(path, names) => match stat(path.strip_suffix(b"/").unwrap_or(b".")) {
            // What lies behind a link that replaced a folder is not the folder's content.
            Some(stat) if kind(stat.st_mode) != FOLDER => (Finding::Changed, 0),
            Some(stat) => match Stamp::of(&stat, now) {
                Stamp::UNSETTLED => (Finding::Doubtful, 0),
                stamp if old_tidy.binary_search(&(stamp.0 ^ names)).is_ok() => (Finding::Same, stamp.0 ^ names),
                stamp => (Finding::Doubtful, stamp.0 ^ names),
            },
            None => (Finding::Changed, 0),
        },
    });
    let mut survey = Survey { findings: Vec::with_capacity(items.len()), strangers: Vec::new(), specs: None };
    let (mut tidy, mut unlisted) = (Vec::new(), Vec::new());
    let mut gone: Option<&[u8]> = None;
    for (item, &(finding, key)) in items.iter().zip(&looks) {
        let is_gone = |path: &[u8]| gone.is_some_and(|gone| path.starts_with(gone));
        match *item {
            Item::File(path, entry) if is_gone(path) && !entry.is_unwatched => survey.findings.push(Finding::Changed),
            Item::File(..) => survey.findings.push(finding),
            Item::Folder(path, _) if is_gone(path) => {}
            Item::Folder(path, _) => match finding {
                Finding::Same => tidy.push(key),
                Finding::Doubtful => unlisted.push((path, key)),
                Finding::Changed => gone = Some(path),
            },
        }
    }
    for ((_, key), strangers) in unlisted.iter().zip(parallel::map(&unlisted, |(path, _)| strangers(root, path, index)))
    {
        tidy.extend((strangers.is_empty() && *key != 0).then_some(key));
        survey.strangers.extend(strangers);
    }
    if index.has(SPECS) {
        survey.specs = specs(&base, now, items.iter().zip(looks), &survey.strangers);
    }
    tidy.sort_unstable();
    if let Some(cache) = cache.filter(|_| tidy != old_tidy) {
        cache_file::write_numbers(cache, &tidy);
    }
    Some(survey)
}

/// Every name in the folder of SPECs is tracked or a stranger, so the folder needs no listing.
fn specs<'a>(
    base: &File,
    now: SystemTime,
    looks: impl Iterator<Item = (&'a Item<'a>, (Finding, u64))>,
    strangers: &'a [Vec<u8>],
) -> Option<Seen> {
    let split = |path: &'a [u8]| {
        let inner = path.strip_prefix(SPECS).filter(|inner| inner.starts_with(b"SPEC-"))?;
        Some(inner.split_once_str("/").unwrap_or((inner, b"")))
    };
    let mut found: Vec<(&[u8], u64)> = strangers.iter().filter_map(|path| Some((split(path)?.0, 0))).collect();
    for (item, (finding, stamp)) in looks {
        match *item {
            Item::Folder(path, _) if SPECS.starts_with(path) && finding == Finding::Changed => {
                return None;
            }
            Item::Folder(..) => {}
            Item::File(path, _) => {
                found.extend(split(path).map(|(name, file)| (name, if file == b"spec.md" { stamp } else { 0 })))
            }
        }
    }
    found.sort_by_key(|&(name, stamp)| (name, stamp == 0));
    found.dedup_by_key(|(name, _)| *name);
    let stamps = found.into_iter().map(|(name, stamp)| {
        let file = [name, b"/spec.md"].concat();
        let stamp = if stamp == 0 { Stamp::at(base, [SPECS, &file].concat(), now) } else { Stamp(stamp) };
        (OsString::from_vec(file).into(), stamp)
    });
    Some(Seen(stamps.collect()))
}

/// The entries, each folder before what it holds.
fn items(index: &Index) -> Vec<Item<'_>> {
    let hasher = foldhash::quality::FixedState::default();
    let mut items = vec![Item::Folder(b"", 0)];
    let mut open: Vec<(&[u8], usize)> = vec![(b"", 0)];
    for (path, entry) in index.entries() {
        while open.pop_if(|(folder, _)| !path.starts_with(folder)).is_some() {}
        while let Some(&(folder, position)) = open.last() {
            let child = path[folder.len()..].find_byte(b'/').map(|slash| &path[..=folder.len() + slash]);
            if let Item::Folder(_, names) = &mut items[position] {
                *names = hasher.hash_one((*names, child.unwrap_or(path)));
            }
            let Some(child) = child else { break };
            open.push((child, items.len()));
            items.push(Item::Folder(child, 0));
        }
        items.push(Item::File(path, entry));
    }
    items
}

/// A mode's type differs between systems.
fn kind(mode: impl Into<u32>) -> u32 {
    mode.into() & 0o170_000
}

fn compare(entry: &Entry, stat: &rustix::fs::Stat, index_written: (u32, u32)) -> Finding {
    let is_same_kind = kind(stat.st_mode) == kind(entry.mode);
    let is_same_mode =
        is_same_kind && (entry.mode & 0o777 == 0 || (stat.st_mode & 0o100 == 0) == (entry.mode & 0o100 == 0));
    // Git records a size of zero for an entry whose times it could not trust.
    let is_resized = entry.size != stat.st_size as u32;
    let is_untouched = entry.modified == (stat.st_mtime as u32, stat.st_mtime_nsec as u32)
        && entry.changed == (stat.st_ctime as u32, stat.st_ctime_nsec as u32)
        && entry.modified < index_written;
    match () {
        () if entry.is_pending || (is_same_kind && is_resized && entry.size != 0) => Finding::Changed,
        () if is_same_mode && !is_resized && is_untouched => Finding::Same,
        () => Finding::Doubtful,
    }
}

/// The paths in `folder` that git could track: not sockets or pipes, and not `.git`.
pub(super) fn children(root: &Path, folder: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let entries = fs::read_dir(root.join(OsStr::from_bytes(folder))).into_iter().flatten().flatten();
    entries.filter_map(move |entry| {
        let (name, kind) = (entry.file_name(), entry.file_type().ok()?);
        let ending: &[u8] = if kind.is_dir() { b"/" } else { b"" };
        (name != ".git" && (kind.is_dir() || kind.is_file() || kind.is_symlink()))
            .then(|| [folder, name.as_bytes(), ending].concat())
    })
}

fn strangers(root: &Path, folder: &[u8], index: &Index) -> Vec<Vec<u8>> {
    let is_tracked =
        |path: &[u8]| index.has(path) || path.strip_suffix(b"/").is_some_and(|submodule| index.has(submodule));
    children(root, folder).filter(|path| !is_tracked(path)).collect()
}
