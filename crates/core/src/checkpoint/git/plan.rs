//! Works out how to take back what steps did to refs, the stash and the index, keeping what was done since.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::Repository;
use super::saved::{IndexEntries, Refs, SavedGit, describe_files, describe_ref, is_other_file, is_shared_file};
use crate::checkpoint::Checkpoints;
use crate::checkpoint::snapshot::{GitSnapshot, Reader, Snapshot};
use crate::checkpoint::undo::{FilePlan, Left, OnConflict};

/// A part of git's state as it is and as it is to be.
pub(super) struct Goal<T> {
    pub(super) now: T,
    pub(super) wanted: T,
}

/// What stays although the state to go back to lacks it.
#[derive(Clone, Copy)]
pub(crate) struct Spares<'a> {
    /// Refs and whole repositories, whoever made them.
    pub(crate) everything_new: bool,
    /// The call ran no git that the guard could see, so in a repository with worktrees elsewhere new refs are theirs.
    pub(crate) ran_no_git: bool,
    /// Stashes and whole repositories, which may hold the only copy of something.
    pub(crate) possible_copies: bool,
    /// The working trees inside the project in which others worked meanwhile.
    pub(crate) others_trees: &'a [PathBuf],
}

pub(crate) struct GitPlan<'a> {
    pub(super) checkpoints: &'a Checkpoints<'a>,
    pub(super) reader: &'a Reader<'a>,
    on_conflict: OnConflict,
    current: Option<SavedGit<'a>>,
    pub(super) refs: Option<Goal<Refs>>,
    pub(super) index: Option<Goal<IndexEntries>>,
    /// The saved index that is wanted, if nothing staged since has to be kept.
    pub(super) exact_index: Option<GitSnapshot>,
    /// For the private folder and the common one.
    pub(super) other_files: [Option<FilePlan<'a>>; 2],
    /// The state to recreate, if `.git` is gone.
    pub(super) whole: Option<GitSnapshot>,
    /// The step made the repository, and it has not changed since.
    pub(super) is_removed: bool,
    pub(crate) repository: Repository,
    pub(crate) left: Vec<Left>,
}

impl<'a> GitPlan<'a> {
    pub(crate) fn new(
        checkpoints: &'a Checkpoints<'a>,
        reader: &'a Reader<'a>,
        repository: Repository,
        current: &Snapshot,
        on_conflict: OnConflict,
    ) -> Self {
        let current = repository.in_snapshot(current).map(|git| repository.saved(checkpoints, reader, git));
        let folders = current.as_ref().map_or([None, None], SavedGit::folders);
        Self {
            checkpoints,
            reader,
            on_conflict,
            other_files: folders.map(|folder| folder.map(|folder| FilePlan::new(reader, folder, on_conflict))),
            current,
            refs: None,
            index: None,
            exact_index: None,
            whole: None,
            is_removed: false,
            repository,
            left: Vec::new(),
        }
    }

    /// Plans to take back the change between a step's `ends`. Call it for the newest step first.
    pub(crate) fn revert(&mut self, ends: [&Snapshot; 2], now: &Snapshot, spares: Spares<'_>) -> Result<()> {
        let [before, after] = ends.map(|end| self.repository.in_snapshot(end));
        let saved = |git| self.repository.saved(self.checkpoints, self.reader, git);
        let (before, after, current) = match (before, after, &self.current) {
            (Some(before), Some(after), Some(current)) => (saved(before), saved(after), current),
            (None, Some(after), Some(_)) => return self.remove(&saved(after), now, spares),
            (Some(_), None, Some(_)) => {
                let reason = "a repository has been made there since; move it away to get the old one back";
                self.left.push(Left::conflict(&self.repository.label, reason));
                return Ok(());
            }
            // The git folder of a linked worktree that is the project itself went with the whole repository.
            (Some(before), after, None) if before.common.is_none() || self.repository.key.is_some() => {
                self.whole = (after.is_none() || self.whole.is_some()).then_some(before);
                return Ok(());
            }
            _ => {
                self.whole = None;
                return Ok(());
            }
        };
        let touched = before.touched(&after)?;
        if touched.refs && self.refs.is_none() {
            let now = current.refs()?;
            self.refs = Some(Goal { wanted: now.clone(), now });
        }
        if touched.index && self.index.is_none() {
            let now = current.index()?;
            self.index = Some(Goal { wanted: now.clone(), now });
        }
        if touched.refs {
            let old = before.refs()?;
            self.revert_refs(&old, &after.refs()?.less_foreign(&old, &self.repository), spares)?;
        }
        if touched.index {
            self.revert_index(before.index()?, &after.index()?, before.snapshot);
        }
        for (position, (before, after)) in before.folders().into_iter().zip(after.folders()).enumerate() {
            if let (Some(plan), Some(before), Some(after)) = (&mut self.other_files[position], before, after) {
                let mut differences = self.reader.compare(&before, &after)?;
                differences
                    .retain(|change| is_other_file(&change.path) && (position == 0 || is_shared_file(&change.path)));
                differences.retain(|change| !self.repository.leaves(&change.path));
                plan.revert(differences)?;
                self.left.extend(plan.left.drain(..).map(|left| left.within(&self.repository.label)));
            }
        }
        Ok(())
    }

    /// Plans to remove a repository that a step made, and left as `made`.
    fn remove(&mut self, made: &SavedGit<'_>, now: &Snapshot, spares: Spares<'_>) -> Result<()> {
        let nested = self.repository.key.as_ref().and_then(|key| now.repositories.get(key));
        let label = &self.repository.label;
        if !nested.is_some_and(|nested| nested.has_history) || spares.everything_new || spares.possible_copies {
            let reason = "it may hold what is nowhere else, so the new repository stays";
            self.left.push(Left::beyond_reach(label, reason.to_owned()));
            return Ok(());
        }
        let current = self.current.as_ref().unwrap_or(made);
        let is_as_made = match (&self.refs, &self.index) {
            (None, None) => made.describe_changes(current, true)?.is_empty(),
            // Later steps have been taken back in this plan, and only what they leave counts.
            (refs, index) => {
                refs.as_ref().map_or_else(|| current.refs(), |refs| Ok(refs.wanted.clone()))? == made.refs()?
                    && index.as_ref().map_or_else(|| current.index(), |index| Ok(index.wanted.clone()))?
                        == made.index()?
            }
        };
        self.is_removed = is_as_made || self.on_conflict == OnConflict::Overwrite;
        self.left.extend((!self.is_removed).then(|| Left::changed_in(label, "the new repository".to_owned())));
        Ok(())
    }

    fn revert_refs(&mut self, before: &Refs, after: &Refs, spares: Spares<'_>) -> Result<()> {
        let others = self.other_worktrees(spares.others_trees)?;
        let elsewhere: BTreeSet<&String> = others.iter().flatten().collect();
        let spares_refs = spares.everything_new || spares.ran_no_git && !others.is_empty();
        let label = &self.repository.label;
        let Some(Goal { wanted, .. }) = &mut self.refs else {
            return Ok(());
        };
        // HEAD sorts first, so it has its final value by the time that its branch is looked at.
        for name in before.targets.keys().chain(after.targets.keys()).collect::<BTreeSet<_>>() {
            let [old, new, now] = [before, after, &*wanted].map(|refs| refs.targets.get(name));
            if old == new || old == now || old.is_none() && spares_refs {
                continue;
            }
            if elsewhere.contains(name) {
                let reason = format!("{} is checked out in another worktree", describe_ref(name));
                self.left.push(Left::beyond_reach(label, reason));
                continue;
            }
            let head = wanted.targets.get("HEAD");
            let is_in_use =
                old.is_none() && head == Some(&format!("ref: {name}")) && head != before.targets.get("HEAD");
            if (new != now || is_in_use) && self.on_conflict != OnConflict::Overwrite {
                self.left.push(Left::changed_in(label, describe_ref(name)));
            } else if let Some(old) = old {
                wanted.targets.insert(name.clone(), old.clone());
            } else {
                wanted.targets.remove(name);
            }
        }
        let has = |stash: &[(String, String)], commit: &String| stash.iter().any(|(other, _)| other == commit);
        let kept = before.stash.iter().filter(|(commit, _)| !has(&after.stash, commit) || has(&wanted.stash, commit));
        let pushed_since = wanted.stash.iter().filter(|(commit, _)| {
            (spares_refs || spares.possible_copies || !has(&after.stash, commit)) && !has(&before.stash, commit)
        });
        wanted.stash = kept.chain(pushed_since).cloned().collect();
        Ok(())
    }

    fn revert_index(&mut self, before: IndexEntries, after: &IndexEntries, source: GitSnapshot) {
        let Some(Goal { wanted, .. }) = &mut self.index else {
            return;
        };
        if before == *after {
            return;
        }
        if wanted == after {
            (*wanted, self.exact_index) = (before, Some(source));
            return;
        }
        self.exact_index = None;
        for path in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let [old, new, now] = [&before, after, &*wanted].map(|entries| entries.get(path));
            if old == new || old == now {
                continue;
            }
            if new != now && self.on_conflict != OnConflict::Overwrite {
                self.left.push(Left::changed_in(&self.repository.label, format!("the staged {}", path.as_bstr())));
            } else if let Some(old) = old {
                wanted.insert(path.clone(), old.clone());
            } else {
                wanted.remove(path);
            }
        }
    }

    /// The worktrees whose work is somebody else's, each with its branch: those outside the project, and `others_trees`.
    fn other_worktrees(&self, others_trees: &[PathBuf]) -> Result<Vec<Option<String>>> {
        let Repository { folders, work_tree, is_guest, .. } = &self.repository;
        if *is_guest || !folders.common.join("worktrees").exists() {
            return Ok(Vec::new());
        }
        let root = &self.checkpoints.project.root;
        let listed = self.git(&["worktree", "list", "--porcelain"], b"")?;
        let others = listed.split_str("\n\n").filter_map(|record| {
            let field = |name: &[u8]| record.lines().find_map(|line| line.strip_prefix(name));
            let path = Path::new(std::ffi::OsStr::from_bytes(field(b"worktree ")?));
            let is_its_own = Some(path) == work_tree.as_deref() || path == folders.private;
            let is_anothers = !path.starts_with(root) || others_trees.iter().any(|tree| root.join(tree) == path);
            (!is_its_own && is_anothers).then(|| field(b"branch ").map(|name| name.to_str_lossy().into_owned()))
        });
        Ok(others.collect())
    }

    /// What the plan changes, in words.
    pub(crate) fn describe(&self) -> Result<Vec<String>> {
        if self.whole.is_some() || self.is_removed {
            return Ok(vec![self.repository.label.display().to_string()]);
        }
        let mut parts = self.refs.as_ref().map(|refs| refs.now.differences(&refs.wanted)).unwrap_or_default();
        parts.extend(self.index.as_ref().filter(|index| index.now != index.wanted).map(|_| "index".to_owned()));
        for plan in self.other_files.iter().flatten() {
            parts.extend(describe_files(plan.differences()?.iter().map(|file| &file.path)));
        }
        Ok(self.repository.qualified(parts))
    }
}
