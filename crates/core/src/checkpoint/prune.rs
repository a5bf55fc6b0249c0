//! Drops old checkpoints, by copying what the others need into one new pack.
//!
//! The copying runs without the store's lock. The journal is rewritten before any object goes, so a
//! kill at any instant leaves every listed checkpoint whole.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use foldhash::HashSet;
use git2::Odb;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::capture::CACHES;
use super::entry::Entry;
use super::journal::{self, Journal, Record};
use super::maintenance::{SCRATCH, reach};
use super::store::{self, Head, LINKED, OWN_OBJECTS, ObjectId, Objects, PackWriter, RETIRED, Store, has, open_odb};
use super::walk::Cache;
use super::{Checkpoints, FOLDER, Settings, export, git};
use crate::files;
use crate::project::known_projects;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// Each lookup tries every pack, so they are merged once there are this many.
const MOST_PACKS: usize = 40;

/// The store of a project that still exists goes after so many times its `keep_days` without use.
const IDLE_FACTOR: u32 = 6;

/// Which checkpoints stay.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    pub max_age: Duration,
    pub max_bytes: u64,
    /// So many of the newest stay whatever their age and size, and whatever the clock says.
    pub at_least: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Pruned {
    pub removed: usize,
    pub kept: usize,
    pub freed_bytes: u64,
    /// The stores of other projects, deleted or long unused, that went whole.
    pub other_stores: usize,
}

impl Retention {
    pub fn of(settings: &Settings) -> Self {
        Self { max_age: DAY * settings.keep_days, max_bytes: settings.store_limit(), at_least: 20 }
    }
}

impl Checkpoints<'_> {
    pub fn prune(&self, retention: Retention, dry_run: bool) -> Result<Pruned> {
        let _maintenance = self.lock_maintenance(true)?;
        let has_dropped_history = || git::dropped_files(&self.folder).next().is_some();
        let pruned = if self.exceeds(retention)? || has_dropped_history() {
            self.prune_locked(retention, dry_run)?
        } else {
            Pruned { kept: Journal::open(&self.folder)?.count(), ..Pruned::default() }
        };
        Ok(Pruned { other_stores: self.prune_other_stores(dry_run), ..pruned })
    }

    /// Call with the maintenance lock held.
    pub(super) fn prune_if_due(&self) -> Result<()> {
        let retention = Retention::of(self.settings);
        if self.exceeds(Retention { max_age: retention.max_age + DAY, ..retention })? {
            // Going well below the limit leaves time until the next round.
            self.prune_locked(Retention { max_bytes: retention.max_bytes / 4 * 3, ..retention }, false)?;
        }
        self.prune_other_stores(false);
        Ok(())
    }

    fn exceeds(&self, retention: Retention) -> Result<bool> {
        let journal = Journal::open(&self.folder)?;
        let oldest = journal.records().find_map(|record| match record {
            Record::Open(open) => Some(open.checkpoint.time),
            Record::Close(_) => None,
        });
        let is_too_old =
            oldest.is_some_and(|time| age(time) > retention.max_age) && journal.count() > retention.at_least;
        Ok(is_too_old
            || files::disk_use(&self.folder) > retention.max_bytes
            || own_packs(&self.folder).len() > 2 * MOST_PACKS)
    }

    fn prune_locked(&self, retention: Retention, dry_run: bool) -> Result<Pruned> {
        let size_before = files::disk_use(&self.folder);
        if !dry_run {
            self.seal()?;
            let mut store = self.lock()?;
            store.head.forget_links();
            store.save_head()?;
            git::retire_dropped(&self.folder)?;
        }
        let old_packs = own_packs(&self.folder);
        let retired: Vec<(PathBuf, fs::Metadata)> = git::object_files(&self.folder.join(RETIRED))
            .map(|file| self.folder.join(RETIRED).join(file))
            .filter_map(|file| Some((file.clone(), file.metadata().ok()?)))
            .collect();
        // A checkpoint can only need history that the project dropped after it was taken.
        let is_needed_at = |metadata: &fs::Metadata, time: Timestamp| metadata.ctime() >= time.as_second() - 2;
        let history_size =
            |time| retired.iter().filter(|(_, file)| is_needed_at(file, time)).map(|(_, file)| file.len()).sum::<u64>();

        let store = self.lock()?;
        let (journal, cache_roots) = (Journal::open(&self.folder)?, self.cache_roots(&store)?);
        let objects = store.unlock();
        let mut copier = Copier::new(&self.folder)?;
        let mut dropped: HashSet<String> = HashSet::default();
        let (mut kept, mut oldest_kept) = (0, Timestamp::MAX);
        copier.copy(&objects, cache_roots)?;
        for step in journal.steps() {
            let time = step.open.checkpoint.time;
            let fits = || {
                dropped.is_empty()
                    && age(time) <= retention.max_age
                    && copier.pack.size + history_size(time) <= retention.max_bytes
            };
            if kept < retention.at_least || fits() {
                copier.copy(&objects, step.roots())?;
                (kept, oldest_kept) = (kept + 1, oldest_kept.min(time));
            } else {
                dropped.insert(step.open.checkpoint.id);
            }
        }
        let mut pruned = Pruned { removed: dropped.len(), kept, ..Pruned::default() };
        if dry_run {
            return Ok(pruned);
        }
        let mut new_packs = vec![copier.finish_pack(&self.folder)?];

        // Hooks have gone on meanwhile, and may rely on anything in the old packs.
        let mut store = self.lock()?;
        let journal = Journal::open(&self.folder)?;
        copier.copy(&store.objects, self.cache_roots(&store)?)?;
        for step in journal.steps().filter(|step| !dropped.contains(&step.open.checkpoint.id)) {
            copier.copy(&store.objects, step.roots())?;
        }
        new_packs.push(copier.finish_pack(&self.folder)?);
        if copier.has_lost_objects {
            store.replace_spool(|_| true, true)?;
        }
        journal::rewrite(
            &self.folder,
            journal.records().filter(|record| match record {
                Record::Open(open) => !dropped.contains(&open.checkpoint.id),
                Record::Close(close) => !dropped.contains(&close.id),
            }),
        )?;
        files::if_present(fs::remove_dir_all(self.folder.join(export::VIEW)))?;
        let is_new = |file: &&PathBuf| new_packs.iter().flatten().any(|name| file.file_stem() == Some(name.as_ref()));
        store.head.packs.clear();
        store.save_head()?;
        for file in old_packs.iter().filter(|file| !is_new(file)) {
            files::if_present(fs::remove_file(file))?;
        }
        store.check_packs()?;
        store.save_head()?;
        drop(store);
        retired
            .iter()
            .filter(|(_, file)| !is_needed_at(file, oldest_kept))
            .try_for_each(|(file, _)| fs::remove_file(file))?;
        remove_leftovers(&self.folder);
        pruned.freed_bytes = size_before.saturating_sub(files::disk_use(&self.folder));
        Ok(pruned)
    }

    /// The next walk takes it that these, and all beneath them, are in the store.
    fn cache_roots(&self, store: &Store) -> Result<Vec<Entry>> {
        let mut roots = Vec::new();
        for name in CACHES {
            roots.extend(Cache::open(&self.folder, name, store.objects.spool.position())?.root.map(|root| root.entry));
        }
        Ok(roots)
    }

    fn prune_other_stores(&self, dry_run: bool) -> usize {
        let others = known_projects(self.environment).into_iter().filter(|(_, state)| *state != self.project.state);
        let is_removed = |(root, state): &(PathBuf, PathBuf)| {
            let folder = state.join(FOLDER);
            let keep_days = Head::peek(&folder).and_then(|head| head.keep_days).unwrap_or(self.settings.keep_days);
            let limit = DAY * keep_days * if root.exists() { IDLE_FACTOR } else { 1 };
            let last_use = folder.join(journal::FILE).metadata().or_else(|_| folder.metadata());
            let is_stale = last_use.is_ok_and(|file| is_older(&file, limit));
            is_stale && (dry_run || store::remove(&folder).is_ok())
        };
        others.filter(is_removed).count()
    }
}

/// Copies objects into a new pack, except those that the project shares with us.
struct Copier {
    pack: PackWriter,
    linked: Option<Odb<'static>>,
    seen: HashSet<(ObjectId, bool)>,
    copied: HashSet<ObjectId>,
    has_lost_objects: bool,
}

impl Copier {
    fn new(store: &Path) -> Result<Self> {
        let (seen, copied) = Default::default();
        Ok(Self {
            pack: PackWriter::new(store)?,
            linked: open_odb(store, &[LINKED]).ok(),
            seen,
            copied,
            has_lost_objects: false,
        })
    }

    /// An object that is lost already does not stop the pruning; a failure to write does.
    fn copy(&mut self, objects: &Objects, roots: impl IntoIterator<Item = Entry>) -> Result<()> {
        let mut written = Ok(());
        for root in roots {
            let reached = reach(objects, root, &mut self.seen, &mut |id| {
                if written.is_ok() && !has(self.linked.as_ref(), id) && self.copied.insert(id) {
                    written = self.pack.add(&objects.read(id)?);
                }
                Ok(())
            });
            self.has_lost_objects |= reached.is_err();
        }
        Ok(written?)
    }

    fn finish_pack(&mut self, store: &Path) -> Result<Option<String>> {
        std::mem::replace(&mut self.pack, PackWriter::new(store)?).finish()
    }
}

/// Everything in our pack folder, each index before its pack.
fn own_packs(store: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(store.join(OWN_OBJECTS).join("pack")).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    files.sort();
    files
}

/// Removes what killed processes left behind.
fn remove_leftovers(store: &Path) {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let temporary = entries(store).filter(|entry| entry.file_name().to_string_lossy().starts_with('.'));
    for entry in temporary.chain(entries(&store.join(SCRATCH))) {
        if entry.metadata().is_ok_and(|file| is_older(&file, DAY)) {
            let _ = fs::remove_dir_all(entry.path()).or_else(|_| fs::remove_file(entry.path()));
        }
    }
}

fn is_older(file: &fs::Metadata, limit: Duration) -> bool {
    file.modified().ok().and_then(|time| SystemTime::now().duration_since(time).ok()).is_some_and(|age| age > limit)
}

fn age(time: Timestamp) -> Duration {
    Timestamp::now().duration_since(time).max(SignedDuration::ZERO).unsigned_abs()
}
