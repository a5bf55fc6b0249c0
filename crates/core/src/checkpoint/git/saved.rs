//! A saved git folder, and which of its parts differ from another's.
//!
//! Git keeps the same facts in many forms (loose, packed or reftable refs; a plain, split or sparse
//! index), so the saved files are laid out in a scratch folder for git's own code to read.

use std::fs;
use std::path::{Path, PathBuf};

use alfred_base::files;
use anyhow::Result;
use tempfile::TempDir;

use super::Repository;
use super::refs::{is_ref_file, moved_ref};
use crate::checkpoint::Checkpoints;
use crate::checkpoint::entry::{Entry, Kind};
use crate::checkpoint::snapshot::{Difference, GitSnapshot, Reader, Snapshot};
use crate::checkpoint::store::{ObjectId, scratch_folder};

const SETUP_FILES: [&str; 4] = ["HEAD", "config", "config.worktree", "info/sparse-checkout"];

/// Files besides refs and the index that a call can change to some effect, and that worktrees share.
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

pub(crate) struct SavedGit<'a> {
    pub(super) reader: &'a Reader<'a>,
    pub(super) snapshot: GitSnapshot,
    pub(super) repository: Repository,
}

/// Which parts of two saved git folders differ, if only in their bytes.
#[derive(Default)]
pub(super) struct Touched {
    /// The files that have a bearing on refs.
    pub(super) ref_files: Vec<Difference>,
    pub(super) index: bool,
    pub(super) shallow: bool,
    /// The files that are put back as such, in the private folder and in the common one.
    pub(super) others: [Vec<Difference>; 2],
}

/// Paths in the git folder, by their first component.
pub(super) fn describe_files<'p>(files: impl Iterator<Item = &'p Difference>) -> Vec<String> {
    let top = |path: &Path| path.iter().next().map_or(".git".to_owned(), |name| format!(".git/{}", name.display()));
    let mut names: Vec<String> = files.map(|file| top(&file.path)).collect();
    names.dedup();
    names
}

/// Whether a change in the private folder, or else in the common one, is put back as a file's.
fn is_other_file(change: &Difference, is_private: bool) -> bool {
    let is_among = |files: &[&str]| files.iter().any(|file| change.path.starts_with(file));
    let is_only_mode = change
        .before
        .zip(change.after)
        .is_some_and(|(old, new)| old.kind == new.kind && old.gap().is_none() && (old.is_folder() || old.id == new.id));
    is_among(&SHARED_FILES) || is_private && (is_among(&PRIVATE_FILES) || is_only_mode)
}

impl<'a> SavedGit<'a> {
    /// A state of the project's own repository.
    pub(crate) fn new(checkpoints: &Checkpoints<'_>, reader: &'a Reader<'a>, snapshot: GitSnapshot) -> Self {
        Repository::own(checkpoints).saved(reader, snapshot)
    }

    /// The state of the repository whose working tree is at `path`, if `snapshot` has it.
    pub(crate) fn nested_at(
        checkpoints: &Checkpoints<'_>,
        reader: &'a Reader<'a>,
        snapshot: &Snapshot,
        path: &Path,
    ) -> Option<Self> {
        let (key, nested) =
            snapshot.repositories.iter().find(|(_, nested)| nested.work_tree.as_deref() == Some(path))?;
        Some(
            Repository { is_guest: false, ..Repository::nested(checkpoints, key, nested, snapshot) }
                .saved(reader, nested.git),
        )
    }

    /// The private folder and the common one, each as a snapshot of its own. A guest has no say in the latter.
    pub(super) fn folders(&self) -> [Option<Snapshot>; 2] {
        let private = Snapshot { mode: self.snapshot.mode, ..Snapshot::of_tree(self.snapshot.private) };
        [Some(private), self.snapshot.common.filter(|_| !self.repository.is_guest).map(Snapshot::of_tree)]
    }

    /// What differs in each of [`Self::folders`].
    pub(super) fn compare(&self, other: &Self) -> Result<Vec<Vec<Difference>>> {
        let pairs = self.folders().into_iter().zip(other.folders()).map(|(ours, theirs)| ours.zip(theirs));
        pairs.map(|pair| pair.map_or(Ok(Vec::new()), |(ours, theirs)| self.reader.compare(&ours, &theirs))).collect()
    }

    pub(super) fn touched(&self, other: &Self) -> Result<Touched> {
        let mut touched = Touched::default();
        for (position, differences) in self.compare(other)?.into_iter().enumerate() {
            for difference in differences.into_iter().filter(|file| !self.repository.leaves(&file.path)) {
                let path = &difference.path;
                // A fetch alone is no reason to read thousands of refs.
                let is_fetched = path.starts_with("refs/remotes") && difference.after.is_some();
                if is_ref_file(path) && !is_fetched || path == Path::new("config") {
                    touched.ref_files.push(difference.clone());
                }
                touched.index |= position == 0 && path == Path::new("index");
                touched.shallow |= path == Path::new(SHALLOW);
                if is_other_file(&difference, position == 0) {
                    touched.others[position].push(difference);
                }
            }
        }
        Ok(touched)
    }

    /// What changed on the way to `after`, in words. A folder that git cannot read has changed as much as one can.
    pub(super) fn describe_changes(&self, after: &Self, with_index: bool) -> Result<Vec<String>> {
        let touched = self.touched(after)?;
        let mut changes = Vec::new();
        if let Some(moved) = touched.ref_files.iter().map(moved_ref).collect::<Option<Vec<_>>>()
            && self.repository.foreign.is_empty()
        {
            changes = moved;
        } else if !touched.ref_files.is_empty() {
            let differences = self
                .refs()
                .and_then(|refs| Ok(refs.differences(&after.refs()?.changed_by_call(&refs, &self.repository))));
            changes = differences.unwrap_or_else(|_| vec!["refs".to_owned()]);
        }
        if touched.index && with_index && !self.stages_the_same_as(after).unwrap_or(false) {
            changes.push("index".to_owned());
        }
        changes.extend(touched.shallow.then(|| format!(".git/{SHALLOW}")));
        changes.extend(describe_files(touched.others.iter().flatten()));
        Ok(changes)
    }

    /// The files of the saved folder `tree` that `is_wanted` picks.
    pub(super) fn files(&self, tree: ObjectId, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<(PathBuf, Entry)>> {
        let whole = Difference { path: PathBuf::new(), before: None, after: Some(Entry::folder(tree)) };
        let files = self.reader.compare_beneath(whole)?.into_iter().filter_map(|file| Some((file.path, file.after?)));
        Ok(files.filter(|(path, entry)| entry.kind == Kind::File && is_wanted(path)).collect())
    }

    pub(super) fn lay_out(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<TempDir> {
        let scratch = scratch_folder(&self.reader.objects.folder)?;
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
