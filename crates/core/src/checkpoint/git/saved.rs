//! Reads refs and the index from a saved git folder.
//!
//! Git keeps the same facts in many forms (loose, packed or reftable refs; a plain, split or sparse
//! index), so the saved files are laid out in a scratch folder for git's own code to read.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use tempfile::TempDir;

use super::Repository;
use crate::checkpoint::Checkpoints;
use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::snapshot::{GitSnapshot, Reader, Snapshot};
use crate::checkpoint::store::{ObjectId, scratch_folder};
use crate::{files, process};

const REF_FILES: [&str; 5] = ["HEAD", "packed-refs", "refs", "reftable", "logs/refs/stash"];
const SETUP_FILES: [&str; 4] = ["HEAD", "config", "config.worktree", "info/sparse-checkout"];

/// These mirror a remote, which no undo can turn back.
const REMOTE_REFS: [&str; 2] = ["refs/remotes", "refs/prefetch"];

/// Files besides refs and the index that a step can change to some effect: settings, hooks, and the
/// state of a merge, rebase or bisection.
const OTHER_FILES: [&str; 19] = [
    "config",
    "config.worktree",
    "hooks",
    "info/attributes",
    "info/exclude",
    "info/sparse-checkout",
    "BISECT_LOG",
    "BISECT_START",
    "BISECT_TERMS",
    "CHERRY_PICK_HEAD",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "REBASE_HEAD",
    "REVERT_HEAD",
    "SQUASH_MSG",
    "rebase-apply",
    "rebase-merge",
    "sequencer",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Refs {
    /// HEAD, branches and tags, each an object id or `ref: NAME`.
    pub(super) targets: BTreeMap<String, String>,
    /// Each entry's commit and message, oldest first.
    pub(super) stash: Vec<(String, String)>,
}

/// For each path, its lines in `git ls-files -v --stage`, less the path.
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
    pub(super) others: Vec<PathBuf>,
}

impl Refs {
    pub(crate) fn head_commit(&self) -> Option<&str> {
        let head = self.targets.get("HEAD")?;
        Some(head.strip_prefix("ref: ").map_or(Some(head), |branch| self.targets.get(branch))?)
    }

    /// These refs, with those that somebody else changed during a step as they were `before` it.
    pub(super) fn less_foreign(mut self, before: &Self, repository: &Repository) -> Self {
        self.targets.retain(|name, _| !repository.leaves_ref(name));
        self.targets.extend(
            before
                .targets
                .iter()
                .filter(|(name, _)| repository.leaves_ref(name))
                .map(|(name, target)| (name.clone(), target.clone())),
        );
        if repository.leaves_ref("refs/stash") {
            self.stash.clone_from(&before.stash);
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
    let mut names: Vec<String> =
        paths.flat_map(|path| path.iter().next()).map(|name| format!(".git/{}", name.display())).collect();
    names.dedup();
    names
}

pub(super) fn is_other_file(path: &Path) -> bool {
    OTHER_FILES.iter().any(|other| path.starts_with(other))
}

fn is_remote(path: &Path) -> bool {
    REMOTE_REFS.iter().any(|remote| path.starts_with(remote))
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
        [Some(self.snapshot.private), self.snapshot.common.filter(|_| !self.repository.is_guest)]
            .map(|tree| tree.map(Snapshot::of_tree))
    }

    pub(super) fn touched(&self, other: &Self) -> Result<Touched> {
        let mut touched = Touched::default();
        for (position, pair) in self.folders().into_iter().zip(other.folders()).enumerate() {
            let (Some(ours), Some(theirs)) = pair else {
                continue;
            };
            for difference in self.reader.compare(&ours, &theirs)? {
                let path = difference.path;
                if self.repository.leaves(&path) {
                    continue;
                }
                touched.refs |= REF_FILES.iter().any(|file| path.starts_with(file)) && !is_remote(&path);
                touched.index |= position == 0 && path == Path::new("index");
                if is_other_file(&path) && (position == 0 || is_shared_file(&path)) {
                    touched.others.push(path);
                }
            }
        }
        Ok(touched)
    }

    pub(crate) fn refs(&self) -> Result<Refs> {
        let folder = self.lay_out(|path| REF_FILES.iter().any(|file| path.starts_with(file)) && !is_remote(path))?;
        let repository =
            git2::Repository::open_bare(folder.path().join("private")).context("cannot read the saved refs")?;
        let mut refs = Refs::default();
        for reference in repository.references()?.chain([repository.find_reference("HEAD")]) {
            let reference = reference.context("cannot read a saved ref")?;
            let name = reference.name_bytes().to_str_lossy().into_owned();
            if self.repository.is_guest && name != "HEAD" && !name.starts_with("refs/bisect/") {
                continue;
            }
            let target = match (reference.target(), reference.symbolic_target_bytes()) {
                (_, Some(branch)) => format!("ref: {}", branch.to_str_lossy()),
                (target, None) => target.map(|id| id.to_string()).unwrap_or_default(),
            };
            if name == "refs/stash" {
                for entry in repository.reflog(&name)?.iter().rev() {
                    let (commit, message) = (entry.id_new().to_string(), entry.message_bytes().unwrap_or_default());
                    refs.stash.push((commit, message.to_str_lossy().into_owned()));
                }
            } else if (name == "HEAD" || name.starts_with("refs/")) && !is_remote(Path::new(&name)) {
                refs.targets.insert(name, target);
            }
        }
        Ok(refs)
    }

    pub(crate) fn index(&self) -> Result<IndexEntries> {
        let folder = self.lay_out(is_index_file)?;
        let Repository { folders, histories, .. } = &self.repository;
        let objects = [folders.common.join("objects"), histories[0].clone()].into_iter().find(|folder| folder.exists());
        let output = process::git(folder.path())
            .env("GIT_DIR", folder.path().join("private"))
            .env("GIT_WORK_TREE", folder.path())
            .env("GIT_OBJECT_DIRECTORY", objects.unwrap_or_else(|| folder.path().join("private/objects")))
            .env("GIT_NO_LAZY_FETCH", "1")
            .args(["ls-files", "-v", "--stage", "-z"])
            .output()
            .context("cannot run git")?;
        ensure!(output.status.success(), "cannot read the saved index: {}", output.stderr.trim().to_str_lossy());
        let mut entries = IndexEntries::new();
        for (facts, path) in output.stdout.split_str("\0").filter_map(|line| line.split_once_str("\t")) {
            entries.entry(path.to_vec()).or_default().push(facts.to_str_lossy().into_owned());
        }
        Ok(entries)
    }

    /// What changed on the way to `after`, in words. A folder that git cannot read has changed as much as one can.
    pub(super) fn describe_changes(&self, after: &Self, with_index: bool) -> Result<Vec<String>> {
        let touched = self.touched(after)?;
        let mut changes = Vec::new();
        if touched.refs {
            let differences =
                self.refs().and_then(|refs| Ok(refs.differences(&after.refs()?.less_foreign(&refs, &self.repository))));
            changes = differences.unwrap_or_else(|_| vec!["refs".to_owned()]);
        }
        let is_same_index = || -> Result<bool> { Ok(self.index()? == after.index()?) };
        if touched.index && with_index && !is_same_index().unwrap_or(false) {
            changes.push("index".to_owned());
        }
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
        }
        Ok(scratch)
    }
}

pub(super) fn is_index_file(path: &Path) -> bool {
    path == Path::new("index") || path.to_string_lossy().starts_with("sharedindex.")
}

/// Whether a file of the common folder is every worktree's, and not the main one's own.
pub(super) fn is_shared_file(path: &Path) -> bool {
    ["config", "hooks", "info/attributes", "info/exclude"].iter().any(|shared| path.starts_with(shared))
}
