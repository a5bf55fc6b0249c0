//! Removes what a pruning does not keep. Hooks go on meanwhile, and whatever they come to rely on stays.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use alfred_base::files;
use alfred_base::sys::Stat;
use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;

use super::DAY;
use super::keeper::{Budget, Keeper};
use crate::checkpoint::capture::TREE_CACHE;
use crate::checkpoint::journal::{self, Journal, RecordedCall};
use crate::checkpoint::reach::{Need, Reach};
use crate::checkpoint::store::{self, HISTORIES, OWN_OBJECTS, ObjectId, RETIRED, SCRATCH, Store, scratch_folder};
use crate::checkpoint::walk::Cache;
use crate::checkpoint::{Checkpoints, export, git};

/// How long the store's lock is held at a time.
const SLICE: Duration = Duration::from_millis(30);

pub(super) struct Sweep<'a> {
    pub(super) checkpoints: &'a Checkpoints<'a>,
    pub(super) keeper: Keeper,
    /// Has been through nothing but what is kept.
    pub(super) reach: Reach,
    /// How much of the journal has been accounted for.
    pub(super) journal_length: usize,
    /// The files in our pack folder when the pruning began.
    pub(super) old_packs: Vec<PathBuf>,
}

impl Sweep<'_> {
    /// The journal is rewritten before any object goes, so a kill at any instant leaves every listed
    /// checkpoint whole, but for the `pruned` content.
    pub(super) fn run(&mut self, dropped_calls: &HashSet<String>, mut pruned: HashSet<ObjectId>) -> Result<()> {
        let folder = &self.checkpoints.folder;
        self.keeper.finish_pack(folder)?;
        // Freeing a large file takes a while, so under the lock it is only moved.
        let trash = scratch_folder(folder)?;
        let discard =
            |file: &Path| files::if_present(fs::rename(file, trash.path().join(file.file_name().unwrap_or_default())));

        let mut store = self.lock()?;
        let (lists, pins) = (store.objects.large.ids()?, store.objects.pins.all()?);
        self.keeper.finish_pack(folder)?;
        pruned.retain(|id| !self.keeper.ids.contains(id));
        store.objects.set_pruned(&pruned)?;
        if !dropped_calls.is_empty() {
            journal::remove_calls(folder, dropped_calls)?;
            self.journal_length = Journal::open(folder)?.length();
        }
        store.objects.pins.retain_copied(|copy| self.keeper.ids.contains(&copy) || pruned.contains(&copy))?;
        discard(&folder.join(export::VIEW))?;
        if self.keeper.is_repacking() {
            store.head.packs.clear();
            store.save_head()?;
            let is_new =
                |file: &&PathBuf| self.keeper.new_packs.iter().any(|name| file.file_stem() == Some(name.as_ref()));
            self.old_packs.iter().filter(|file| !is_new(file)).try_for_each(|file| discard(file).map(drop))?;
            store.check_packs()?;
            store.head.sizes.repacked = self.keeper.packed_bytes();
        }
        store.save_head()?;
        let objects = store.unlock();

        let (large, pins) = (&objects.large, pins.into_iter().map(|pin| (pin.0, objects.pins.path(pin))));
        let mut held: Vec<(ObjectId, PathBuf)> =
            lists.into_iter().map(|id| (id, large.list_path(id))).chain(pins).collect();
        held.retain(|(id, _)| !self.keeper.ids.contains(id));
        self.in_slices(
            held,
            |keeper, (id, file)| if keeper.ids.contains(id) { Ok(()) } else { discard(file).map(drop) },
        )?;

        let kept = |keeper: &Keeper| keeper.chunks.iter().map(|chunk| large.chunk_path(*chunk)).collect::<HashSet<_>>();
        let (mut wanted, mut chunks) = (kept(&self.keeper), large.chunk_files()?);
        chunks.retain(|file| !wanted.contains(file));
        self.in_slices(chunks, |keeper, file| {
            if wanted.len() < keeper.chunks.len() {
                wanted = kept(keeper);
            }
            if wanted.contains(file) { Ok(()) } else { files::if_present(fs::remove_file(file)).map(drop) }
        })
    }

    fn in_slices<T>(
        &mut self,
        mut items: Vec<T>,
        mut remove: impl FnMut(&Keeper, &T) -> std::io::Result<()>,
    ) -> Result<()> {
        while !items.is_empty() {
            let store = self.lock()?;
            let end = Instant::now() + SLICE;
            while let Some(item) = items.pop_if(|_| Instant::now() < end) {
                remove(&self.keeper, &item)?;
            }
            drop(store);
            std::thread::sleep(if items.is_empty() { Duration::ZERO } else { SLICE / 3 });
        }
        Ok(())
    }

    /// Locks the store, and keeps all that has come to be needed since it was last locked.
    fn lock(&mut self) -> Result<Store> {
        let store = self.checkpoints.lock()?;
        let journal = Journal::open(&store.folder)?;
        let recent = journal.records_from(self.journal_length).filter_map(journal::Record::into_snapshot);
        let needs: Vec<Need> = recent.flat_map(|snapshot| Need::roots(&snapshot).collect::<Vec<_>>()).collect();
        for need in needs.into_iter().chain(live_roots(&store)?) {
            let is_held = |need: Need| store.objects.gap(need.entry).map(|gap| gap.is_none());
            let mut keep =
                |need: Need| if is_held(need)? { self.keeper.keep(&store.objects, need.entry, None) } else { Ok(()) };
            self.reach.visit(&store.objects, need, &mut keep)?;
        }
        self.journal_length = journal.length();
        Ok(store)
    }
}

/// Everything in our pack folder, each index before its pack.
pub(super) fn own_packs(store: &Path) -> std::io::Result<Vec<PathBuf>> {
    let folder = store.join(OWN_OBJECTS).join("pack");
    let mut files: Vec<PathBuf> = files::names_in(&folder)?.into_iter().map(|name| folder.join(name)).collect();
    files.sort();
    Ok(files)
}

/// The next walk takes it that these, and all beneath them, are in the store.
pub(super) fn live_roots(store: &Store) -> Result<Vec<Need>> {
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
pub(super) fn remove_leftovers(store: &Path) {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let temporary = entries(store).filter(|entry| entry.file_name().to_string_lossy().starts_with('.'));
    let paths = temporary.chain(entries(&store.join(SCRATCH))).map(|entry| entry.path());
    for path in paths.filter(|path| files::is_older_than(path, DAY)) {
        let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
    }
}

impl Checkpoints<'_> {
    /// Removes the history that repositories have dropped, if no checkpoint can need it or no room is left.
    pub(super) fn prune_histories(&self, calls: &[RecordedCall], keeper: &Keeper, budget: &Budget<'_>) -> Result<()> {
        let oldest = calls.iter().map(|call| call.open.checkpoint.time).min().unwrap_or(Timestamp::MAX);
        let nested = calls.iter().flat_map(RecordedCall::ends).flat_map(|snapshot| &snapshot.repositories);
        let folders: BTreeSet<_> = nested.map(|(key, nested)| nested.common.as_ref().unwrap_or(key)).collect();
        let named: HashSet<String> =
            folders.into_iter().map(|folder| git::history_of(self, &self.project.root.join(&**folder))).collect();
        let mut room = budget.ceiling.saturating_sub(keeper.bytes());
        // Keeps what the oldest checkpoint may need of `dropped` if that fits, or else what one from `otherwise` may.
        let mut trim = |history: &Path, dropped: Vec<PathBuf>, otherwise: Timestamp| -> io::Result<()> {
            let stats = dropped.iter().map(|name| Stat::of(&history.join(name))).collect::<io::Result<Vec<_>>>()?;
            // A checkpoint can only need what was dropped after it.
            let is_needed = |file: &Stat, at: Timestamp| file.changed.seconds >= at.as_second() - git::SLACK;
            let needed: u64 = stats.iter().filter(|file| is_needed(file, oldest)).map(|file| file.size).sum();
            let (from, taken) = if needed <= room { (oldest, needed) } else { (otherwise.max(oldest), 0) };
            room -= taken;
            let mut others = dropped.iter().zip(&stats).rev().filter(|(_, file)| !is_needed(file, from));
            others.try_for_each(|(name, _)| files::if_present(fs::remove_file(history.join(name))).map(drop))
        };
        let spared_from = if budget.spares(Timestamp::now()) { Timestamp::now() - DAY } else { Timestamp::MAX };
        for name in files::names_in(&self.folder.join(HISTORIES))? {
            let key = format!("{HISTORIES}/{}", name.display());
            let history = self.folder.join(&key);
            if named.contains(&key) {
                trim(&history, git::dropped_files(&history)?, spared_from)?;
                continue;
            }
            let (trash, store) = (store::scratch_folder(&self.folder)?, self.lock()?);
            // A call that began meanwhile may have removed a repository that no earlier one knew.
            let is_new = Journal::open(&self.folder)?.calls().next().is_some_and(|call| {
                calls.first().is_none_or(|known| known.open.checkpoint.id != call.open.checkpoint.id)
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
            trim(&retired, git::object_files(&retired)?, if has_repository { Timestamp::MAX } else { spared_from })?;
        }
        Ok(())
    }
}
