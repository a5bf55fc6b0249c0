//! Carries out a [`GitPlan`], with git's own commands wherever they can do it.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;

use alfred_base::{files, process};
use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::link::{SLACK, link_back};
use super::plan::{GitPlan, Goal};
use super::saved::{INTENT, IndexEntries, Refs, describe_ref, is_index_file};
use crate::checkpoint::Checkpoints;
use crate::checkpoint::calls::system_time;
use crate::checkpoint::snapshot::{GitSnapshot, Snapshot};
use crate::checkpoint::store::scratch_folder;
use crate::checkpoint::undo::{FilePlan, Left, OnConflict, hand_over_new};
use crate::checkpoint::walk::RESTORE_TEMPORARY;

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
        // It may have been moved back with the folder around it.
        if let Some(whole) = self.whole.filter(|_| !folders.private.exists()) {
            let around = folders.private.ancestors().find(|folder| folder.exists()).unwrap_or(&folders.private);
            let outermost = folders.private.ancestors().take_while(|folder| *folder != around).last();
            self.recreate(whole, since)?;
            return Ok(hand_over_new(outermost.unwrap_or(&folders.private), around, started)?);
        }
        if self.is_removed || self.whole.is_some() {
            return Ok(());
        }
        let updated = self.update(since);
        updated.and(hand_over_new(&folders.common, &folders.common, started).map_err(Into::into))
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

    /// Those that the undo removes are gone by now.
    fn keep_branches_of_new_worktrees(&mut self) -> Result<()> {
        if self.new_trees.is_empty() {
            return Ok(());
        }
        for branch in
            self.branches_of_worktrees(|path| self.new_trees.iter().any(|tree| tree == path))?.iter().flatten()
        {
            if let Some(Goal { now, wanted }) = &mut self.refs
                && let Some(target) = now.targets.get(branch).filter(|_| !wanted.targets.contains_key(branch))
            {
                wanted.targets.insert(branch.clone(), target.clone());
                let reason = format!("{} is checked out in a worktree that stays", describe_ref(branch));
                self.left.push(Left::conflict(&self.repository.label, reason));
            }
        }
        Ok(())
    }

    fn lacks_objects(&self) -> bool {
        let mut needed: Vec<&str> = Vec::new();
        if let Some(Goal { now, wanted }) = &self.refs {
            let moved = wanted.targets.iter().filter(|(name, target)| now.targets.get(*name) != Some(target));
            needed.extend(moved.map(|(_, target)| target.as_str()).filter(|target| !target.starts_with("ref: ")));
            needed.extend(wanted.stash.iter().map(|(commit, _)| commit.as_str()));
        }
        if let Some(Goal { now, wanted }) = &self.index {
            let staged =
                wanted.iter().filter(|(path, facts)| now.get(*path) != Some(facts)).flat_map(|(_, facts)| facts);
            needed
                .extend(staged.filter(|facts| !facts.contains(" 160000 ")).filter_map(|facts| facts.split(' ').nth(2)));
        }
        let check = ["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"];
        !needed.is_empty() && self.git(&check, (needed.join("\n") + "\n").as_bytes()).is_err()
    }

    fn apply_refs(&self, Goal { now, wanted }: &Goal<Refs>) -> Result<()> {
        const REASON: &str = "alfred-hooks: restore";
        let (mut deletions, mut updates, mut symbolic) = (String::new(), String::new(), Vec::new());
        for name in now.targets.keys().filter(|name| !wanted.targets.contains_key(*name)) {
            deletions += &format!("delete {name}\n");
        }
        let mut detached = String::new();
        for (name, target) in wanted.targets.iter().filter(|(name, target)| now.targets.get(*name) != Some(target)) {
            match target.strip_prefix("ref: ") {
                Some(branch) => symbolic.push((name, branch)),
                None if name == "HEAD" => detached = format!("update HEAD {target}\n"),
                None => updates += &format!("update {name} {target}\n"),
            }
        }
        // Git refuses one transaction that moves both HEAD and its branch, or replaces `a/b` by `a`.
        for commands in [detached, deletions, updates].iter().filter(|commands| !commands.is_empty()) {
            self.git(&["update-ref", "--no-deref", "-m", REASON, "--stdin"], commands.as_bytes())?;
        }
        symbolic
            .iter()
            .try_for_each(|(name, branch)| self.git(&["symbolic-ref", "-m", REASON, name, branch], b"").map(drop))
    }

    /// Entries are pushed before any is dropped, so that a kill in between loses none.
    fn apply_stash(&self, now: &[(String, String)], wanted: &[(String, String)]) -> Result<()> {
        let mut missing = wanted.iter().peekable();
        let unwanted: Vec<usize> =
            (0..now.len()).filter(|at| missing.next_if(|entry| entry.0 == now[*at].0).is_none()).collect();
        let mut count = now.len();
        // A ref whose entries have expired would get no new one for the commit that it has.
        if now.is_empty() && !wanted.is_empty() {
            self.git(&["update-ref", "-d", "refs/stash"], b"")?;
        }
        for (commit, message) in missing {
            let message = if message.is_empty() { "restored" } else { message };
            self.git(&["update-ref", "--create-reflog", "-m", message, "refs/stash", commit], b"")?;
            count += 1;
        }
        if wanted.is_empty() && !now.is_empty() {
            return self.git(&["update-ref", "-d", "refs/stash"], b"").map(drop);
        }
        for at in unwanted {
            // The oldest goes first, which leaves the distance of the others from the top as it is.
            self.git(
                &["reflog", "delete", "--rewrite", "--updateref", &format!("refs/stash@{{{}}}", count - 1 - at)],
                b"",
            )?;
        }
        Ok(())
    }

    fn replace_index(&self, source: GitSnapshot, folder: &Path) -> Result<()> {
        let lock = folder.join("index.lock");
        ensure!(!lock.exists(), "git is at work, or {} is stale and has to be removed", lock.display());
        let saved =
            self.repository.saved(self.checkpoints, self.reader, source).files(source.private, is_index_file)?;
        if !saved.iter().any(|(path, _)| path == Path::new("index")) {
            files::if_present(fs::remove_file(folder.join("index")))?;
        }
        // A split index comes after the shared part that it names.
        for (path, entry) in saved.iter().rev() {
            files::replace(&folder.join(path), &self.reader.objects.read(entry.id)?, entry.mode.into())?;
        }
        set_index_time(folder, source)
    }

    fn update_index(&self, Goal { now, wanted }: &Goal<IndexEntries>) -> Result<()> {
        let mut input = Vec::new();
        let mut add = |facts: &str, path: &[u8]| input.extend([facts.as_bytes(), b"\t", path, b"\0"].concat());
        for (path, facts) in now.iter().filter(|(path, facts)| wanted.get(*path) != Some(facts)) {
            let id_length = facts[0].split(' ').nth(2).map_or(40, str::len);
            add(&format!("0 {}", "0".repeat(id_length)), path);
        }
        let changed = || wanted.iter().filter(|(path, facts)| now.get(*path) != Some(facts));
        for (path, facts) in changed() {
            facts.iter().filter(|facts| !facts.ends_with(INTENT)).for_each(|facts| add(&facts[2..], path));
        }
        self.git(&["update-index", "-z", "--index-info"], &input)?;
        self.add_intents(changed().filter(|(_, facts)| facts[0].ends_with(INTENT)))?;
        for (mark, tags) in [("--skip-worktree", ['S', 's']), ("--assume-unchanged", ['h', 's'])] {
            let marked = changed().filter(|(_, facts)| facts[0].starts_with(tags));
            let paths: Vec<u8> = marked.flat_map(|(path, _)| [path, &b"\0"[..]].concat()).collect();
            if !paths.is_empty() {
                self.git(&["update-index", mark, "-z", "--stdin"], &paths)?;
            }
        }
        Ok(())
    }

    /// Only `git add -N` makes such entries, and only of files that are there, so it is shown stand-ins.
    fn add_intents<'e>(&self, entries: impl Iterator<Item = (&'e Vec<u8>, &'e Vec<String>)>) -> Result<()> {
        let mut entries = entries.peekable();
        if entries.peek().is_none() {
            return Ok(());
        }
        let scratch = scratch_folder(&self.checkpoints.folder)?;
        for (path, facts) in entries {
            let file = scratch.path().join(OsStr::from_bytes(path));
            fs::create_dir_all(file.parent().unwrap_or(scratch.path()))?;
            match facts[0].split(' ').nth(1) {
                Some("120000") => symlink("nowhere", file)?,
                Some("100755") => File::create(file)?.set_permissions(Permissions::from_mode(0o700))?,
                _ => drop(File::create(file)?),
            }
        }
        let tree = scratch.path().to_string_lossy();
        let place = ["-C", &tree, "--work-tree", &tree, "-c", "core.sparseCheckout=false"];
        self.git(&[&place[..], &["add", "-N", "--force", "--ignore-removal", "."]].concat(), b"").map(drop)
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
        let private = &self.repository.folders.private;
        let work_tree = self.repository.work_tree.as_ref().filter(|tree| tree.is_dir()).unwrap_or(private);
        let mut command = process::git(work_tree);
        command.env("GIT_DIR", private).env("GIT_WORK_TREE", work_tree);
        let output = command.args(arguments).env("GIT_NO_LAZY_FETCH", "1").stdin(stdin).process_group(0).output();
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

fn set_index_time(folder: &Path, source: GitSnapshot) -> Result<()> {
    let index = files::if_present(File::open(folder.join("index")))?;
    let time = system_time(source.index_time);
    Ok(index.map_or(Ok(()), |index| index.set_modified(time))?)
}
