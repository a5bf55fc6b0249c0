//! Takes a snapshot: the working tree, the state of every repository in it, and the paths that a call names.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use alfred_base::files;
use anyhow::{Context, Result, bail};

use super::entry::Entry;
use super::git::{GitSaver, OWN_GIT};
use super::journal::StoredPath;
use super::snapshot::{Reader, Snapshot};
use super::store::{Census, Queue, Store};
use super::walk::{Cache, Choices, Class, Clock, Pace, Policy, Saver, choose_crowded};
use super::{Checkpoints, Gap, Shortfall, Unheld, twins};
use crate::ignored::{Ignored, Rules};

pub(super) const TREE_CACHE: &str = "tree";

/// What a checkpoint is to hold, and what its call names. Paths are absolute, with no symlink among their folders.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The working tree, and the state of every repository in it.
    pub whole_project: bool,
    /// Paths that are saved one by one, inside the project or not.
    pub files: Vec<PathBuf>,
    /// Paths that are about to be lost, with all beneath them.
    pub destroys: Vec<PathBuf>,
    /// Git is about to discard changes to files that have no name here.
    pub discards: bool,
    /// Those that it destroys and may write in place, which a hard link does not survive.
    pub overwrites: Vec<PathBuf>,
    /// Paths that are about to be created, appended to or moved.
    pub writes: Vec<PathBuf>,
}

/// How well a checkpoint holds its target.
#[derive(Clone, Debug)]
pub struct Coverage {
    /// What the target destroys and the checkpoint does not hold, rebuildable folders included.
    pub unheld: Vec<Unheld>,
    /// Whether all of the project's own files were saved.
    pub is_complete: bool,
}

pub(super) struct Captured {
    pub(super) snapshot: Snapshot,
    pub(super) coverage: Coverage,
    /// It holds something less well than by a copy, so a call may lose that.
    pub(super) is_exposed: bool,
    /// Background work has something to catch up with.
    pub(super) is_behind: bool,
}

impl Target {
    pub fn whole_project() -> Self {
        Self { whole_project: true, ..Self::default() }
    }
}

impl Checkpoints<'_> {
    /// Why the project as a whole gets no checkpoints, if it does not.
    pub fn refusal(&self) -> Option<String> {
        let root = &self.project.root;
        self.environment.is_home_or_above(root).then(|| {
            format!(
                "{} holds far more than one project, so only edits are checkpointed there, not shell commands; \
                 start the agent in a project's folder",
                root.display()
            )
        })
    }

    /// How well a checkpoint would hold `target`. None is recorded.
    pub fn rehearse(&self, target: &Target) -> Result<Coverage> {
        let mut store = self.lock()?;
        let captured = self.capture(&mut store, target)?;
        store.commit().map(|()| captured.coverage)
    }

    /// What the last walk left out for good. It reads one small file and takes no lock.
    pub fn shortfalls(&self) -> Vec<Shortfall> {
        super::store::Head::peek(&self.folder).unwrap_or_default().shortfalls
    }

    pub(super) fn capture(&self, store: &mut Store, target: &Target) -> Result<Captured> {
        let mut wanted: Vec<PathBuf> = target.files.iter().map(|path| self.project.relative(path).to_owned()).collect();
        if target.whole_project {
            if let Some(refusal) = self.refusal() {
                bail!(refusal);
            }
            store.check_packs()?;
            if store.head.census.limit != self.settings.max_ignored_files {
                store.head.census = Census { limit: self.settings.max_ignored_files, ..Census::default() };
            }
            wanted.extend(store.head.census.kept.iter().map(|path| path.to_path_buf()));
        }
        let Store { objects, head, .. } = store;
        let queue = (self.pace == Pace::Background).then(|| Queue::of(&self.folder)).transpose()?;
        let saver = Saver::new(self, objects, Clock::new(self.pace, self.deadline, queue), head.sizes.data);
        let mut git = GitSaver::new(&saver, &mut head.links);
        let mut snapshot = Snapshot::default();
        let mut is_crowding = false;
        if target.whole_project {
            // Git's state and objects come first, so that the files that it has need no copy.
            snapshot.git = git.save_own().context("cannot save git's state")?;
            let choices = self.choices(&head.census)?;
            let cache = Cache::open(&self.folder, TREE_CACHE, objects.spool.position())?;
            let (root, sum) = match saver.save_folder(&self.project.root, Policy::WorkingTree(&choices), Some(cache)) {
                Err(error) if error.kind() == ErrorKind::NotFound && !self.project.root.exists() => {
                    (Entry::folder(objects.store(b"")?), Default::default())
                }
                result => result.context("cannot save the project's files")?,
            };
            (snapshot.tree, head.sizes.data) = (Some(root.id), sum.data_bytes);
            snapshot.mode = Some(root.mode);
            // Once a census has done what it can, only a change of the numbers calls for another.
            is_crowding = sum.data_paths > u64::from(self.settings.max_ignored_files).max(head.census.paths);
        }
        let ignored = Ignored::new(self.environment, self.project);
        for path in wanted {
            let entry = saver.save_path(&self.project.root.join(&path)).context("cannot save a file")?;
            // A file stays private after its rule is gone, and so does one whose rules cannot be read.
            let is_ignored =
                |entry: Entry| path.is_relative() && ignored.contains(&path, entry.is_folder()).unwrap_or(true);
            let entry = entry.map(|entry| Entry {
                flags: entry.flags | if is_ignored(entry) { Entry::IGNORED } else { 0 },
                ..entry
            });
            snapshot.overrides.insert(StoredPath(path), entry);
        }
        if target.whole_project {
            snapshot.repositories = git.save_nested().context("cannot save a repository inside the project")?;
        }
        snapshot.twins = twins::store(objects, std::mem::take(&mut saver.findings().twins))?;

        let mut found = std::mem::take(&mut saver.findings().unheld);
        found.sort_unstable();
        // What lies outside the project is saved for one call, and no later walk comes back to it.
        let inside = || found.iter().filter(|(unheld, _)| unheld.path.is_relative());
        let is_behind = inside().any(|(_, is_pending)| *is_pending);
        if target.whole_project {
            let lasting = found.iter().filter(|(_, is_pending)| !is_pending).map(|(unheld, _)| unheld);
            head.shortfalls =
                Shortfall::summarize(lasting.filter(|gap| gap.path.is_relative() || gap.reason == Gap::Repository));
            let is_uncounted = |(unheld, _): &(Unheld, bool)| match unheld.reason {
                Gap::Crowded => !head.census.crowded.iter().any(|crowded| **crowded == unheld.path),
                reason => reason == Gap::NoTime && self.pace != Pace::Background,
            };
            let crowded = inside().filter(|(unheld, _)| unheld.reason == Gap::Crowded).count();
            is_crowding |= crowded != head.census.crowded.len();
            head.census.is_current &= !is_crowding && !inside().any(is_uncounted);
        }
        let unheld: Vec<Unheld> = found.into_iter().map(|(unheld, _)| unheld).collect();
        let captured = Captured {
            is_exposed: unheld.iter().any(|unheld| unheld.reason.is_risk()),
            coverage: Coverage {
                unheld: self.at_stake(&Reader::new(objects), &snapshot, target, &unheld)?,
                is_complete: !saver.clock.has_run_out(Class::Source),
            },
            is_behind: is_behind || is_crowding && self.pace != Pace::Background,
            snapshot,
        };
        if saver.has_released.into_inner() {
            objects.refresh_pins();
            // A walk reads a file again if its ctime is that recent.
            std::thread::sleep(alfred_base::stamp::TICK);
        }
        Ok(captured)
    }

    /// Counts the project's ignored paths without the store's lock, and notes the folders to leave out.
    pub(super) fn take_census(&self) -> Result<()> {
        let objects = self.lock()?.unlock();
        let saver = Saver::new(self, &objects, Clock::new(Pace::Census, self.deadline, None), 0);
        let (_, sum) =
            saver.save_folder(&self.project.root, Policy::WorkingTree(&self.choices(&Census::default())?), None)?;
        let found = std::mem::take(&mut *saver.findings());
        let limit = self.settings.max_ignored_files;
        let (chosen, paths) = choose_crowded(found.counts, sum.data_paths, limit.into());
        let too_long = found.unheld.into_iter().map(|(unheld, _)| unheld).filter(|found| found.reason == Gap::Crowded);
        let crowded = chosen.iter().map(|folder| folder.path.clone()).chain(too_long.map(|folder| folder.path));
        let mut crowded: Vec<PathBuf> = crowded.collect();
        crowded.sort();
        crowded.dedup_by(|inner, outer| inner.starts_with(outer));
        let census = Census {
            limit,
            paths: if paths > u64::from(limit) { paths + paths / 10 } else { paths + chosen.len() as u64 },
            crowded: crowded.into_iter().map(StoredPath).collect(),
            kept: chosen.into_iter().flat_map(|folder| folder.kept).map(StoredPath).collect(),
            is_current: true,
        };
        self.update_head(|head| head.census = census)
    }

    fn choices<'c>(&'c self, census: &'c Census) -> Result<Choices<'c>> {
        let state = files::resolve(&self.environment.state_home);
        let own_state = state.strip_prefix(&self.project.root).ok().map(Path::to_owned);
        Choices::new(self.settings, census, own_state)
    }

    /// Of all that is `unheld`, which is in order, what the target destroys.
    fn at_stake(
        &self,
        reader: &Reader<'_>,
        snapshot: &Snapshot,
        target: &Target,
        unheld: &[Unheld],
    ) -> Result<Vec<Unheld>> {
        let has_risks = unheld.iter().any(|unheld| unheld.reason.is_risk());
        let mut found = Vec::new();
        for (paths, is_in_place) in [(&target.destroys, false), (&target.overwrites, true)] {
            for path in paths.iter().filter(|_| !unheld.is_empty()) {
                let mut path = self.project.relative(path).to_owned();
                // Some file systems take a name in another case or Unicode form for the same.
                if has_risks && reader.find(snapshot, &path)?.is_none() {
                    path = files::as_listed(&self.project.root, &path)?;
                }
                let from = |start: &Path| &unheld[unheld.partition_point(|unheld| *unheld.path < *start)..];
                let beneath = from(&path).iter().take_while(|unheld| unheld.path.starts_with(&path));
                // What empties the project spares its git folder, or the guard stops it for that.
                let beneath =
                    beneath.filter(|unheld| path.parent().is_some() || !unheld.path.starts_with(OWN_GIT)).cloned();
                let around = path.ancestors().skip(1).find_map(|folder| {
                    let Unheld { reason, .. } = from(folder).first().filter(|unheld| unheld.path == folder)?;
                    (!snapshot.overrides.contains_key(path.as_path()))
                        .then(|| Unheld { path: path.clone(), reason: *reason })
                });
                found.extend(beneath.chain(around).filter(|unheld| (unheld.reason == Gap::Linked) == is_in_place));
            }
        }
        let rules = Rules::new(self.environment, self.project.root.clone(), self.project.git.clone());
        for gap in unheld.iter().filter(|gap| target.discards && gap.reason == Gap::Excluded) {
            found.extend(rules.is_tracked(alfred_base::sys::bytes(&gap.path), true)?.then(|| gap.clone()));
        }
        Ok(found)
    }
}
