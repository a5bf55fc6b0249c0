//! Keeps a store within its age and size.
//!
//! When room is short, the first to go is history that git has dropped, then old versions of large and
//! ignored files, and only then whole checkpoints. Packs are pruned by copying what is kept into a new one.

mod inventory;
mod keeper;
mod others;
mod sweep;

use std::fs;
use std::time::Duration;

use alfred_base::files;
use anyhow::{Context, Result};
use foldhash::HashSet;
use inventory::Inventory;
use jiff::{SignedDuration, Timestamp};
use keeper::{Budget, Keeper};
use serde::Serialize;
use sweep::{Sweep, live_roots, own_packs, remove_leftovers};

use super::journal::{Journal, Record, RecordedCall};
use super::store::{LINKED, PINS, RETIRED};
use super::{Checkpoints, Settings, git};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Each lookup tries every pack, so they are merged once there are this many.
const MOST_PACKS: usize = 40;

/// Which checkpoints stay.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub max_age: Duration,
    pub max_bytes: u64,
    /// So many of the newest stay whatever their age and size, and whatever the clock says. Unless it
    /// is zero, the last version of a file that was lost in the past day stays too.
    pub at_least: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Pruned {
    pub removed: usize,
    pub kept: usize,
    /// The versions of large and ignored files that went from checkpoints that are kept.
    pub versions: usize,
    pub freed_bytes: u64,
    /// The stores of other projects, deleted or long unused, that went whole.
    pub other_stores: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Occasion {
    Typed,
    DryRun,
    /// It goes well below the limit, which leaves time until the next round.
    Background,
}

impl Retention {
    pub fn of(settings: &Settings) -> Self {
        Self { max_age: DAY * settings.keep_days, max_bytes: settings.store_limit(), at_least: 20 }
    }
}

impl Checkpoints<'_> {
    pub fn prune(&self, retention: Retention, dry_run: bool) -> Result<Pruned> {
        let _maintenance = self.lock_maintenance(true)?;
        let before = self.usage()?.bytes;
        let retention =
            Retention { max_bytes: retention.max_bytes.min(self.allowance()?.unwrap_or(u64::MAX)), ..retention };
        let pruned = self.prune_locked(retention, if dry_run { Occasion::DryRun } else { Occasion::Typed })?;
        self.note_size()?;
        let freed_bytes = before.saturating_sub(self.usage()?.bytes);
        Ok(Pruned { freed_bytes, other_stores: self.prune_other_stores(dry_run)?, ..pruned })
    }

    /// Call with the maintenance lock held.
    pub(super) fn prune_if_due(&self) -> Result<()> {
        let retention = Retention { max_bytes: self.lock()?.objects.size_limit, ..Retention::of(self.settings) };
        let has_pins = fs::read_dir(self.folder.join(PINS)).is_ok_and(|mut pins| pins.next().is_some());
        if has_pins || self.is_stale(retention, DAY)? || self.usage()?.bytes > retention.max_bytes {
            self.prune_locked(retention, Occasion::Background)?;
        }
        self.note_size()?;
        self.prune_other_stores(false).map(drop)
    }

    fn note_size(&self) -> Result<()> {
        let bytes = self.usage()?.bytes;
        self.update_head(|head| (head.sizes.total, head.sizes.new_chunks) = (Some(bytes), 0))
    }

    /// Whether checkpoints are older than they may be by more than `slack`, or packs too many.
    fn is_stale(&self, retention: Retention, slack: Duration) -> Result<bool> {
        let journal = Journal::open(&self.folder)?;
        let oldest = journal.records().find(|record| matches!(record, Record::Open(_)));
        let is_too_old = oldest.is_some_and(|open| age(open.time()) > retention.max_age.saturating_add(slack));
        Ok(is_too_old && journal.count() > retention.at_least || own_packs(&self.folder)?.len() > 2 * MOST_PACKS)
    }

    fn prune_locked(&self, retention: Retention, occasion: Occasion) -> Result<Pruned> {
        let pruned = self.try_pruning(retention, occasion);
        // The next walk must not rely on what could not be read.
        if pruned.is_err() && occasion != Occasion::DryRun {
            self.lock()?.replace_spool(|_| true, true)?;
        }
        pruned.context("pruning stopped before it removed anything that a checkpoint needs; if that lasts, run `alfred-hooks doctor`")
    }

    fn try_pruning(&self, retention: Retention, occasion: Occasion) -> Result<Pruned> {
        let (writes, is_background) = (occasion != Occasion::DryRun, occasion == Occasion::Background);
        if writes {
            self.seal()?;
        }
        let is_over = self.usage()?.bytes > retention.max_bytes;
        let is_stale = self.is_stale(retention, if is_background { DAY } else { Duration::ZERO })?;
        let has_dropped_history = !git::dropped_files(&self.folder.join(LINKED))?.is_empty()
            || is_over && !git::object_files(&self.folder.join(RETIRED))?.is_empty();
        let old_packs = own_packs(&self.folder)?;
        let packed: u64 = old_packs.iter().map(|file| files::disk_use(file)).sum();

        let store = self.lock()?;
        let (journal, live, sizes) = (Journal::open(&self.folder)?, live_roots(&store)?, store.head.sizes.clone());
        let drops_live = sizes.data > retention.max_bytes || retention.max_age.is_zero() && retention.at_least == 0;
        let objects = store.unlock();
        let mut calls: Vec<RecordedCall> = journal.calls().collect();
        let is_too_old = |call: &RecordedCall| is_stale && age(call.open.checkpoint.time) > retention.max_age;
        let young = (retention.at_least..calls.len()).find(|at| is_too_old(&calls[*at])).unwrap_or(calls.len());
        let mut inventory = Inventory::take(&objects, &live, &calls[..young], drops_live)?;
        let reach = std::mem::take(&mut inventory.live_reach);

        // Whether the packs have to be rewritten shows in what the checkpoints need besides them.
        let mut keeper = Keeper::default();
        let mut budget = Budget::new(retention, &mut keeper, &objects, &inventory)?;
        budget.keep(&mut keeper, inventory.essential.iter().flatten())?;
        let has_grown = !is_background || packed > sizes.repacked + sizes.repacked / 8;
        let is_packed = |version: &&inventory::Version| {
            version.entry.pin().is_none() && !inventory.large.contains(&version.entry.id)
        };
        let packed_versions =
            inventory.versions.iter().filter(is_packed).map(|version| version.size).sum::<u64>().min(packed);
        let is_tight =
            packed + keeper.bytes() > budget.ceiling || is_over && packed_versions > retention.max_bytes / 16;
        let mut kept = young;
        if is_stale || drops_live || has_dropped_history && (is_over || !is_background) || has_grown && is_tight {
            if writes {
                self.prepare_repacking(drops_live)?;
            }
            keeper = Keeper::start_repacking(&self.folder)?;
            budget = Budget::new(retention, &mut keeper, &objects, &inventory)?;
            budget.ceiling -= if is_background { (budget.ceiling - keeper.bytes()) / 4 } else { 0 };
            kept = budget.keep_calls(&mut keeper)?;
        } else {
            // The versions in the packs get their turn when those are rewritten, and push out no other meanwhile.
            budget.ceiling = budget.ceiling.saturating_sub(packed - packed_versions);
        }
        let mut pruned_ids = budget.keep_versions(&mut keeper, kept)?;
        let pruned = Pruned { removed: calls.len() - kept, kept, versions: pruned_ids.len(), ..Pruned::default() };
        if !writes {
            return Ok(pruned);
        }

        pruned_ids.extend(&inventory.pruned);
        let dropped: HashSet<String> = calls.drain(kept..).map(|call| call.open.checkpoint.id).collect();
        let mut sweep = Sweep { checkpoints: self, keeper, reach, journal_length: journal.length(), old_packs };
        sweep.run(&dropped, pruned_ids)?;
        self.prune_histories(&calls, &sweep.keeper, &budget)?;
        let Keeper { chunk_bytes, pin_bytes, .. } = sweep.keeper;
        self.update_head(|head| (head.sizes.chunks, head.sizes.pins) = (chunk_bytes, pin_bytes))?;
        remove_leftovers(&self.folder);
        Ok(pruned)
    }

    /// Makes walks stop relying on what the new pack will not have.
    fn prepare_repacking(&self, drops_live: bool) -> Result<()> {
        let mut store = self.lock()?;
        store.head.forget_links();
        if drops_live {
            store.head.sizes.data = 0;
            store.replace_spool(|_| true, true)?;
        }
        store.save_head()?;
        Ok(git::retire_dropped(&self.folder)?)
    }
}

fn age(time: Timestamp) -> Duration {
    Timestamp::now().duration_since(time).max(SignedDuration::ZERO).unsigned_abs()
}
