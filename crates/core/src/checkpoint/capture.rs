//! Takes a snapshot: the working tree, git's state, and the ignored paths that a call names.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Serialize;

use super::entry::{Entry, Gap};
use super::journal::StoredPath;
use super::settings::{is_within_rebuildable, may_be_handmade};
use super::snapshot::{GitSnapshot, Reader, Snapshot};
use super::store::Store;
use super::walk::{Cache, Policy, Saver, TimeLimit};
use super::{Checkpoints, git};
use crate::files;
use crate::ignored::{Basis, INSTALLED, Rules};

pub(super) const CACHES: [&str; 3] = ["tree", "git", "common"];

/// How much of an ignored folder is saved.
#[derive(Clone, Copy)]
struct FolderLimit {
    file_bytes: u64,
    bytes: u64,
    paths: usize,
}

/// For a folder that only its name says is rebuildable.
const SMALL_FOLDER: FolderLimit = FolderLimit { file_bytes: 1 << 20, bytes: 4 << 20, paths: 300 };

/// What a checkpoint is to hold. Paths are absolute, with no symlink among their folders.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// The working tree and git's state.
    pub whole_project: bool,
    /// Paths that are saved whatever they are, inside the project or not.
    pub files: Vec<PathBuf>,
    /// Paths that are about to be lost, with all beneath them. What git ignores there is saved too.
    pub destroys: Vec<PathBuf>,
    /// Paths beneath which what git does not ignore is about to be lost.
    pub cleans: Vec<PathBuf>,
    /// Paths that are about to be written. Those that are ignored files are saved too.
    pub writes: Vec<PathBuf>,
}

/// A path that a checkpoint does not hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Unheld {
    /// From the project's root, if it is inside.
    #[serde(serialize_with = "super::changes::serialize_path")]
    pub path: PathBuf,
    pub reason: Gap,
}

impl std::fmt::Display for Unheld {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({})", self.path.display(), self.reason)
    }
}

pub(super) struct Captured {
    pub(super) snapshot: Snapshot,
    /// What the target is about to lose for good.
    pub(super) unheld: Vec<Unheld>,
    pub(super) is_complete: bool,
    /// Some file that is not ignored is not saved either.
    pub(super) has_surprises: bool,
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
        files::resolve(&self.environment.home).starts_with(root).then(|| {
            format!(
                "{} holds far more than one project, so only edits are checkpointed there, not shell commands; \
                 start Claude Code in a project's folder",
                root.display()
            )
        })
    }

    /// What a checkpoint before a command that destroys `paths` would not hold.
    pub fn unheld(&self, target: &Target) -> Result<Vec<Unheld>> {
        let mut store = self.lock()?;
        let captured = self.capture(&mut store, &Target::whole_project())?;
        store.save_head()?;
        let mut unheld = Vec::new();
        self.sort_out_gaps(&Reader::new(&store.objects), &captured.snapshot, target, &mut unheld)?;
        Ok(unheld)
    }

    pub(super) fn capture(&self, store: &mut Store, target: &Target) -> Result<Captured> {
        self.capture_within(store, target, TimeLimit::At(self.deadline), false)
    }

    /// `rereads_rules` catches up with ignore files that are not watched, such as `core.excludesFile`.
    pub(super) fn capture_within(
        &self,
        store: &mut Store,
        target: &Target,
        time_limit: TimeLimit,
        rereads_rules: bool,
    ) -> Result<Captured> {
        if target.whole_project {
            store.check_packs()?;
        }
        let Store { objects, head, folder, .. } = store;
        let saver = Saver::new(objects, self.settings.file_limit(), time_limit);
        let mut snapshot = Snapshot::default();
        let mut unheld = Vec::new();
        let mut has_surprises = false;
        let mut is_linked = true;
        let reader = Reader::new(objects);
        let mut wanted: Vec<PathBuf> = target.files.iter().map(|path| self.project.relative(path).to_owned()).collect();
        if target.whole_project {
            if let Some(refusal) = self.refusal() {
                bail!(refusal);
            }
            // Git's state and objects come first, so that the files that it has need no copy.
            snapshot.git = self.save_git(&saver).context("cannot save git's state")?;
            if let Some((git, folders)) = snapshot.git.zip(self.project.git.as_ref()) {
                is_linked = git::link_new_objects(folder, head, git, folders, self.deadline);
            }
            let root = self.save_tree(&saver, rereads_rules).context("cannot save the project's files")?;
            snapshot.tree = Some(root.id);
            has_surprises = root.has(Entry::HAS_SURPRISE);
            wanted.extend(self.sort_out_gaps(&reader, &snapshot, target, &mut unheld)?);
        }
        for path in wanted {
            let entry = saver.save_path(&self.project.root.join(&path)).context("cannot save a file")?;
            if let Some(entry) = entry {
                let losses = gaps_beneath(&reader, &path, entry)?.into_iter();
                unheld.extend(losses.filter(|gap| !matches!(gap.reason, Gap::Ignored | Gap::Special)));
            }
            snapshot.grafts.insert(StoredPath(path), entry);
        }
        Ok(Captured { snapshot, unheld, is_complete: is_linked && !saver.ran_out_of_time(), has_surprises })
    }

    /// The files that are not saved although git does not ignore them.
    pub(super) fn surprises(&self, store: &Store, snapshot: &Snapshot) -> Result<Vec<Unheld>> {
        let mut found = Vec::new();
        if let Some(tree) = snapshot.tree {
            let is_surprise = |entry: Entry| entry.has(Entry::HAS_SURPRISE);
            Reader::new(&store.objects).descend(Path::new(""), Entry::folder(tree), &is_surprise, &mut found)?;
        }
        Ok(only_gaps(found))
    }

    fn save_tree(&self, saver: &Saver<'_>, rereads_rules: bool) -> std::io::Result<Entry> {
        let rules = Rules::new(self.environment, self.project.root.clone(), self.project.git.clone());
        let basis = rules.basis(saver.started);
        let basis = Basis { rules: basis.rules.with(self.settings.file_limit()), ..basis };
        let state = files::resolve(&self.environment.state_home);
        let policy = Policy::WorkingTree { rules: &rules, own_state: state.strip_prefix(&self.project.root).ok() };
        let mut cache = Cache::open(&self.folder, CACHES[0], saver.objects.spool.position())?;
        if rereads_rules {
            cache.distrust_rules();
        }
        match saver.save_folder(&self.project.root, policy, cache, basis) {
            Err(error) if error.kind() == ErrorKind::NotFound && !self.project.root.exists() => {
                Ok(Entry::folder(saver.objects.store(b"")?))
            }
            result => result,
        }
    }

    fn save_git(&self, saver: &Saver<'_>) -> std::io::Result<Option<GitSnapshot>> {
        let Some(folders) = self.project.git.as_ref().filter(|folders| folders.private.exists()) else {
            return Ok(None);
        };
        let save = |folder: &Path, name| {
            let cache = Cache::open(&self.folder, name, saver.objects.spool.position())?;
            saver.save_folder(folder, Policy::GitFolder, cache, Basis::default()).map(|root| root.id)
        };
        let index = folders.private.join("index").metadata().ok();
        let index_time = index.and_then(|index| Timestamp::new(index.mtime(), index.mtime_nsec() as i32).ok());
        Ok(Some(GitSnapshot {
            private: save(&folders.private, CACHES[1])?,
            common: folders.is_linked().then(|| save(&folders.common, CACHES[2])).transpose()?,
            index_time: index_time.unwrap_or_default(),
        }))
    }

    /// Of the target's paths that the tree leaves out, returns those that can be saved besides, and
    /// adds the others to `unheld`.
    fn sort_out_gaps(
        &self,
        reader: &Reader<'_>,
        snapshot: &Snapshot,
        target: &Target,
        unheld: &mut Vec<Unheld>,
    ) -> Result<Vec<PathBuf>> {
        #[derive(PartialEq)]
        enum Fate {
            Destroyed,
            Cleaned,
            Written,
        }
        let mut extra = Vec::new();
        let groups =
            [(&target.destroys, Fate::Destroyed), (&target.cleans, Fate::Cleaned), (&target.writes, Fate::Written)];
        for (paths, fate) in groups {
            for path in paths.iter().filter_map(|path| path.strip_prefix(&self.project.root).ok()) {
                let (reached, Some(entry)) = reader.locate(snapshot, path)? else {
                    continue;
                };
                if fate == Fate::Written && self.project.root.join(path).is_dir() {
                    continue;
                }
                for gap in gaps_beneath(reader, &reached, entry)? {
                    let is_rebuilt = is_within_rebuildable(&gap.path) && self.project.root.join(&gap.path).is_dir();
                    let gap_name = gap.path.file_name().unwrap_or_default().to_owned();
                    // The gap may be a folder above the path, of which only the path is at stake.
                    let path = if gap.path.starts_with(path) { gap.path } else { path.to_owned() };
                    let reason = match gap.reason {
                        Gap::Special | Gap::OutOfScope => continue,
                        Gap::Ignored | Gap::Repository if fate == Fate::Cleaned => continue,
                        Gap::Ignored if is_rebuilt && !may_be_handmade(&gap_name) => continue,
                        // Losing a large one is no reason to ask, since it is a build's after all.
                        Gap::Ignored if is_rebuilt => match obstacle(&self.project.root.join(&path), SMALL_FOLDER) {
                            Some(Gap::TooLarge) => continue,
                            reason => reason,
                        },
                        Gap::Ignored => obstacle(&self.project.root.join(&path), self.folder_limit()),
                        reason => Some(reason),
                    };
                    match reason {
                        None => extra.push(path),
                        Some(reason) if fate != Fate::Written => unheld.push(Unheld { path, reason }),
                        Some(_) => {}
                    }
                }
            }
        }
        Ok(extra)
    }

    fn folder_limit(&self) -> FolderLimit {
        let file_bytes = self.settings.file_limit();
        FolderLimit { file_bytes, bytes: 5 * file_bytes, paths: 50_000 }
    }
}

/// What stands in the way of saving an ignored path, found before anything is copied.
fn obstacle(path: &Path, limit: FolderLimit) -> Option<Gap> {
    let mut total = 0;
    let walk = walkdir::WalkDir::new(path).follow_root_links(false).into_iter();
    let entries = walk.filter_entry(|entry| !INSTALLED.iter().any(|installed| entry.file_name() == *installed));
    entries.flatten().enumerate().find_map(|(count, entry)| {
        let size = entry.metadata().map_or(0, |metadata| metadata.len());
        total += size;
        if entry.file_name() == ".git" && entry.file_type().is_dir() {
            return Some(Gap::Repository);
        }
        (size > limit.file_bytes || total > limit.bytes || count > limit.paths).then_some(Gap::TooLarge)
    })
}

fn gaps_beneath(reader: &Reader<'_>, path: &Path, entry: Entry) -> Result<Vec<Unheld>> {
    let mut found = Vec::new();
    reader.descend(path, entry, &|entry| entry.has(Entry::HAS_GAP), &mut found)?;
    Ok(only_gaps(found))
}

fn only_gaps(entries: Vec<(PathBuf, Entry)>) -> Vec<Unheld> {
    entries.into_iter().filter_map(|(path, entry)| Some(Unheld { path, reason: entry.gap()? })).collect()
}
