//! Work on the store that no hook waits for: the first snapshot, sealing, and checks.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;
use tempfile::TempDir;

use super::entry::{self, Entry, Kind};
use super::journal::{self, Journal, Record};
use super::store::{LINKED, OWN_OBJECTS, ObjectId, Objects, PackWriter, has, open_odb};
use super::walk::TimeLimit;
use super::{Checkpoints, Target, export};
use crate::files;

pub(super) const SCRATCH: &str = "scratch";

/// An empty file, whose time is that of the last complete round.
const MAINTAINED: &str = "maintained";
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(15 * 60);

/// How long the first snapshot holds the lock at a time, so that hooks get their turn.
const SLICE: Duration = Duration::from_millis(700);

/// Long enough for a waiting hook to take the lock.
const PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Usage {
    pub count: usize,
    /// Not counting the objects that are shared with the project.
    pub bytes: u64,
}

pub(super) fn scratch_folder(store: &Path) -> io::Result<TempDir> {
    files::create_private_folder(&store.join(SCRATCH))?;
    tempfile::tempdir_in(store.join(SCRATCH))
}

impl Checkpoints<'_> {
    /// Whether a conversation's start should be followed by [`Self::maintain`].
    pub fn is_maintenance_due(&self) -> bool {
        let last = self.folder.join(MAINTAINED).metadata().and_then(|file| file.modified());
        !last.is_ok_and(|last| last.elapsed().is_ok_and(|elapsed| elapsed < MAINTENANCE_INTERVAL))
    }

    /// Brings the walk cache up to date, seals the spool and prunes, unless another process is at it.
    pub fn maintain(&self) -> Result<()> {
        let Some(_maintenance) = self.lock_maintenance(false)? else {
            return Ok(());
        };
        for step in self.open_steps()?.iter().filter(|step| step.is_overdue()) {
            self.close(
                &step.id,
                if step.is_provisional { super::Ending::Forgotten } else { step.presumed_ending() },
                false,
            )?;
        }
        let mut rereads_rules = true;
        while self.refusal().is_none() && self.project.root.exists() && Instant::now() < self.deadline {
            let mut store = self.lock()?;
            let slice = Self { deadline: Instant::now() + SLICE, folder: self.folder.clone(), ..*self };
            let captured =
                slice.capture_within(&mut store, &Target::whole_project(), TimeLimit::Reading(SLICE), rereads_rules)?;
            store.head.keep_days = Some(self.settings.keep_days);
            store.save_head()?;
            drop(store);
            if captured.is_complete {
                break;
            }
            rereads_rules = false;
            std::thread::sleep(PAUSE);
        }
        if self.lock()?.objects.spool.wants_sealing() {
            self.seal()?;
        }
        self.prune_if_due()?;
        Ok(files::replace_private(&self.folder.join(MAINTAINED), b"")?)
    }

    /// Only one process at a time removes anything from the store. Returns `None` if another does
    /// and `waits` is false.
    pub(super) fn lock_maintenance(&self, waits: bool) -> Result<Option<File>> {
        let file = files::open_private(&self.folder.join("maintenance.lock"), OpenOptions::new().write(true))?;
        match files::lock_until(&file, if waits { self.deadline } else { Instant::now() }) {
            Err(error) if error.kind() == ErrorKind::TimedOut && !waits => Ok(None),
            result => Ok(result.map(|()| Some(file))?),
        }
    }

    /// Compresses the spool into a pack, without the store's lock for most of the time.
    /// Call with the maintenance lock held.
    pub(super) fn seal(&self) -> Result<()> {
        let mut store = self.lock()?;
        store.check_packs()?;
        let objects = store.unlock();
        let spooled = objects.spool.objects();
        if spooled.is_empty() {
            return Ok(());
        }
        let packed = open_odb(&self.folder, &[OWN_OBJECTS, LINKED]).ok();
        let mut pack = PackWriter::new(&self.folder)?;
        let mut has_lost_objects = false;
        for (id, span) in spooled.iter().filter(|(id, _)| !has(packed.as_ref(), *id)) {
            match objects.spool.read(*span)? {
                bytes if ObjectId::of(&bytes) == *id => pack.add(&bytes)?,
                _ => has_lost_objects = true,
            }
        }
        pack.finish()?;
        let sealed: HashSet<ObjectId> = spooled.into_iter().map(|(id, _)| id).collect();
        let mut store = self.lock()?;
        store.check_packs()?;
        store.replace_spool(|id| !sealed.contains(&id), has_lost_objects)
    }

    pub fn usage(&self) -> Result<Usage> {
        Ok(Usage { count: Journal::open(&self.folder)?.count(), bytes: files::disk_use(&self.folder) })
    }

    /// Names each of the newest `limit` checkpoints that could not be restored whole.
    pub fn verify(&self, limit: usize) -> Result<Vec<String>> {
        if !self.folder.exists() {
            return Ok(Vec::new());
        }
        let _maintenance = self.lock_maintenance(true)?;
        let (objects, journal) = self.open_for_reading()?;
        let mut intact = HashSet::default();
        let mut problems = Vec::new();
        for step in journal.steps().take(limit) {
            // Packs have checksums of their own, and reading them all would take long.
            let is_there = &mut |id| {
                if objects.is_packed(id) { Ok(()) } else { objects.read(id).map(drop) }
            };
            if step.roots().try_for_each(|root| reach(&objects, root, &mut intact, is_there)).is_err() {
                problems.push(format!("{} has lost some of its files", step.open.checkpoint.name));
            }
        }
        Ok(problems)
    }

    /// After damage: drops what is unreadable, so that the next checkpoint saves every file afresh.
    /// Returns how many checkpoints were beyond saving.
    pub fn repair(&self) -> Result<usize> {
        let broken = self.verify(usize::MAX)?;
        let _maintenance = self.lock_maintenance(true)?;
        self.seal()?;
        let mut store = self.lock()?;
        store.head.forget_links();
        store.replace_spool(|_| true, true)?;
        let is_broken = |name: &str| broken.iter().any(|problem| problem.starts_with(name));
        let journal = Journal::open(&self.folder)?;
        journal::rewrite(
            &self.folder,
            journal
                .records()
                .filter(|record| !matches!(record, Record::Open(open) if is_broken(&open.checkpoint.name))),
        )?;
        Ok(broken.len())
    }

    /// Blanks the logged commands of the checkpoints that `is_forgotten` picks.
    pub fn scrub(&self, is_forgotten: impl Fn(&super::Checkpoint) -> bool) -> Result<()> {
        if !self.folder.exists() {
            return Ok(());
        }
        let _maintenance = self.lock_maintenance(true)?;
        let _store = self.lock()?;
        let mut records: Vec<Record> = Journal::open(&self.folder)?.records().collect();
        let mut has_changed = false;
        for record in &mut records {
            if let Record::Open(open) = record
                && is_forgotten(&open.checkpoint)
            {
                open.checkpoint.summary.clear();
                has_changed = true;
            }
        }
        if has_changed {
            journal::rewrite(&self.folder, records.into_iter())?;
            files::if_present(fs::remove_dir_all(self.folder.join(export::VIEW)))?;
        }
        Ok(())
    }
}

/// Calls `visit` once for each object at or beneath `entry` that is not in `seen`. An object joins
/// `seen` only when all beneath it has been visited.
pub(super) fn reach(
    objects: &Objects,
    entry: Entry,
    seen: &mut HashSet<(ObjectId, bool)>,
    visit: &mut impl FnMut(ObjectId) -> Result<()>,
) -> Result<()> {
    // A file may have the very bytes of a listing, and must not stand in for it.
    let key = (entry.id, entry.is_folder());
    if matches!(entry.kind, Kind::Unsaved(_)) || seen.contains(&key) {
        return Ok(());
    }
    if entry.is_folder() {
        let listing = objects.read(entry.id)?;
        // The other children are worth keeping even if one is lost.
        let results: Vec<_> =
            entry::read_listing(&listing).map(|(_, child)| reach(objects, child, seen, visit)).collect();
        visit(entry.id)?;
        results.into_iter().collect::<Result<()>>()?;
    } else {
        visit(entry.id)?;
    }
    seen.insert(key);
    Ok(())
}
