//! Keeps a store within its age and size.
//!
//! When room is short, the first to go is history that git has dropped, then old versions of large and
//! ignored files, and only then whole checkpoints. Packs are pruned by copying what is kept into a new one.

mod inventory;
mod keeper;
mod others;
mod sweep;

use std::fs;
use std::path::Path;
use std::time::Duration;

use alfred_base::files;
use anyhow::{Context, Result};
use foldhash::HashSet;
use inventory::{Inventory, Version};
use jiff::{SignedDuration, Timestamp};
use keeper::Keeper;
use serde::Serialize;
use sweep::{DroppedHistory, Sweep, own_packs};

use super::capture::TREE_CACHE;
use super::journal::{Journal, Record, Step};
use super::reach::Need;
use super::store::{self, HISTORIES, LINKED, ObjectId, Objects, PINS, RETIRED, SCRATCH, SMALL_FILE, Store};
use super::walk::Cache;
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

/// What is left to give out.
struct Budget {
    retention: Retention,
    /// The size that the keeper may reach.
    ceiling: u64,
    is_disk_short: bool,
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
        let mut store = self.lock()?;
        (store.head.sizes.total, store.head.sizes.new_chunks) = (Some(bytes), 0);
        store.save_head()
    }

    /// Whether checkpoints are older than they may be by more than `slack`, or packs too many.
    fn is_stale(&self, retention: Retention, slack: Duration) -> Result<bool> {
        let journal = Journal::open(&self.folder)?;
        let oldest = journal.records().find_map(|record| match record {
            Record::Open(open) => Some(open.checkpoint.time),
            _ => None,
        });
        let is_too_old = oldest.is_some_and(|time| age(time) > retention.max_age.saturating_add(slack));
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
        let sheds_live = sizes.data > retention.max_bytes || retention.max_age.is_zero() && retention.at_least == 0;
        let objects = store.unlock();
        let mut steps: Vec<Step> = journal.steps().collect();
        let is_too_old = |step: &Step| is_stale && age(step.open.checkpoint.time) > retention.max_age;
        let young = steps
            .iter()
            .skip(retention.at_least)
            .position(is_too_old)
            .map_or(steps.len(), |at| at + retention.at_least);
        let inventory = Inventory::take(&objects, &live, &steps[..young], sheds_live)?;

        // Whether the packs have to be rewritten shows in what the checkpoints need besides them.
        let mut keeper = Keeper::default();
        let mut budget = Budget::new(&self.folder, retention, &mut keeper, &objects, &inventory)?;
        inventory
            .essential
            .iter()
            .flatten()
            .try_for_each(|entry| keeper.keep(&objects, *entry, Some(&inventory.large)))?;
        let has_grown = !is_background || packed > sizes.repacked + sizes.repacked / 8;
        let is_packed =
            |version: &&Version| version.entry.pin().is_none() && !inventory.large.contains(&version.entry.id);
        let packed_versions =
            inventory.versions.iter().filter(is_packed).map(|version| version.size).sum::<u64>().min(packed);
        let is_tight =
            packed + keeper.bytes() > budget.ceiling || is_over && packed_versions > retention.max_bytes / 16;
        let mut kept = young;
        if is_stale || sheds_live || has_dropped_history && (is_over || !is_background) || has_grown && is_tight {
            if writes {
                self.prepare_repacking(sheds_live)?;
            }
            keeper = Keeper::start_repacking(&self.folder)?;
            budget = Budget::new(&self.folder, retention, &mut keeper, &objects, &inventory)?;
            budget.ceiling -= if is_background { (budget.ceiling - keeper.bytes()) / 4 } else { 0 };
            kept = budget.keep_steps(&mut keeper, &objects, &inventory)?;
        } else {
            // The versions in the packs get their turn when those are rewritten, and push out no other meanwhile.
            budget.ceiling = budget.ceiling.saturating_sub(packed - packed_versions);
        }
        let mut pruned_ids = budget.keep_versions(&mut keeper, &objects, &inventory, kept)?;
        let pruned = Pruned { removed: steps.len() - kept, kept, versions: pruned_ids.len(), ..Pruned::default() };
        if !writes {
            return Ok(pruned);
        }

        pruned_ids.extend(&inventory.pruned);
        let dropped: HashSet<String> = steps.drain(kept..).map(|step| step.open.checkpoint.id).collect();
        let mut sweep = Sweep {
            checkpoints: self,
            keeper,
            reach: inventory.live_reach,
            journal_length: journal.length(),
            old_packs,
        };
        sweep.run(&dropped, pruned_ids)?;
        self.prune_histories(&steps, &sweep.keeper, &budget)?;
        let mut store = self.lock()?;
        (store.head.sizes.chunks, store.head.sizes.pins) = (sweep.keeper.chunk_bytes, sweep.keeper.pin_bytes);
        store.save_head()?;
        drop(store);
        remove_leftovers(&self.folder);
        Ok(pruned)
    }

    /// Makes walks stop relying on what the new pack will not have.
    fn prepare_repacking(&self, sheds_live: bool) -> Result<()> {
        let mut store = self.lock()?;
        store.head.forget_links();
        if sheds_live {
            store.head.sizes.data = 0;
            store.replace_spool(|_| true, true)?;
        }
        store.save_head()?;
        Ok(git::retire_dropped(&self.folder)?)
    }

    /// Removes the history that repositories have dropped, if no checkpoint can need it or no room is left.
    fn prune_histories(&self, steps: &[Step], keeper: &Keeper, budget: &Budget) -> Result<()> {
        let oldest = steps.iter().map(|step| step.open.checkpoint.time).min().unwrap_or(Timestamp::MAX);
        let snapshots = steps.iter().flat_map(|step| [Some(&step.open.before), step.after()]).flatten();
        let folders = snapshots
            .flat_map(|snapshot| &snapshot.repositories)
            .map(|(key, nested)| nested.common.as_ref().unwrap_or(key));
        let folders: std::collections::BTreeSet<_> = folders.collect();
        let named: HashSet<String> =
            folders.into_iter().map(|folder| git::history_of(self, &self.project.root.join(&**folder))).collect();
        let mut room = budget.ceiling.saturating_sub(keeper.bytes());
        let mut trim = |dropped: DroppedHistory, otherwise: Timestamp| {
            let fits = dropped.bytes_needed_at(oldest) <= room;
            room -= if fits { dropped.bytes_needed_at(oldest) } else { 0 };
            dropped.trim_to(if fits { oldest } else { otherwise.max(oldest) })
        };
        let spared_from = if budget.spares(Timestamp::now()) { Timestamp::now() - DAY } else { Timestamp::MAX };
        for name in files::names_in(&self.folder.join(HISTORIES))? {
            let key = format!("{HISTORIES}/{}", name.display());
            let history = self.folder.join(&key);
            if named.contains(&key) {
                trim(DroppedHistory::of(&history, git::dropped_files(&history)?)?, spared_from)?;
                continue;
            }
            let (trash, store) = (store::scratch_folder(&self.folder)?, self.lock()?);
            // A step that began meanwhile may have removed a repository that no earlier one knew.
            let is_new = Journal::open(&self.folder)?.steps().next().is_some_and(|step| {
                steps.first().is_none_or(|known| known.open.checkpoint.id != step.open.checkpoint.id)
            });
            if !is_new && !store.head.links.keys().any(|linked| linked.starts_with(&key)) {
                fs::rename(history, trash.path().join(name))?;
            }
            drop(store);
        }
        // Checkpoints may rely on these for their files, unless the new pack has all that they need.
        if keeper.is_repacking() {
            let retired = self.folder.join(RETIRED);
            let has_repository = self.project.root.join(git::OWN_GIT).exists();
            trim(
                DroppedHistory::of(&retired, git::object_files(&retired)?)?,
                if has_repository { Timestamp::MAX } else { spared_from },
            )?;
        }
        Ok(())
    }
}

impl Budget {
    /// Keeps what is live. That never takes the last quarter of the limit from history.
    fn new(
        store: &Path,
        retention: Retention,
        keeper: &mut Keeper,
        objects: &Objects,
        inventory: &Inventory,
    ) -> Result<Self> {
        inventory.live.iter().try_for_each(|entry| keeper.keep(objects, *entry, Some(&inventory.large)))?;
        let (free, total) = alfred_base::sys::free_space(store)?;
        let ceiling = retention.max_bytes.max(keeper.bytes() + retention.max_bytes / 4);
        Ok(Self { retention, ceiling, is_disk_short: free < (total / 20).min(2 << 30) })
    }

    /// Returns how many of the newest steps stay.
    fn keep_steps(&self, keeper: &mut Keeper, objects: &Objects, inventory: &Inventory) -> Result<usize> {
        for (kept, essential) in inventory.essential.iter().enumerate() {
            if kept >= self.retention.at_least && keeper.bytes() > self.ceiling {
                return Ok(kept);
            }
            essential.iter().try_for_each(|entry| keeper.keep(objects, *entry, Some(&inventory.large)))?;
        }
        Ok(inventory.essential.len())
    }

    /// Returns the versions that the newest `kept` steps have to do without.
    fn keep_versions(
        &self,
        keeper: &mut Keeper,
        objects: &Objects,
        inventory: &Inventory,
        kept: usize,
    ) -> Result<HashSet<ObjectId>> {
        let mut pruned = HashSet::default();
        for Version { entry, size, rank, step, time } in inventory.versions.iter().filter(|version| version.step < kept)
        {
            let cost = keeper.cost(objects, *entry, *size)?;
            // The version just before the present one, or the last of a file that is gone.
            let is_spared =
                *rank <= 1 && self.spares(*time) && (*step < self.retention.at_least || entry.pin().is_some());
            // A second name for a file that lives on elsewhere only gets in its tools' way.
            let is_idle_link = entry.pin().is_some() && cost == Some(0) && age(*time) > DAY;
            // Kept now, it would look like the last copy of a deleted file to the next pruning.
            let is_shed = *rank == u32::MAX && cost.is_some_and(|cost| cost > 0 && *size > SMALL_FILE);
            if is_idle_link
                || is_shed
                || !is_spared && cost.is_some_and(|cost| cost > 0 && keeper.bytes() + cost > self.ceiling)
            {
                pruned.insert(entry.id);
            } else {
                keeper.pin_bytes += cost.filter(|_| entry.pin().is_some()).unwrap_or(0);
                keeper.keep(objects, *entry, Some(&inventory.large))?;
            }
        }
        Ok(pruned)
    }

    /// Whether what was lost at `time` stays although it is over the limit.
    fn spares(&self, time: Timestamp) -> bool {
        self.retention.at_least > 0 && !self.is_disk_short && age(time) < DAY
    }
}

/// The next walk takes it that these, and all beneath them, are in the store.
fn live_roots(store: &Store) -> Result<Vec<Need>> {
    let mut roots = Vec::new();
    for name in files::names_in(&store.folder)? {
        if let Some(name) = name.to_str().and_then(|name| name.strip_suffix(".cache")) {
            let root = Cache::open(&store.folder, name, store.objects.spool.position())?.root;
            roots.extend(root.map(|root| Need::root(root.entry, name != TREE_CACHE)));
        }
    }
    Ok(roots)
}

/// Removes what killed processes left behind.
fn remove_leftovers(store: &Path) {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let temporary = entries(store).filter(|entry| entry.file_name().to_string_lossy().starts_with('.'));
    for entry in temporary.chain(entries(&store.join(SCRATCH))) {
        if entry.metadata().and_then(|file| file.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DAY))
        {
            let _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
        }
    }
}

fn age(time: Timestamp) -> Duration {
    Timestamp::now().duration_since(time).max(SignedDuration::ZERO).unsigned_abs()
}
