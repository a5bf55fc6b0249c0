//! Works out how to take back what steps did to refs, the stash and the index, keeping what was done since.

use std::collections::BTreeSet;

use anyhow::Result;
use bstr::ByteSlice;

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
pub(crate) struct Spares {
    pub(crate) new_refs: bool,
    pub(crate) new_stashes: bool,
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
    pub(crate) left: Vec<Left>,
}

impl<'a> GitPlan<'a> {
    pub(crate) fn new(
        checkpoints: &'a Checkpoints<'a>,
        reader: &'a Reader<'a>,
        current: &Snapshot,
        on_conflict: OnConflict,
    ) -> Self {
        let current = current.git.map(|git| SavedGit::new(checkpoints, reader, git));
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
            left: Vec::new(),
        }
    }

    /// Plans to take back the change from `before` to `after`. Call it for the newest step first.
    pub(crate) fn revert(&mut self, before: &Snapshot, after: &Snapshot, spares: Spares) -> Result<()> {
        if before.tree.is_some() && before.git.is_none() && self.current.is_some() && after.git.is_some() {
            let reason = "no checkpoint could bring a deleted history back, so the new repository stays";
            self.left.push(Left::beyond_reach(".git".as_ref(), reason.to_owned()));
        }
        let Some(before) = before.git.filter(|_| after.tree.is_some()) else {
            return Ok(());
        };
        let Some(current) = &self.current else {
            if (after.git.is_none() || self.whole.is_some()) && before.common.is_none() {
                self.whole = Some(before);
            }
            return Ok(());
        };
        let saved = |git| SavedGit::new(self.checkpoints, self.reader, git);
        let Some(after) = after.git.map(saved) else {
            self.left.push(Left::conflict(
                ".git",
                "a repository has been made there since; move it away to get the old one back",
            ));
            return Ok(());
        };
        let before = saved(before);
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
            self.revert_refs(&before.refs()?, &after.refs()?, spares)?;
        }
        if touched.index {
            self.revert_index(before.index()?, &after.index()?, before.snapshot);
        }
        for (position, (before, after)) in before.folders().into_iter().zip(after.folders()).enumerate() {
            if let (Some(plan), Some(before), Some(after)) = (&mut self.other_files[position], before, after) {
                let mut differences = self.reader.compare(&before, &after)?;
                differences
                    .retain(|change| is_other_file(&change.path) && (position == 0 || is_shared_file(&change.path)));
                plan.revert(differences)?;
                self.left.extend(plan.left.drain(..).map(Left::within_git));
            }
        }
        Ok(())
    }

    fn revert_refs(&mut self, before: &Refs, after: &Refs, spares: Spares) -> Result<()> {
        let elsewhere = self.branches_of_other_worktrees()?;
        let Some(Goal { wanted, .. }) = &mut self.refs else {
            return Ok(());
        };
        // HEAD sorts first, so it has its final value by the time that its branch is looked at.
        for name in before.targets.keys().chain(after.targets.keys()).collect::<BTreeSet<_>>() {
            let [old, new, now] = [before, after, &*wanted].map(|refs| refs.targets.get(name));
            if old == new || old == now || old.is_none() && spares.new_refs {
                continue;
            }
            if elsewhere.contains(name) {
                let reason = format!("{} is checked out in another worktree", describe_ref(name));
                self.left.push(Left::beyond_reach(".git".as_ref(), reason));
                continue;
            }
            let head = wanted.targets.get("HEAD");
            let is_in_use =
                old.is_none() && head == Some(&format!("ref: {name}")) && head != before.targets.get("HEAD");
            if (new != now || is_in_use) && self.on_conflict != OnConflict::Overwrite {
                self.left.push(Left::in_git(describe_ref(name)));
            } else if let Some(old) = old {
                wanted.targets.insert(name.clone(), old.clone());
            } else {
                wanted.targets.remove(name);
            }
        }
        let has = |stash: &[(String, String)], commit: &String| stash.iter().any(|(other, _)| other == commit);
        let kept = before.stash.iter().filter(|(commit, _)| !has(&after.stash, commit) || has(&wanted.stash, commit));
        let pushed_since = wanted
            .stash
            .iter()
            .filter(|(commit, _)| (spares.new_stashes || !has(&after.stash, commit)) && !has(&before.stash, commit));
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
                self.left.push(Left::in_git(format!("the staged {}", path.as_bstr())));
            } else if let Some(old) = old {
                wanted.insert(path.clone(), old.clone());
            } else {
                wanted.remove(path);
            }
        }
    }

    /// Another worktree's commits are another conversation's work, whenever they were made.
    fn branches_of_other_worktrees(&self) -> Result<BTreeSet<String>> {
        if !self.checkpoints.project.git.as_ref().is_some_and(|git| git.common.join("worktrees").exists()) {
            return Ok(BTreeSet::new());
        }
        let listed = self.git(&["for-each-ref", "--format=%(HEAD)%(refname)%00%(worktreepath)", "refs/heads"], b"")?;
        let branches = listed.lines().filter_map(|line| line.strip_prefix(b" ")?.split_once_str("\0"));
        Ok(branches
            .filter(|(_, worktree)| !worktree.is_empty())
            .map(|(name, _)| name.to_str_lossy().into_owned())
            .collect())
    }

    /// What the plan changes, in words.
    pub(crate) fn describe(&self) -> Result<Vec<String>> {
        let mut parts = self.refs.as_ref().map(|refs| refs.now.differences(&refs.wanted)).unwrap_or_default();
        parts.extend(self.index.as_ref().filter(|index| index.now != index.wanted).map(|_| "index".to_owned()));
        parts.extend(self.whole.map(|_| ".git".to_owned()));
        for plan in self.other_files.iter().flatten() {
            parts.extend(describe_files(plan.differences()?.iter().map(|file| &file.path)));
        }
        Ok(parts)
    }
}
