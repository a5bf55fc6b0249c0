//! Saves a folder: one `lstat` a path, and more only for what changed since the last walk.

mod cache;
mod census;
mod clock;
mod content;
mod folder;
mod policy;
mod visit;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use alfred_base::files;
use alfred_base::stamp::Stamp;
use alfred_base::sys::{self, Dir};
pub(crate) use cache::Cache;
pub(crate) use census::choose_crowded;
pub(crate) use clock::{Class, Clock, Pace};
pub(crate) use policy::{Choices, Policy, RESTORE_TEMPORARY};
pub(crate) use visit::breadth_first;
use visit::{Inherited, Tally, Walk};

use super::entry::Entry;
use super::store::{Objects, SMALL_FILE};
use super::{Checkpoints, Gap, Unheld, twins};
use crate::project::GitFolders;
use crate::scan::PARALLEL_WEIGHT;

/// What all walks of one snapshot share.
pub(crate) struct Saver<'a> {
    pub(crate) objects: &'a Objects,
    pub(crate) checkpoints: &'a Checkpoints<'a>,
    /// From before any file is looked at.
    started: SystemTime,
    pub(crate) clock: Clock,
    /// The bytes of data that are held by copy: those of the last walk, and what this one adds.
    data_bytes: AtomicU64,
    /// A link has been removed, which has changed its file's ctime.
    pub(crate) has_released: AtomicBool,
    has_many_twins: AtomicBool,
    findings: Mutex<Findings>,
}

/// What walks come across besides files.
#[derive(Default)]
pub(crate) struct Findings {
    /// Every path that is not held by a copy or a clone, and whether that is only for now.
    pub(crate) unheld: Vec<(Unheld, bool)>,
    /// The working trees inside the folders walked.
    pub(crate) repositories: Vec<(PathBuf, GitFolders)>,
    pub(crate) counts: Vec<census::Count>,
    /// The files that have other names too, with their inodes.
    pub(crate) twins: Vec<(PathBuf, u64)>,
}

impl<'a> Saver<'a> {
    pub(crate) fn new(checkpoints: &'a Checkpoints<'a>, objects: &'a Objects, clock: Clock, data_bytes: u64) -> Self {
        let (has_released, has_many_twins, findings) = Default::default();
        let (started, data_bytes) = (SystemTime::now(), data_bytes.into());
        Self { objects, checkpoints, started, clock, data_bytes, has_released, has_many_twins, findings }
    }

    pub(crate) fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Saves the folder `root`, and brings its cache up to date.
    pub(crate) fn save_folder(
        &self,
        root: &Path,
        policy: Policy<'_>,
        cache: Option<Cache>,
    ) -> io::Result<(Entry, Tally)> {
        let (old, weight) = cache.as_ref().map_or((None, 0), |cache| (cache.root, cache.records.weight));
        if old.is_none() {
            self.objects.expect_many();
        }
        let is_parallel = weight == 0 && !matches!(policy, Policy::GitFolder) || weight > PARALLEL_WEIGHT;
        let records = cache.as_ref().map(|cache| &cache.records);
        let walk = Walk { saver: self, root_path: root, root: Dir::open(root)?, policy, cache: records, is_parallel };
        let salt =
            if let Policy::WorkingTree(choices) = policy { Stamp::of_value(choices.salt()) } else { Stamp::MISSING };
        let rules_changed = cache.as_ref().is_none_or(|cache| cache.salt != salt);
        let (top, stat) = (Entry { flags: 0, ..Entry::folder(Default::default()) }, walk.root.own_stat()?);
        let visited = walk.folder(b"", &stat, top, None, old, &Inherited { rules_changed, ..Inherited::default() })?;
        let (seen, sum) = visited.filter(|(seen, _)| seen.entry.is_folder()).ok_or(io::ErrorKind::PermissionDenied)?;
        cache.map_or(Ok(()), |cache| cache.save(seen, salt, self.objects.spool.commit()?))?;
        Ok((seen.entry, sum))
    }

    /// Saves whatever is at the absolute `path`, which is `None` if a symlink leads there.
    pub(crate) fn save_path(&self, path: &Path) -> io::Result<Option<Entry>> {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name().map(sys::bytes)) else {
            return Ok(None);
        };
        let root = match files::if_present(Dir::open(folder)) {
            Ok(Some(root)) if files::resolve_from(&self.checkpoints.project.root, folder) == folder => root,
            Ok(_) => return Ok(None),
            Err(error) if sys::is_link_error(&error) => return Ok(None),
            Err(_) => {
                self.note_unheld(path, Gap::Unreadable, false);
                return Ok(Some(Entry::unsaved(Gap::Unreadable, 0)));
            }
        };
        let device = root.own_stat()?.id.device;
        let walk =
            Walk { saver: self, root_path: folder, root, policy: Policy::Named, cache: None, is_parallel: false };
        let databases = walk.databases_in(b"", &[(name, None)], &|_| true);
        let visited =
            walk.visit(name, name, None, &Inherited { device, databases: &databases, ..Inherited::default() })?;
        Ok(visited.map(|(seen, _)| seen.entry).inspect(|entry| walk.report(|| name.to_vec(), *entry)))
    }

    pub(crate) fn note_unheld(&self, path: &Path, reason: Gap, is_pending: bool) {
        self.findings()
            .unheld
            .push((Unheld { path: self.checkpoints.project.relative(path).to_owned(), reason }, is_pending));
    }

    /// Whether this walk could hold an unchanged path better than the last one did.
    fn may_improve(&self, old: Entry) -> bool {
        self.clock.pace == Pace::Background
            && (old.pin().is_some_and(|pin| !pin.is_clone()) || old.gap() == Some(Gap::NoRoom))
    }

    /// Data leaves a part of the store to history, and large files leave a part to small ones.
    fn take_room_for_data(&self, size: u64) -> bool {
        let quota = self.objects.size_limit / 8 * if size <= SMALL_FILE { 7 } else { 6 };
        let add = |held: u64| Some(held + size).filter(|wanted| *wanted <= quota);
        self.data_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).is_ok()
    }
}

impl Walk<'_> {
    fn note_twin(&self, path: &[u8], inode: u64) {
        if !matches!(self.policy, Policy::GitFolder) && !self.saver.has_many_twins.load(Ordering::Relaxed) {
            let found = &mut self.saver.findings().twins;
            found.push((self.saver.checkpoints.project.relative(&self.absolute(path)).to_owned(), inode));
            self.saver.has_many_twins.store(found.len() > twins::MOST, Ordering::Relaxed);
        }
    }

    /// Adds a path to the findings, if it is not held by a copy or a clone.
    fn report(&self, path: impl Fn() -> Vec<u8>, entry: Entry) {
        let is_linked = entry.pin().is_some_and(|pin| !pin.is_clone());
        let reason = match entry.gap() {
            Some(Gap::Special | Gap::OutOfScope | Gap::Repository) => None,
            gap => gap.or(is_linked.then_some(Gap::Linked)),
        };
        if let Some(reason) = reason {
            let is_pending = entry.has(Entry::AWAITS_COPY) || reason == Gap::NoTime;
            self.saver.note_unheld(&self.absolute(&path()), reason, is_pending);
        }
    }
}
