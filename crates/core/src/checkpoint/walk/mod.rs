//! Saves a folder: one `lstat` a path, and more only for what changed since the last walk.

mod cache;
mod policy;
mod visit;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

pub(crate) use cache::Cache;
pub(crate) use policy::{Policy, RESTORE_TEMPORARY};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use visit::{Inherited, Walk};

use super::entry::{Entry, Gap};
use super::store::Objects;
use crate::ignored::Basis;

/// Below this cache weight, about 400 paths, starting threads costs more than they save.
const PARALLEL_WEIGHT: u64 = 22_000;

/// When a walk stops reading files. It still lists the rest, as not saved in time, and the next
/// walk goes on from there.
#[derive(Clone, Copy)]
pub(crate) enum TimeLimit {
    At(Instant),
    /// So long after the first file that had to be read.
    Reading(Duration),
}

/// What all walks of one snapshot share.
pub(crate) struct Saver<'a> {
    pub(crate) objects: &'a Objects,
    /// From before any file is looked at.
    pub(crate) started: SystemTime,
    pub(crate) file_limit: u64,
    time_limit: TimeLimit,
    first_read: OnceLock<Instant>,
    ran_out_of_time: AtomicBool,
}

impl<'a> Saver<'a> {
    pub(crate) fn new(objects: &'a Objects, file_limit: u64, time_limit: TimeLimit) -> Self {
        let (first_read, ran_out_of_time) = Default::default();
        Self { objects, started: SystemTime::now(), file_limit, time_limit, first_read, ran_out_of_time }
    }

    pub(crate) fn ran_out_of_time(&self) -> bool {
        self.ran_out_of_time.load(Ordering::Relaxed)
    }

    /// Saves the folder `root`, and brings its cache up to date.
    pub(crate) fn save_folder(&self, root: &Path, policy: Policy<'_>, cache: Cache, basis: Basis) -> io::Result<Entry> {
        if cache.root.is_none() {
            self.objects.expect_many();
        }
        let is_large = cache.weight == 0 && !matches!(policy, Policy::GitFolder) || cache.weight > PARALLEL_WEIGHT;
        let walk = Walk {
            saver: self,
            root_path: root,
            root: open_folder(root)?,
            policy,
            cache: Some(&cache),
            index_changed: !basis.index.is_unchanged_from(cache.basis.index),
            is_parallel: is_large,
        };
        let rules_changed = !basis.rules.is_unchanged_from(cache.basis.rules);
        let inherited = Inherited { rules: None, rules_changed, in_ignored_folder: false };
        let visited = walk.folder(b"", &rustix::fs::fstat(&walk.root)?, 0, cache.root, inherited)?;
        let (seen, _) = visited.filter(|(seen, _)| seen.entry.is_folder()).ok_or(io::ErrorKind::PermissionDenied)?;
        cache.save(seen, basis, self.objects.spool.commit()?)?;
        Ok(seen.entry)
    }

    /// Saves whatever is at the absolute `path`, which is `None` if a symlink leads there.
    pub(crate) fn save_path(&self, path: &Path) -> io::Result<Option<Entry>> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Ok(None);
        };
        let root = match open_folder(folder) {
            Ok(root) if crate::files::resolve(folder) == folder => root,
            Err(Errno::ACCESS) => return Ok(Some(Entry::unsaved(Gap::Unreadable, 0))),
            _ => return Ok(None),
        };
        let (policy, name) = (Policy::Named, name.as_bytes());
        let walk = Walk {
            saver: self,
            root_path: folder,
            root,
            policy,
            cache: None,
            index_changed: false,
            is_parallel: false,
        };
        let inherited = Inherited { rules: None, rules_changed: false, in_ignored_folder: false };
        Ok(walk.visit(name, name, None, inherited)?.map(|(seen, _)| seen.entry))
    }

    fn has_time(&self) -> bool {
        let deadline = match self.time_limit {
            TimeLimit::At(deadline) => deadline,
            TimeLimit::Reading(limit) => *self.first_read.get_or_init(Instant::now) + limit,
        };
        let has_time = Instant::now() < deadline;
        self.ran_out_of_time.fetch_or(!has_time, Ordering::Relaxed);
        has_time
    }
}

fn open_folder(path: &Path) -> rustix::io::Result<OwnedFd> {
    rustix::fs::open(path, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())
}
