//! Works out how to take back what steps did to refs, the stash and the index, keeping what was done since.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;

use super::Repository;
use super::saved::{IndexEntries, PROGRESS_REFS, Refs, SHALLOW, SavedGit, describe_files, describe_ref, is_other_file};
use super::shallow::Boundary;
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
    pub(super) boundary: Option<Goal<Boundary>>,
    /// The worktrees that the steps made. One that stays keeps its branch.
    pub(super) new_trees: Vec<PathBuf>,
    /// The saved index that is wanted, if nothing staged since has to be kept.
    pub(super) exact_index: Option<GitSnapshot>,
    /// For the private folder and the common one.
    pub(super) other_files: [Option<FilePlan<'a>>; 2],
    /// The state to recreate, if `.git` is gone.
    pub(super) whole: Option<GitSnapshot>,
    /// The step made the repository, and it has not changed since.
    pub(super) is_removed: bool,
    /// The step made the repository, and it has.
    is_in_use: bool,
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
        let is_restaged = touched.index && !before.stages_the_same_as(&after)?;
        if (touched.refs || is_restaged) && self.refs.is_none() {
            let now = current.refs()?;
            self.refs = Some(Goal { wanted: now.clone(), now });
        }
        if is_restaged && self.index.is_none() {
            let now = current.index()?;
            self.index = Some(Goal { wanted: now.clone(), now });
        }
        if touched.shallow {
            let (old, new, now) = (before.boundary()?, after.boundary()?, current.boundary()?);
            let Goal { wanted, .. } = self.boundary.get_or_insert(Goal { wanted: now.clone(), now });
            *wanted = &(&*wanted - &(&new - &old)) | &(&old - &new);
        }
        if touched.refs {
            let root = &self.checkpoints.project.root;
            let made = ends[1].repositories.iter().filter(|(key, _)| !ends[0].repositories.contains_key(*key));
            self.new_trees.extend(made.filter_map(|(_, nested)| Some(root.join(&**nested.work_tree.as_ref()?))));
            let old = before.refs()?;
            self.revert_refs(&old, &after.refs()?.changed_by_step(&old, &self.repository), spares)?;
        }
        if is_restaged {
            let rebased = self.paths_on_another_base(&before.refs()?)?;
            self.revert_index(before.index()?, &after.index()?, before.snapshot, &rebased);
        }
        for (position, (before, after)) in before.folders().into_iter().zip(after.folders()).enumerate() {
            if let (Some(plan), Some(before), Some(after)) = (&mut self.other_files[position], before, after) {
                let mut differences = self.reader.compare(&before, &after)?;
                differences
                    .retain(|change| is_other_file(change, position == 0) && !self.repository.leaves(&change.path));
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
                let (then, now) =
                    (made.refs()?, refs.as_ref().map_or_else(|| current.refs(), |refs| Ok(refs.wanted.clone()))?);
                then.differences(&now.changed_by_step(&then, &self.repository)).is_empty()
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
            self.left.push(Left::changed_in(&self.repository.label, "the new repository".to_owned()));
        }
    }

    fn revert_refs(&mut self, before: &Refs, after: &Refs, spares: Spares<'_>) -> Result<()> {
        // The work in a worktree outside the project is somebody else's, unless a step made it.
        let root = &self.checkpoints.project.root;
        let others = self.branches_of_worktrees(|path| {
            !path.starts_with(root) && !self.new_trees.iter().any(|tree| tree == path)
                || spares.others_trees.iter().any(|tree| root.join(tree) == path)
        })?;
        let elsewhere: BTreeSet<&String> = others.iter().flatten().collect();
        let spares_refs = spares.everything_new || spares.ran_no_git && !others.is_empty();
        let label = &self.repository.label;
        let Some(Goal { wanted, .. }) = &mut self.refs else {
            return Ok(());
        };
        // HEAD sorts first, so it has its final value by the time that its branch is looked at.
        for name in before.targets.keys().chain(after.targets.keys()).collect::<BTreeSet<_>>() {
            let [old, new, now] = [before, after, &*wanted].map(|refs| refs.targets.get(name));
            let is_spared = old.is_none() && spares_refs && !PROGRESS_REFS.contains(&name.as_str());
            // A tracking ref that has been fetched again is newer than the saved one.
            let is_fetched = name.starts_with("refs/remotes/") && new.is_none() && now.is_some();
            if old == new || old == now || is_spared || is_fetched {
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

    /// The paths that differ between the commit that `before` had checked out and the one that will be.
    /// To stage what the old index had for them would stage another commit's files.
    fn paths_on_another_base(&self, before: &Refs) -> Result<BTreeSet<Vec<u8>>> {
        let wanted = self.refs.as_ref().map_or(before, |refs| &refs.wanted);
        // A guest's branch is put back by its host.
        let is_on_its_branch = self.repository.is_guest && before.targets.get("HEAD") == wanted.targets.get("HEAD");
        let listed = match [before.head_commit(), wanted.head_commit()] {
            [Some(old), Some(new)] if old != new && !is_on_its_branch => {
                self.git(&["diff-tree", "-r", "--name-only", "-z", old, new], b"")?
            }
            [Some(only), None] | [None, Some(only)] if !is_on_its_branch => {
                self.git(&["ls-tree", "-r", "--name-only", "-z", only], b"")?
            }
            _ => Vec::new(),
        };
        Ok(listed.split_str("\0").filter(|path| !path.is_empty()).map(<[u8]>::to_vec).collect())
    }

    fn revert_index(
        &mut self,
        before: IndexEntries,
        after: &IndexEntries,
        source: GitSnapshot,
        rebased: &BTreeSet<Vec<u8>>,
    ) {
        let Some(Goal { wanted, .. }) = &mut self.index else {
            return;
        };
        if wanted == after && rebased.is_empty() {
            (*wanted, self.exact_index) = (before, Some(source));
            return;
        }
        self.exact_index = None;
        for path in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let [old, new, now] = [&before, after, &*wanted].map(|entries| entries.get(path));
            if old == new || old == now {
                continue;
            }
            if rebased.contains(path) {
                let reason = "another commit is checked out now, so the files that it changes are not staged anew";
                self.left.push(Left::beyond_reach(&self.repository.label, reason.to_owned()));
            } else if new != now && self.on_conflict != OnConflict::Overwrite {
                self.left.push(Left::changed_in(&self.repository.label, format!("the staged {}", path.as_bstr())));
            } else if let Some(old) = old {
                wanted.insert(path.clone(), old.clone());
            } else {
                wanted.remove(path);
            }
        }
    }

    /// For each of the repository's other worktrees that `counts`, its branch.
    pub(super) fn branches_of_worktrees(&self, counts: impl Fn(&Path) -> bool) -> Result<Vec<Option<String>>> {
        let Repository { folders, work_tree, is_guest, .. } = &self.repository;
        if *is_guest || !folders.common.join("worktrees").exists() {
            return Ok(Vec::new());
        }
        let listed = self.git(&["worktree", "list", "--porcelain"], b"")?;
        let others = listed.split_str("\n\n").filter_map(|record| {
            let field = |name: &[u8]| record.lines().find_map(|line| line.strip_prefix(name));
            let path = Path::new(std::ffi::OsStr::from_bytes(field(b"worktree ")?));
            let is_its_own = Some(path) == work_tree.as_deref() || path == folders.private;
            (!is_its_own && counts(path)).then(|| field(b"branch ").map(|name| name.to_str_lossy().into_owned()))
        });
        Ok(others.collect())
    }

    /// A repository that a step made goes or stays together with its working tree, whose fate `files` plans.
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
            parts.extend(describe_files(plan.differences()?.iter().map(|file| &file.path)));
        }
        Ok(self.repository.qualified(parts))
    }
}
