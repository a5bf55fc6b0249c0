//! Works out how to take back what calls did to refs, the stash and the index, keeping what was done since.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::Repository;
use super::index::IndexEntries;
use super::refs::Refs;
use super::saved::{SHALLOW, SavedGit, describe_files};
use super::shallow::Boundary;
use crate::checkpoint::Checkpoints;
use crate::checkpoint::snapshot::{GitSnapshot, Reader, Snapshot};
use crate::checkpoint::undo::{FilePlan, OnConflict, Skipped};

/// A part of git's state as it is and as it is to be.
pub(super) struct Goal<T> {
    pub(super) now: T,
    pub(super) wanted: T,
}

impl<T: Clone> Goal<T> {
    fn unchanged(now: T) -> Self {
        Self { wanted: now.clone(), now }
    }
}

/// The entries of `map` that `other` lacks, or has with another value.
pub(super) fn differing<'m, K: Ord, V: PartialEq>(
    map: &'m BTreeMap<K, V>,
    other: &BTreeMap<K, V>,
) -> impl Iterator<Item = (&'m K, &'m V)> {
    map.iter().filter(|(key, value)| other.get(key) != Some(value))
}

/// What stays although the state to go back to lacks it.
#[derive(Clone, Copy)]
pub(crate) struct Exemptions<'a> {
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
    pub(super) on_conflict: OnConflict,
    current: Option<SavedGit<'a>>,
    pub(super) refs: Option<Goal<Refs>>,
    pub(super) index: Option<Goal<IndexEntries>>,
    pub(super) boundary: Option<Goal<Boundary>>,
    /// The worktrees that the calls made. One that stays keeps its branch.
    pub(super) new_trees: Vec<PathBuf>,
    /// The saved index that is wanted, if nothing staged since has to be kept.
    pub(super) exact_index: Option<GitSnapshot>,
    /// For the private folder and the common one.
    pub(super) other_files: [Option<FilePlan<'a>>; 2],
    /// The state to recreate, if `.git` is gone.
    pub(super) whole: Option<GitSnapshot>,
    /// The call made the repository, and it has not changed since.
    pub(super) is_removed: bool,
    /// The call made the repository, and it has.
    is_in_use: bool,
    pub(crate) repository: Repository,
    pub(crate) left: Vec<Skipped>,
}

impl<'a> GitPlan<'a> {
    pub(crate) fn new(
        checkpoints: &'a Checkpoints<'a>,
        reader: &'a Reader<'a>,
        repository: Repository,
        current: &Snapshot,
        on_conflict: OnConflict,
    ) -> Self {
        let current = repository.in_snapshot(current).map(|git| repository.saved(reader, git));
        let folders = current.as_ref().map_or([None, None], SavedGit::folders);
        Self {
            checkpoints,
            reader,
            on_conflict,
            other_files: folders.map(|folder| folder.map(|folder| FilePlan::new(reader, folder, on_conflict))),
            current,
            refs: None,
            index: None,
            boundary: None,
            new_trees: Vec::new(),
            exact_index: None,
            whole: None,
            is_removed: false,
            is_in_use: false,
            repository,
            left: Vec::new(),
        }
    }

    /// Plans to take back the change between a call's `ends`. The newest call comes first.
    pub(crate) fn revert(&mut self, ends: [&Snapshot; 2], now: &Snapshot, exempt: Exemptions<'_>) -> Result<()> {
        let [before, after] = ends.map(|end| self.repository.in_snapshot(end));
        let saved = |git| self.repository.saved(self.reader, git);
        let (before, after, current) = match (before, after, &self.current) {
            (Some(before), Some(after), Some(current)) => (saved(before), saved(after), current),
            (None, Some(after), Some(_)) => return self.remove(&saved(after), now, exempt),
            (Some(_), None, Some(_)) => {
                let reason = "a repository has been made there since; move it away to get the old one back";
                self.left.push(Skipped::conflict(&self.repository.label, reason));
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
        let is_restaged = touched.index && !before.stages_the_same_as(&after)?;
        if (!touched.ref_files.is_empty() || is_restaged) && self.refs.is_none() {
            self.refs = Some(Goal::unchanged(current.refs()?));
        }
        if is_restaged && self.index.is_none() {
            self.index = Some(Goal::unchanged(current.index()?));
        }
        if touched.shallow {
            let (old, new, now) = (before.boundary()?, after.boundary()?, current.boundary()?);
            let Goal { wanted, .. } = self.boundary.get_or_insert(Goal::unchanged(now));
            *wanted = &(&*wanted - &(&new - &old)) | &(&old - &new);
        }
        if !touched.ref_files.is_empty() {
            let root = &self.checkpoints.project.root;
            let made = ends[1].repositories.iter().filter(|(key, _)| !ends[0].repositories.contains_key(*key));
            self.new_trees.extend(made.filter_map(|(_, nested)| Some(root.join(&**nested.work_tree.as_ref()?))));
            let old = before.refs()?;
            self.revert_refs(&old, &after.refs()?.changed_by_call(&old, &self.repository), exempt)?;
        }
        if is_restaged {
            self.revert_index(&before, &after.index()?)?;
        }
        for (plan, differences) in self.other_files.iter_mut().zip(touched.others) {
            if let Some(plan) = plan {
                plan.revert(differences)?;
                self.left.extend(plan.left.drain(..).map(|left| left.within(&self.repository.label)));
            }
        }
        Ok(())
    }

    /// Plans to remove a repository that a call made, and left as `made`.
    fn remove(&mut self, made: &SavedGit<'_>, now: &Snapshot, exempt: Exemptions<'_>) -> Result<()> {
        let nested = self.repository.key.as_ref().and_then(|key| now.repositories.get(key));
        let label = &self.repository.label;
        if !nested.is_some_and(|nested| nested.has_history) || exempt.everything_new || exempt.possible_copies {
            let reason = "it may hold what is nowhere else, so the new repository stays";
            self.left.push(Skipped::beyond_reach(label, reason));
            return Ok(());
        }
        let current = self.current.as_ref().unwrap_or(made);
        let is_as_made = match (&self.refs, &self.index) {
            (None, None) => made.describe_changes(current, true)?.is_empty(),
            // Later calls have been taken back in this plan, and only what they leave counts.
            (refs, index) => {
                let then = made.refs()?;
                let now = refs.as_ref().map_or_else(|| current.refs(), |refs| Ok(refs.wanted.clone()))?;
                then.differences(&now.changed_by_call(&then, &self.repository)).is_empty()
                    && index.as_ref().map_or_else(|| current.index(), |index| Ok(index.wanted.clone()))?
                        == made.index()?
            }
        };
        self.is_removed = true;
        if !is_as_made {
            self.keep_unless_forced();
        }
        Ok(())
    }

    fn keep_unless_forced(&mut self) {
        if self.is_removed && self.on_conflict != OnConflict::Overwrite {
            (self.is_removed, self.is_in_use) = (false, true);
            self.left.push(Skipped::changed_in(&self.repository.label, "the new repository".to_owned()));
        }
    }

    /// A repository that a call made goes or stays together with its working tree, whose fate `files` plans.
    pub(crate) fn settle_with(&mut self, files: &mut FilePlan<'_>) -> Result<()> {
        let Some(tree) = self.repository.work_tree.as_deref() else {
            return Ok(());
        };
        let tree = self.checkpoints.project.relative(tree).to_owned();
        if self.is_removed && files.leaves_work_in_removed(&tree)? {
            self.keep_unless_forced();
        }
        if self.is_in_use {
            files.keep_new_folder(&tree);
        }
        Ok(())
    }

    /// What the plan changes, in words.
    pub(crate) fn describe(&self) -> Result<Vec<String>> {
        if self.whole.is_some() || self.is_removed {
            return Ok(vec![self.repository.label.display().to_string()]);
        }
        let mut parts = self.refs.as_ref().map(|refs| refs.now.differences(&refs.wanted)).unwrap_or_default();
        parts.extend(self.index.as_ref().filter(|index| index.now != index.wanted).map(|_| "index".to_owned()));
        let boundary = self.boundary.as_ref().filter(|boundary| boundary.now != boundary.wanted);
        parts.extend(boundary.map(|_| format!(".git/{SHALLOW}")));
        for plan in self.other_files.iter().flatten() {
            parts.extend(describe_files(plan.differences()?.iter()));
        }
        Ok(self.repository.qualified(parts))
    }
}
