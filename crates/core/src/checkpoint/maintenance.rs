//! Work on the store that no hook waits for: catching up with the project, sealing, and checks.

use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind;
use std::time::{Duration, Instant};

use alfred_base::files;
use anyhow::{Result, ensure};
use foldhash::HashSet;
use jiff::Timestamp;
use serde::Serialize;

use super::journal::{self, Journal, Record};
use super::reach::{Need, Reach};
use super::store::{self, Head, LINKED, OWN_OBJECTS, ObjectId, PackWriter, Queue, has, open_odb};
use super::walk::Pace;
use super::{Checkpoint, Checkpoints, Target, export};

/// An empty file, whose time is that of the last complete round.
const MAINTAINED: &str = "maintained";
const MAINTENANCE_INTERVAL: Duration = Duration::from_secs(15 * 60);

/// Long enough for a waiting hook to take the lock.
const PAUSE: Duration = Duration::from_millis(10);

/// While catching up, the spool is sealed from this size on.
const LONG_SPOOL: u64 = 128 << 20;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Usage {
    pub count: usize,
    /// Not counting what is shared with the project.
    pub bytes: u64,
}

impl Checkpoints<'_> {
    /// Whether a conversation's start should be followed by [`Self::maintain`].
    pub fn is_maintenance_due(&self) -> bool {
        // No age at all means that the clock was set back, which must not put maintenance off.
        !files::age(&self.folder.join(MAINTAINED)).is_ok_and(|age| !age.is_zero() && age < MAINTENANCE_INTERVAL)
    }

    /// Saves what hooks had no time for, seals the spool and prunes, unless another process is at it.
    pub fn maintain(&self) -> Result<()> {
        let Some(_maintenance) = self.lock_maintenance(false)? else {
            return Ok(());
        };
        self.add_background_deletions()?;
        for call in self.open_calls()?.iter().filter(|call| call.is_overdue()) {
            let ending = if call.is_provisional { super::Ending::Forgotten } else { call.presumed_ending() };
            self.close(&call.id, ending, false)?;
        }
        let allowance = self.allowance()?;
        self.update_head(|head| {
            (head.keep_days, head.sizes.allowance) = (Some(self.settings.keep_days), allowance);
            head.census.is_current &= head.census.crowded.is_empty() || !self.is_maintenance_due();
        })?;
        if self.refusal().is_none() && self.project.root.exists() {
            self.catch_up()?;
        }
        if self.lock()?.objects.spool.wants_sealing() {
            self.seal()?;
        }
        self.prune_if_due()?;
        files::replace_private_unsynced(&self.folder.join(MAINTAINED), b"")?;
        self.note_touched_paths()
    }

    /// Walks until all that can be held is, in slices that give way to hooks. Call with the maintenance lock held.
    pub(super) fn catch_up(&self) -> Result<()> {
        let background = Self { pace: Pace::Background, folder: self.folder.clone(), ..*self };
        let (queue, mut has_counted) = (Queue::of(&self.folder)?, false);
        while Instant::now() < self.deadline {
            let census = Head::peek(&self.folder).unwrap_or_default().census;
            if !has_counted && (!census.is_current || census.limit != self.settings.max_ignored_files) {
                self.take_census()?;
                has_counted = true;
            }
            let mut store = self.lock()?;
            let is_behind = background.capture(&mut store, &Target::whole_project())?.is_behind;
            store.save_head()?;
            let is_done = !is_behind && (has_counted || store.head.census.is_current);
            if store.unlock().spool.size() > LONG_SPOOL {
                self.seal()?;
            }
            if is_done {
                break;
            }
            std::thread::sleep(PAUSE);
            while !queue.is_empty() && Instant::now() < self.deadline {
                std::thread::sleep(PAUSE);
            }
        }
        Ok(())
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
        let packed = open_odb(&self.folder, &[OWN_OBJECTS, LINKED])?;
        let mut pack = PackWriter::new(&self.folder)?;
        let mut has_lost_objects = false;
        for (id, span) in spooled.iter().filter(|(id, _)| !has(&packed, *id)) {
            match objects.spool.read_intact(*id, *span)? {
                Some(bytes) => pack.add(&bytes)?,
                None => has_lost_objects = true,
            }
        }
        pack.finish()?;
        let sealed: HashSet<ObjectId> = spooled.into_iter().map(|(id, _)| id).collect();
        let mut store = self.lock()?;
        store.check_packs()?;
        store.replace_spool(|id| !sealed.contains(&id), has_lost_objects)?;
        // The old spool's blocks are freed when it is closed, which takes a while and needs no lock.
        drop(store);
        drop(objects);
        Ok(())
    }

    /// How many checkpoints there are to list.
    pub fn count(&self) -> Result<usize> {
        let journal = Journal::open(&self.folder)?;
        Ok(journal.count().saturating_sub(journal.count_denied()))
    }

    pub fn usage(&self) -> Result<Usage> {
        let pins = Head::peek(&self.folder).unwrap_or_default().sizes.pins;
        Ok(Usage {
            count: Journal::open(&self.folder)?.count(),
            bytes: store::bytes_without_pins(&self.folder)? + pins,
        })
    }

    /// Those of the newest `limit` checkpoints that have lost some of their files to damage.
    pub fn verify(&self, limit: usize) -> Result<Vec<Checkpoint>> {
        if !self.folder.exists() {
            return Ok(Vec::new());
        }
        let _maintenance = self.lock_maintenance(true)?;
        let (objects, journal) = self.open_for_reading()?;
        let mut intact = Reach::default();
        let is_there = &mut |Need { entry, .. }| {
            ensure!(objects.gap(entry)?.is_some() || entry.pin().is_some() || objects.has(entry.id)?);
            Ok(())
        };
        let mut is_broken = |call: &journal::RecordedCall| {
            call.needs().try_for_each(|need| intact.visit(&objects, need, is_there)).is_err()
        };
        Ok(journal.calls().take(limit).filter(|call| is_broken(call)).map(|call| call.open.checkpoint).collect())
    }

    /// After damage: drops what is unreadable, so that the next checkpoint saves every file afresh.
    /// Returns how many checkpoints were beyond saving.
    pub fn repair(&self) -> Result<usize> {
        let broken: HashSet<String> = self.verify(usize::MAX)?.into_iter().map(|checkpoint| checkpoint.id).collect();
        let _maintenance = self.lock_maintenance(true)?;
        self.seal()?;
        let mut store = self.lock()?;
        store.head.forget_links();
        store.replace_spool(|_| true, true)?;
        journal::remove_calls(&self.folder, &broken)?;
        Ok(broken.len())
    }

    /// Blanks the logged commands of the checkpoints that `is_forgotten` picks, of which none is from before `since`.
    pub fn scrub(&self, since: Timestamp, is_forgotten: impl Fn(&Checkpoint) -> bool) -> Result<()> {
        let journal = Journal::open(&self.folder)?;
        let mut recent = journal.calls().map(|call| call.open.checkpoint).take_while(|found| found.time >= since);
        if !recent.any(|checkpoint| is_forgotten(&checkpoint)) {
            return Ok(());
        }
        let _maintenance = self.lock_maintenance(true)?;
        let _store = self.lock()?;
        let mut records: Vec<Record> = Journal::open(&self.folder)?.records().collect();
        for record in &mut records {
            if let Record::Open(open) = record
                && is_forgotten(&open.checkpoint)
            {
                open.checkpoint.summary.clear();
            }
        }
        journal::rewrite(&self.folder, records.into_iter())?;
        files::if_present(fs::remove_dir_all(self.folder.join(export::VIEW)))?;
        Ok(())
    }
}
