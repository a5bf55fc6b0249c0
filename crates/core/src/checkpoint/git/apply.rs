//! Carries out a [`GitPlan`], with git's own commands wherever they can do it.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::Path;

use alfred_base::files;
use alfred_base::sys::{self, Stat};
use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::index::GITLINK;
use super::link::{SLACK, link_back};
use super::plan::{GitPlan, Goal, differing};
use super::revert_index::set_index_time;
use crate::checkpoint::Checkpoints;
use crate::checkpoint::snapshot::{GitSnapshot, Snapshot};
use crate::checkpoint::undo::{FilePlan, OnConflict};
use crate::checkpoint::walk::RESTORE_TEMPORARY;
use crate::git_info::ask;

impl GitPlan<'_> {
    /// Removes the repository if the plan says so. Call it before the folders around it are removed.
    pub(crate) fn apply_removal(&self) -> Result<()> {
        let folder = &self.repository.folders.private;
        let doomed = folder.with_file_name(RESTORE_TEMPORARY);
        if self.is_removed && files::if_present(fs::rename(folder, &doomed))?.is_some() {
            fs::remove_dir_all(doomed)?;
            // Git takes an empty `worktrees` away, too.
            folder.parent().filter(|_| self.repository.folders.is_linked()).map(fs::remove_dir);
        }
        Ok(())
    }

    /// Carries the rest of the plan out. `since` is when the oldest of its states was saved.
    pub(crate) fn apply(&mut self, since: Timestamp) -> Result<()> {
        let (folders, started) = (self.repository.folders.clone(), Timestamp::now().as_second() - SLACK);
        let hand_over = |folder: &Path, model: &Path| {
            Ok(files::if_present(Stat::of(model))?
                .map_or(Ok(()), |model| sys::hand_over_new(folder, model, started))?)
        };
        // It may have been moved back with the folder around it.
        if let Some(whole) = self.whole.filter(|_| !folders.private.exists()) {
            let around = folders.private.ancestors().find(|folder| folder.exists()).unwrap_or(&folders.private);
            let outermost = folders.private.ancestors().take_while(|folder| *folder != around).last();
            self.recreate(whole, since)?;
            return hand_over(outermost.unwrap_or(&folders.private), around);
        }
        if self.is_removed || self.whole.is_some() {
            return Ok(());
        }
        self.update(since).and(hand_over(&folders.common, &folders.common))
    }

    fn update(&mut self, since: Timestamp) -> Result<()> {
        let folders = self.repository.folders.clone();
        if self.boundary.is_some() || self.lacks_objects() {
            link_back(&self.repository.histories, &folders.common.join("objects"), since)?;
        }
        for (plan, folder) in self.other_files.iter().zip([&folders.private, &folders.common]) {
            if let Some(plan) = plan {
                self.left.extend(plan.apply(folder)?.into_iter().map(|left| left.within(&self.repository.label)));
            }
        }
        if let Some(boundary) = &self.boundary {
            self.left.extend(self.apply_boundary(boundary)?);
        }
        self.keep_branches_of_new_worktrees()?;
        if let Some(refs) = &self.refs {
            self.apply_refs(refs)?;
            self.apply_stash(&refs.now.stash, &refs.wanted.stash)?;
        }
        match (self.index.as_ref().filter(|index| index.now != index.wanted), self.exact_index) {
            (None, _) => Ok(()),
            (Some(_), Some(source)) => self.replace_index(source, &folders.private),
            (Some(index), None) => self.update_index(index),
        }
    }

    fn lacks_objects(&self) -> bool {
        let mut needed: Vec<&str> = Vec::new();
        if let Some(Goal { now, wanted }) = &self.refs {
            let moved = differing(&wanted.targets, &now.targets);
            needed.extend(moved.map(|(_, target)| target.as_str()).filter(|target| !target.starts_with("ref: ")));
            needed.extend(wanted.stash.iter().map(|(commit, _)| commit.as_str()));
        }
        if let Some(Goal { now, wanted }) = &self.index {
            let staged = differing(wanted, now).flat_map(|(_, sides)| sides);
            needed.extend(staged.filter(|entry| entry.mode != GITLINK).map(|entry| entry.id.as_str()));
        }
        let check = ["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"];
        !needed.is_empty() && self.git(&check, (needed.join("\n") + "\n").as_bytes()).is_err()
    }

    /// Builds the git folder beside its place and renames it, so that it is there whole or not at all.
    fn recreate(&self, source: GitSnapshot, since: Timestamp) -> Result<()> {
        let place = &self.repository.folders.private;
        let folder = place.with_file_name(RESTORE_TEMPORARY);
        files::if_present(fs::remove_dir_all(&folder))?;
        fs::create_dir_all(&folder)?;
        let empty = Snapshot { mode: Some(0), ..Snapshot::of_tree(self.reader.objects.store(b"")?) };
        let mut plan = FilePlan::new(self.reader, empty.clone(), OnConflict::Overwrite);
        plan.revert(
            self.reader.compare(&Snapshot { mode: source.mode, ..Snapshot::of_tree(source.private) }, &empty)?,
        )?;
        if let Some(failure) = plan.apply(&folder)?.first() {
            anyhow::bail!("{failure}");
        }
        if source.common.is_none() {
            fs::create_dir_all(folder.join("objects/pack"))?;
            link_back(&self.repository.histories, &folder.join("objects"), since)?;
        }
        set_index_time(&folder, source)?;
        Ok(fs::rename(folder, place)?)
    }

    /// Runs git with all its input at hand and in a process group of its own, so that it finishes
    /// and frees its locks even if we are killed.
    pub(super) fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut stdin = wait_for_git(self.checkpoints)?;
        stdin.set_len(0)?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        // A submodule's settings may name a working tree that is not there.
        let folders = &self.repository.folders;
        let work_tree = self.repository.work_tree.as_ref().filter(|tree| tree.is_dir()).unwrap_or(&folders.private);
        let output = sys::own_group(&mut ask::command(work_tree, folders)).args(arguments).stdin(stdin).output();
        let output = output.context("cannot run git")?;
        ensure!(output.status.success(), "git {}: {}", arguments.join(" "), output.stderr.trim().to_str_lossy());
        Ok(output.stdout)
    }
}

/// Waits for a git that a killed undo left running. Git's input file stays locked until it exits.
pub(crate) fn wait_for_git(checkpoints: &Checkpoints<'_>) -> Result<File> {
    let input = files::open_private(&checkpoints.folder.join("git-input"), File::options().read(true).write(true))?;
    files::lock_until(&input, checkpoints.deadline)?;
    Ok(input)
}
