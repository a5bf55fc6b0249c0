//! Reads refs and the index from a saved git folder.
//!
//! Git keeps the same facts in many forms (loose, packed or reftable refs; a plain, split or sparse
//! index), so the saved files are laid out in a scratch folder for git's own code to read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use alfred_base::{files, process};
use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use git2::{ErrorCode, RepositoryOpenFlags};
use tempfile::TempDir;

use super::Repository;
use crate::checkpoint::Checkpoints;
use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::snapshot::{Difference, GitSnapshot, Reader, Snapshot};
use crate::checkpoint::store::{ObjectId, scratch_folder};

const REF_FILES: [&str; 5] = ["HEAD", "packed-refs", "refs", "reftable", "logs/refs/stash"];
const SETUP_FILES: [&str; 4] = ["HEAD", "config", "config.worktree", "info/sparse-checkout"];

/// The refs of an operation in progress. They are files, or lie in the reftable.
pub(super) const PROGRESS_REFS: [&str; 8] = [
    "BISECT_EXPECTED_REV",
    "BISECT_HEAD",
    "CHERRY_PICK_HEAD",
    "MERGE_AUTOSTASH",
    "NOTES_MERGE_PARTIAL",
    "NOTES_MERGE_REF",
    "REBASE_HEAD",
    "REVERT_HEAD",
];

/// Beneath `refs/`, what each worktree has for itself.
const PRIVATE_REFS: [&str; 3] = ["refs/bisect/", "refs/rewritten/", "refs/worktree/"];

/// Files besides refs and the index that a step can change to some effect, and that worktrees share.
const SHARED_FILES: [&str; 7] =
    ["config", "description", "hooks", "info/attributes", "info/exclude", "info/grafts", "objects/info/alternates"];

/// Those that each worktree has for itself: its settings, its place, and the state of a merge, rebase or bisection.
const PRIVATE_FILES: [&str; 18] = [
    "config.worktree",
    "gitdir",
    "info/sparse-checkout",
    "locked",
    "BISECT_ANCESTORS_OK",
    "BISECT_FIRST_PARENT",
    "BISECT_LOG",
    "BISECT_NAMES",
    "BISECT_START",
    "BISECT_TERMS",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "NOTES_MERGE_WORKTREE",
    "SQUASH_MSG",
    "rebase-apply",
    "rebase-merge",
    "sequencer",
];

/// Lists the commits at which the history of a shallow clone ends.
pub(super) const SHALLOW: &str = "shallow";

/// Ends the facts of an index entry that `git add -N` has made.
pub(super) const INTENT: &str = " intent";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Refs {
    /// HEAD, branches and tags, each an object id or `ref: NAME`.
    pub(super) targets: BTreeMap<String, String>,
    /// Each entry's commit and message, oldest first.
    pub(super) stash: Vec<(String, String)>,
    /// The refs that a guest sees, and that its host answers for.
    hosts: BTreeMap<String, String>,
    /// The folder of each remote's tracking refs.
    remotes: BTreeSet<String>,
}

/// For each path, its lines in `git ls-files -v --stage`, less the path and with [`INTENT`] where it applies.
pub(super) type IndexEntries = BTreeMap<Vec<u8>, Vec<String>>;

pub(crate) struct SavedGit<'a> {
    pub(super) checkpoints: &'a Checkpoints<'a>,
    pub(super) reader: &'a Reader<'a>,
    pub(super) snapshot: GitSnapshot,
    pub(super) repository: Repository,
}

/// Which parts of two saved git folders differ, if only in their bytes.
#[derive(Default)]
pub(super) struct Touched {
    pub(super) refs: bool,
    pub(super) index: bool,
    pub(super) shallow: bool,
    pub(super) others: Vec<PathBuf>,
}

impl Refs {
    pub(crate) fn head_commit(&self) -> Option<&str> {
        let head = self.targets.get("HEAD")?;
        let tip = |branch| self.targets.get(branch).or(self.hosts.get(branch));
        Some(head.strip_prefix("ref: ").map_or(Some(head), tip)?)
    }

    /// These refs, less the changes since `earlier` that are somebody else's or that no undo takes back.
    ///
    /// A tracking ref mirrors a remote, so it only comes back if deleted, and goes if its remote does.
    /// Jujutsu's refs keep the commits that it knows from being collected.
    pub(super) fn changed_by_step(mut self, earlier: &Self, repository: &Repository) -> Self {
        let is_of_new_remote = |name: &str| self.remotes.difference(&earlier.remotes).any(|new| name.starts_with(new));
        self.targets.retain(|name, target| {
            let is_upkeep =
                name.starts_with("refs/jj/") || name.starts_with("refs/remotes/") && !is_of_new_remote(name);
            match earlier.targets.get(name) {
                Some(old) if is_upkeep => target.clone_from(old),
                _ => return !is_upkeep,
            }
            true
        });
        self.targets.retain(|name, _| !repository.leaves_ref(name));
        let foreign = earlier.targets.iter().filter(|(name, _)| repository.leaves_ref(name));
        self.targets.extend(foreign.map(|(name, target)| (name.clone(), target.clone())));
        if repository.leaves_ref("refs/stash") {
            self.stash.clone_from(&earlier.stash);
        }
        self
    }

    /// What happens to each ref on the way to `other`, in words.
    pub(super) fn differences(&self, other: &Self) -> Vec<String> {
        let names = self.targets.keys().chain(other.targets.keys().filter(|name| !self.targets.contains_key(*name)));
        let moved = names.filter(|name| self.targets.get(*name) != other.targets.get(*name));
        let verb = |name: &String| match (self.targets.contains_key(name), other.targets.contains_key(name)) {
            (false, _) => "created",
            (_, false) => "deleted",
            _ => "moved",
        };
        let stash = (self.stash != other.stash)
            .then(|| format!("stash (from {} entries to {})", self.stash.len(), other.stash.len()));
        moved.map(|name| format!("{} {}", describe_ref(name), verb(name))).chain(stash).collect()
    }
}

pub(super) fn describe_ref(name: &str) -> String {
    name.replacen("refs/heads/", "branch ", 1).replacen("refs/tags/", "tag ", 1)
}

/// Paths in the git folder, by their first component.
pub(super) fn describe_files<'p>(paths: impl Iterator<Item = &'p PathBuf>) -> Vec<String> {
    let mut names: Vec<String> = paths
        .map(|path| path.iter().next().map_or(".git".to_owned(), |name| format!(".git/{}", name.display())))
        .collect();
    names.dedup();
    names
}

/// Whether a change in the private folder, or else in the common one, is put back as a file's.
pub(super) fn is_other_file(change: &Difference, is_private: bool) -> bool {
    let is_among = |files: &[&str]| files.iter().any(|file| change.path.starts_with(file));
    let is_only_mode = change
        .before
        .zip(change.after)
        .is_some_and(|(old, new)| old.kind == new.kind && old.gap().is_none() && (old.is_folder() || old.id == new.id));
    is_among(&SHARED_FILES) || is_private && (is_among(&PRIVATE_FILES) || is_only_mode)
}

fn is_ref_file(path: &Path) -> bool {
    REF_FILES.iter().chain(&PROGRESS_REFS).any(|file| path.starts_with(file)) && !path.starts_with("refs/prefetch")
}

/// Returns the folders of the remotes' tracking refs, and takes the extensions that have no bearing on
/// refs out of the settings `file`, since libgit2 refuses those that it does not know.
fn prepare_settings(file: &Path) -> Result<BTreeSet<String>> {
    let mut settings = git2::Config::open(file)?;
    let mut names = Vec::new();
    settings.entries(None)?.for_each(|entry| names.push(entry.name_bytes().to_str_lossy().into_owned()))?;
    names.sort();
    names.dedup();
    for name in &names {
        if name.strip_prefix("extensions.").is_some_and(|name| !["objectformat", "refstorage"].contains(&name)) {
            settings.remove_multivar(name, ".*")?;
        }
    }
    let remotes = names.iter().filter_map(|name| name.strip_prefix("remote.")?.strip_suffix(".url"));
    Ok(remotes.map(|remote| format!("refs/remotes/{remote}/")).collect())
}

impl<'a> SavedGit<'a> {
    /// A state of the project's own repository.
    pub(crate) fn new(checkpoints: &'a Checkpoints<'a>, reader: &'a Reader<'a>, snapshot: GitSnapshot) -> Self {
        Repository::own(checkpoints).saved(checkpoints, reader, snapshot)
    }

    /// The state of the repository whose working tree is at `path`, if `snapshot` has it.
    pub(crate) fn nested_at(
        checkpoints: &'a Checkpoints<'a>,
        reader: &'a Reader<'a>,
        snapshot: &Snapshot,
        path: &Path,
    ) -> Option<Self> {
        let (key, nested) =
            snapshot.repositories.iter().find(|(_, nested)| nested.work_tree.as_deref() == Some(path))?;
        Some(Repository { is_guest: false, ..Repository::nested(checkpoints, key, nested, snapshot) }.saved(
            checkpoints,
            reader,
            nested.git,
        ))
    }

    /// The private folder and the common one, each as a snapshot of its own. A guest has no say in the latter.
    pub(super) fn folders(&self) -> [Option<Snapshot>; 2] {
        let private = Snapshot { mode: self.snapshot.mode, ..Snapshot::of_tree(self.snapshot.private) };
        [Some(private), self.snapshot.common.filter(|_| !self.repository.is_guest).map(Snapshot::of_tree)]
    }

    pub(super) fn touched(&self, other: &Self) -> Result<Touched> {
        let mut touched = Touched::default();
        for (position, pair) in self.folders().into_iter().zip(other.folders()).enumerate() {
            let (Some(ours), Some(theirs)) = pair else {
                continue;
            };
            for difference in self.reader.compare(&ours, &theirs)? {
                let path = &difference.path;
                if self.repository.leaves(path) {
                    continue;
                }
                // A fetch alone is no reason to read thousands of refs.
                let is_fetched = path.starts_with("refs/remotes") && difference.after.is_some();
                touched.refs |= is_ref_file(path) && !is_fetched || path == Path::new("config");
                touched.index |= position == 0 && path == Path::new("index");
                touched.shallow |= path == Path::new(SHALLOW);
                if is_other_file(&difference, position == 0) {
                    touched.others.push(difference.path);
                }
            }
        }
        Ok(touched)
    }

    pub(crate) fn refs(&self) -> Result<Refs> {
        let folder = self.lay_out(is_ref_file)?;
        let settings = folder.path().join(if self.snapshot.common.is_some() { "common" } else { "private" });
        let mut refs = Refs { remotes: prepare_settings(&settings.join("config"))?, ..Refs::default() };
        // `open_bare` never takes a folder for a worktree's, and so would miss that one's own reftable.
        let flags = RepositoryOpenFlags::BARE | RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::NO_DOTGIT;
        let repository = git2::Repository::open_ext(folder.path().join("private"), flags, [] as [&OsStr; 0])
            .context("cannot read the saved refs")?;
        let in_progress = PROGRESS_REFS.iter().map(|name| repository.find_reference(name));
        let in_progress =
            in_progress.filter(|found| !matches!(found, Err(error) if error.code() == ErrorCode::NotFound));
        for reference in repository.references()?.chain([repository.find_reference("HEAD")]).chain(in_progress) {
            let reference = reference.context("cannot read a saved ref")?;
            let name = reference.name_bytes().to_str_lossy().into_owned();
            let target = match (reference.target(), reference.symbolic_target_bytes()) {
                (_, Some(branch)) => format!("ref: {}", branch.to_str_lossy()),
                (target, None) => target.map(|id| id.to_string()).unwrap_or_default(),
            };
            let is_private = name == "HEAD"
                || PROGRESS_REFS.contains(&name.as_str())
                || PRIVATE_REFS.iter().any(|folder| name.starts_with(folder));
            if self.repository.is_guest && !is_private {
                refs.hosts.insert(name, target);
            } else if name == "refs/stash" {
                for entry in repository.reflog(&name)?.iter().rev() {
                    let (commit, message) = (entry.id_new().to_string(), entry.message_bytes().unwrap_or_default());
                    refs.stash.push((commit, message.to_str_lossy().into_owned()));
                }
            } else if is_private || name.starts_with("refs/") && !name.starts_with("refs/prefetch/") {
                refs.targets.insert(name, target);
            }
        }
        Ok(refs)
    }

    pub(crate) fn index(&self) -> Result<IndexEntries> {
        let folder = self.lay_out(is_index_file)?;
        let Repository { folders, histories, .. } = &self.repository;
        let objects = [folders.common.join("objects"), histories[0].clone()].into_iter().find(|folder| folder.exists());
        let objects = objects.unwrap_or_else(|| folder.path().join("private/objects"));
        let git = |arguments: &[&str]| {
            let output = process::git(folder.path())
                .env("GIT_DIR", folder.path().join("private"))
                .env("GIT_WORK_TREE", folder.path())
                .env("GIT_OBJECT_DIRECTORY", &objects)
                .env("GIT_NO_LAZY_FETCH", "1")
                .args(arguments)
                .output()
                .context("cannot run git")?;
            ensure!(output.status.success(), "cannot read the saved index: {}", output.stderr.trim().to_str_lossy());
            Ok(output.stdout)
        };
        let mut entries = IndexEntries::new();
        let listed = git(&["ls-files", "-v", "--stage", "-z"])?;
        for (facts, path) in listed.split_str("\0").filter_map(|line| line.split_once_str("\t")) {
            entries.entry(path.to_vec()).or_default().push(facts.to_str_lossy().into_owned());
        }
        // What `git add -N` has made is listed as an empty file, and only a diff can leave it out.
        let empty_id = git(&["hash-object", "--stdin"])?;
        let empty = format!(" {} 0", empty_id.trim().as_bstr());
        if entries.values().any(|facts| facts[0].ends_with(&empty)) {
            let nothing = git(&["hash-object", "-t", "tree", "--stdin"])?;
            let diff = ["diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z"];
            let staged = git(&[&diff[..], &[nothing.trim().to_str()?]].concat())?;
            let staged: BTreeSet<&[u8]> = staged.split_str("\0").collect();
            for (_, facts) in
                entries.iter_mut().filter(|(path, facts)| facts[0].ends_with(&empty) && !staged.contains(&path[..]))
            {
                facts[0] += INTENT;
            }
        }
        Ok(entries)
    }

    /// What changed on the way to `after`, in words. A folder that git cannot read has changed as much as one can.
    pub(super) fn describe_changes(&self, after: &Self, with_index: bool) -> Result<Vec<String>> {
        let touched = self.touched(after)?;
        let mut changes = Vec::new();
        if touched.refs {
            let differences = self
                .refs()
                .and_then(|refs| Ok(refs.differences(&after.refs()?.changed_by_step(&refs, &self.repository))));
            changes = differences.unwrap_or_else(|_| vec!["refs".to_owned()]);
        }
        if touched.index && with_index && !self.stages_the_same_as(after).unwrap_or(false) {
            changes.push("index".to_owned());
        }
        changes.extend(touched.shallow.then(|| format!(".git/{SHALLOW}")));
        changes.extend(describe_files(touched.others.iter()));
        Ok(changes)
    }

    /// The files of the saved folder `tree` that `is_wanted` picks.
    pub(super) fn files(&self, tree: ObjectId, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<(PathBuf, Entry)>> {
        let mut found = Vec::new();
        self.reader.descend(Path::new(""), Entry::folder(tree), &|_| true, &mut found)?;
        found.retain(|(path, entry)| entry.kind == Kind::File && is_wanted(path));
        Ok(found)
    }

    fn lay_out(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<TempDir> {
        let scratch = scratch_folder(&self.checkpoints.folder)?;
        let is_needed = |path: &Path| is_wanted(path) || SETUP_FILES.iter().any(|file| path == Path::new(file));
        for (name, tree) in [("private", Some(self.snapshot.private)), ("common", self.snapshot.common)] {
            let Some(tree) = tree else { continue };
            let folder = scratch.path().join(name);
            for part in ["objects", "refs"] {
                files::create_private_folder(&folder.join(part))?;
            }
            for (path, entry) in self.files(tree, is_needed)? {
                fs::create_dir_all(folder.join(&path).parent().unwrap_or(&folder))?;
                fs::write(folder.join(path), self.reader.objects.read(entry.id)?)?;
            }
        }
        if self.snapshot.common.is_some() {
            fs::write(scratch.path().join("private/commondir"), "../common\n")?;
            fs::write(scratch.path().join("private/gitdir"), "../.git\n")?;
        }
        Ok(scratch)
    }
}

pub(super) fn is_index_file(path: &Path) -> bool {
    path == Path::new("index") || path.to_string_lossy().starts_with("sharedindex.")
}
