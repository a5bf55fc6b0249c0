//! Visits each path of a folder, and does more than `lstat` only for those that changed.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::Saver;
use super::cache::{Cache, FolderRecord, Seen};
use super::policy::{Candidate, Policy};
use crate::checkpoint::entry::{self, Entry, Gap, Identity, Kind};
use crate::checkpoint::store::{ObjectId, Refusal};
use crate::ignored::FolderRules;
use crate::stamp::Stamp;

/// Folders nested deeper are listed as unreadable, which bounds the walk's recursion.
const DEPTH_LIMIT: usize = 128;

/// One walk of one folder.
pub(super) struct Walk<'a> {
    pub(super) saver: &'a Saver<'a>,
    pub(super) root_path: &'a Path,
    pub(super) root: OwnedFd,
    pub(super) policy: Policy<'a>,
    pub(super) cache: Option<&'a Cache>,
    pub(super) index_changed: bool,
    pub(super) is_parallel: bool,
}

/// What a folder hands down to its children.
#[derive(Clone, Copy)]
pub(super) struct Inherited<'a> {
    pub(super) rules: Option<&'a FolderRules<'a>>,
    pub(super) rules_changed: bool,
    pub(super) in_ignored_folder: bool,
}

/// A path's state, and the weight of the cache records beneath it. `None` if it has vanished.
type Visit = io::Result<Option<(Seen, u64)>>;

impl Walk<'_> {
    pub(super) fn visit(&self, path: &[u8], name: &[u8], old: Option<Seen>, inherited: Inherited<'_>) -> Visit {
        let stat = match rustix::fs::statat(&self.root, path, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => stat,
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(None),
            Err(_) => return Ok(Some((unsaved(Gap::Unreadable, 0), 0))),
        };
        let file_type = FileType::from_raw_mode(stat.st_mode);
        let is_folder = file_type == FileType::Directory;
        let stamp = Stamp::of(&stat, self.saver.started);
        let known = old.filter(|_| !inherited.rules_changed);
        let depends_on_index = |old: &Seen| old.entry.has(Entry::MATCHES_RULE) || old.entry.gap().is_some();
        let settled = known.filter(|old| !(self.index_changed && depends_on_index(old)));
        if let Some(old) = settled.filter(|old| !old.entry.is_folder() && stamp.is_unchanged_from(Stamp(old.slot))) {
            return Ok(Some((old, 0)));
        }

        let candidate = Candidate { path, name, is_folder, size: stat.st_size as u64 };
        // Rules can tell a folder from a file, so a verdict holds only while the path stays what it was.
        let was_same_type = |old: &Seen| (old.entry.is_folder() || old.entry.mode == WAS_FOLDER) == is_folder;
        let flags = match settled.filter(was_same_type) {
            Some(old) => old.entry.flags & (Entry::MATCHES_RULE | Entry::IGNORED),
            None => {
                let matched = known.filter(was_same_type).map(|old| old.entry.has(Entry::MATCHES_RULE));
                self.policy.classify(
                    &candidate,
                    inherited.rules,
                    inherited.in_ignored_folder.then_some(true).or(matched),
                )
            }
        };
        let mut seen = match self.policy.gap(&candidate, flags, inherited.in_ignored_folder, self.saver.file_limit) {
            Some(gap) => Seen { slot: stamp.0, ..unsaved(gap, flags) },
            None if is_folder => return self.folder(path, &stat, flags, old, inherited),
            None => match old.filter(|old| matches!(old.entry.kind, Kind::File | Kind::Link)) {
                Some(old) if stamp.is_unchanged_from(Stamp(old.slot)) => {
                    Seen { entry: Entry { flags, ..old.entry }, ..old }
                }
                old => match self.content(path, &stat, old.map(|old| old.entry.id))? {
                    Ok((kind, id)) => {
                        Seen { entry: Entry { kind, flags, mode: permissions(&stat), id }, slot: stamp.0 }
                    }
                    Err(gap) => unsaved(gap, flags),
                },
            },
        };
        if is_folder {
            seen.entry.mode = WAS_FOLDER;
        }
        if let Some(gap @ (Gap::Ignored | Gap::TooLarge | Gap::Repository)) = seen.entry.gap() {
            let identity = Identity::at(&self.root_path.join(OsStr::from_bytes(path)));
            seen.entry.id.0[..8].copy_from_slice(&identity.map_or([0; 8], |identity| identity.0));
            if gap == Gap::TooLarge {
                // So that a step that changes the file shows up as having done so.
                let content = Stamp::of_value((stat.st_size, stat.st_mtime, stat.st_mtime_nsec));
                seen.entry.id.0[8..16].copy_from_slice(&content.0.to_le_bytes());
            }
        }
        Ok(Some((seen, 0)))
    }

    fn content(&self, path: &[u8], stat: &Stat, known: Option<ObjectId>) -> io::Result<Result<(Kind, ObjectId), Gap>> {
        let objects = self.saver.objects;
        Ok(match FileType::from_raw_mode(stat.st_mode) {
            FileType::Symlink => match rustix::fs::readlinkat(&self.root, path, Vec::new()) {
                Ok(target) => Ok((Kind::Link, objects.store(target.as_bytes())?)),
                Err(_) => Err(Gap::Unreadable),
            },
            FileType::RegularFile if !self.saver.has_time() => Err(Gap::NoTime),
            FileType::RegularFile => {
                // It may have become a FIFO or a symlink since it was looked at.
                let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
                let Ok(file) = rustix::fs::openat(&self.root, path, flags, Mode::empty()) else {
                    return Ok(Err(Gap::Unreadable));
                };
                match objects.store_file(&File::from(file), stat.st_size as u64, known)? {
                    Ok(id) => Ok((Kind::File, id)),
                    Err(Refusal::Unreadable) => Err(Gap::Unreadable),
                    Err(Refusal::NoRoom) => Err(Gap::NoRoom),
                }
            }
            _ => Err(Gap::Special),
        })
    }

    pub(super) fn folder(
        &self,
        path: &[u8],
        stat: &Stat,
        flags: u8,
        old: Option<Seen>,
        inherited: Inherited<'_>,
    ) -> Visit {
        let old = old.filter(|old| old.entry.is_folder());
        let record = old.and_then(|old| self.cache?.record(old.slot));
        let known = record.as_ref().map_or(&[][..], |record| &record.children);
        let stamp = Stamp::of(stat, self.saver.started);
        let names;
        let wanted: Vec<(&[u8], Option<Seen>)> =
            if record.as_ref().is_some_and(|old| stamp.is_unchanged_from(old.stamp)) {
                known.iter().map(|(name, seen)| (*name, Some(*seen))).collect()
            } else {
                names = match self.list(path) {
                    Ok(names) => names,
                    Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                    Err(_) => return Ok(Some((unsaved(Gap::Unreadable, flags), 0))),
                };
                let last_seen = |name| known.binary_search_by_key(&name, |(name, _)| *name).ok().map(|at| known[at].1);
                names.iter().map(|name| (&name[..], last_seen(&name[..]))).collect()
            };

        let has_rules = matches!(self.policy, Policy::WorkingTree { .. })
            && wanted.binary_search_by_key(&&b".gitignore"[..], |(name, _)| *name).is_ok();
        let rules_file = || Path::new(OsStr::from_bytes(path)).join(".gitignore");
        let rules_stamp =
            if has_rules { Stamp::at(&self.root, rules_file(), self.saver.started) } else { Stamp::MISSING };
        let rules = FolderRules::new(inherited.rules, path);
        let children = self.children(
            path,
            &wanted,
            Inherited {
                rules: if has_rules { Some(&rules) } else { inherited.rules },
                rules_changed: inherited.rules_changed
                    || record.as_ref().is_some_and(|old| !rules_stamp.is_unchanged_from(old.rules_stamp)),
                in_ignored_folder: flags & Entry::MATCHES_RULE != 0,
            },
        )?;

        let mut new = FolderRecord { stamp, rules_stamp, weight: 0, children: Vec::with_capacity(children.len()) };
        let mut entry = Entry { kind: Kind::Folder, flags, mode: permissions(stat), id: ObjectId::default() };
        for ((name, _), child) in wanted.iter().zip(children) {
            // A name that has just vanished may be back at once, so the folder is listed again.
            let Some((seen, weight)) = child else {
                new.stamp = Stamp::UNSETTLED;
                continue;
            };
            entry.flags |= seen.entry.flags & (Entry::HAS_GAP | Entry::HAS_SURPRISE);
            new.weight += weight;
            new.children.push((name, seen));
        }
        self.record_folder(entry, &new, old.zip(record.as_ref())).map(Some)
    }

    /// Stores the folder's listing and its cache record, unless the old ones will do.
    fn record_folder(
        &self,
        mut entry: Entry,
        new: &FolderRecord<'_>,
        old: Option<(Seen, &FolderRecord<'_>)>,
    ) -> io::Result<(Seen, u64)> {
        fn entries<'a>(record: &'a FolderRecord<'_>) -> impl Iterator<Item = (&'a [u8], Entry)> {
            record.children.iter().map(|(name, seen)| (*name, seen.entry))
        }
        if let Some((old, record)) = old
            && (record.stamp, record.rules_stamp, &record.children) == (new.stamp, new.rules_stamp, &new.children)
            && self.cache.is_some_and(|cache| !cache.is_rewriting)
        {
            entry.id = old.entry.id;
            return Ok((Seen { entry, ..old }, record.weight));
        }
        let mut listing = Vec::new();
        entries(new).for_each(|(name, child)| entry::push_to_listing(&mut listing, name, child));
        entry.id = match old.filter(|(_, record)| entries(record).eq(entries(new))) {
            Some((old, _)) => old.entry.id,
            None => self.saver.objects.store(&listing)?,
        };
        let (slot, weight) = self.cache.map_or((0, 0), |cache| cache.add(new, &listing));
        Ok((Seen { entry, slot }, weight))
    }

    fn children(
        &self,
        folder: &[u8],
        wanted: &[(&[u8], Option<Seen>)],
        inherited: Inherited<'_>,
    ) -> io::Result<Vec<Option<(Seen, u64)>>> {
        let new_path = || {
            let mut path = Vec::with_capacity(folder.len() + 64);
            path.extend_from_slice(folder);
            path.extend((!folder.is_empty()).then_some(b'/'));
            path
        };
        let start = folder.len() + usize::from(!folder.is_empty());
        let visit = |path: &mut Vec<u8>, (name, old): &(&[u8], Option<Seen>)| {
            path.truncate(start);
            path.extend_from_slice(name);
            self.visit(path, name, *old, inherited)
        };
        let may_be_much_work = |(_, old): &(_, Option<Seen>)| old.is_none_or(|old| old.entry.is_folder());
        if self.is_parallel && (wanted.len() > 100 || wanted.iter().any(may_be_much_work)) {
            return wanted.par_iter().map_init(new_path, visit).collect();
        }
        let (mut path, mut children) = (new_path(), Vec::with_capacity(wanted.len()));
        for child in wanted {
            children.push(visit(&mut path, child)?);
        }
        Ok(children)
    }

    fn list(&self, path: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        if path.iter().filter(|byte| **byte == b'/').count() >= DEPTH_LIMIT {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let entries = fs::read_dir(self.root_path.join(OsStr::from_bytes(path)))?;
        let mut names = entries.map(|entry| Ok(entry?.file_name().into_vec())).collect::<io::Result<Vec<_>>>()?;
        names.retain(|name| !self.policy.omits(name, path.is_empty()));
        names.sort_unstable();
        Ok(names)
    }
}

/// The mode of an unsaved entry that is a folder.
const WAS_FOLDER: u16 = 1;

fn unsaved(gap: Gap, flags: u8) -> Seen {
    Seen { entry: Entry::unsaved(gap, flags), slot: 0 }
}

fn permissions(stat: &Stat) -> u16 {
    (stat.st_mode & 0o7777) as u16
}
