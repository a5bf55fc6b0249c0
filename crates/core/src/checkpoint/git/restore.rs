//! Takes back what steps did to refs, the stash and the index, and leaves what was done since.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use jiff::Timestamp;

use super::link::link_back;
use super::saved::{
    IndexEntries, Refs, SavedGit, describe_ref, is_index_file, is_other_file, is_shared_file,
};
use crate::checkpoint::snapshot::{GitSnapshot, Reader, Snapshot};
use crate::checkpoint::undo::{FilePlan, Left, OnConflict};
use crate::checkpoint::walk::RESTORE_TEMPORARY;
use crate::checkpoint::{Checkpoints, changes};
use crate::{files, process};

/// A part of git's state as it is and as it is to be.
struct Goal<T> {
    now: T,
    wanted: T,
}

pub(crate) struct GitPlan<'a> {
    checkpoints: &'a Checkpoints<'a>,
    reader: &'a Reader<'a>,
    on_conflict: OnConflict,
    current: Option<SavedGit<'a>>,
    refs: Option<Goal<Refs>>,
    index: Option<Goal<IndexEntries>>,
    /// The saved index that is wanted, if nothing staged since has to be kept.
    exact_index: Option<GitSnapshot>,
    /// For the private folder and the common one.
    other_files: [Option<FilePlan<'a>>; 2],
    /// The state to recreate, if `.git` is gone.
    whole: Option<GitSnapshot>,
    pub(crate) left: Vec<Left>,
}

impl<'a> GitPlan<'a> {
    pub(crate) fn new(
        checkpoints: &'a Checkpoints<'a>,
        reader: &'a Reader<'a>,
        current: &Snapshot,
        on_conflict: OnConflict,
    ) -> Self {
        let current = current
            .git
            .map(|git| SavedGit::new(checkpoints, reader, git));
        let folders = current.as_ref().map_or([None, None], SavedGit::folders);
        Self {
            checkpoints,
            reader,
            on_conflict,
            other_files: folders
                .map(|folder| folder.map(|folder| FilePlan::new(reader, folder, on_conflict))),
            current,
            refs: None,
            index: None,
            exact_index: None,
            whole: None,
            left: Vec::new(),
        }
    }

    /// Plans to take back the change from `before` to `after`. Call it for the newest step first.
    pub(crate) fn revert(&mut self, before: &Snapshot, after: &Snapshot) -> Result<()> {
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
            self.refs = Some(Goal {
                wanted: now.clone(),
                now,
            });
        }
        if touched.index && self.index.is_none() {
            let now = current.index()?;
            self.index = Some(Goal {
                wanted: now.clone(),
                now,
            });
        }
        if touched.refs {
            self.revert_refs(&before.refs()?, &after.refs()?)?;
        }
        if touched.index {
            self.revert_index(before.index()?, &after.index()?, before.snapshot);
        }
        for (position, (before, after)) in before
            .folders()
            .into_iter()
            .zip(after.folders())
            .enumerate()
        {
            if let (Some(plan), Some(before), Some(after)) =
                (&mut self.other_files[position], before, after)
            {
                let mut differences = self.reader.compare(&before, &after)?;
                differences.retain(|change| {
                    is_other_file(&change.path) && (position == 0 || is_shared_file(&change.path))
                });
                plan.revert(differences)?;
                self.left.extend(plan.left.drain(..).map(Left::within_git));
            }
        }
        Ok(())
    }

    fn revert_refs(&mut self, before: &Refs, after: &Refs) -> Result<()> {
        let elsewhere = self.branches_of_other_worktrees()?;
        let Some(Goal { wanted, .. }) = &mut self.refs else {
            return Ok(());
        };
        // HEAD sorts first, so it has its final value by the time that its branch is looked at.
        for name in before
            .targets
            .keys()
            .chain(after.targets.keys())
            .collect::<BTreeSet<_>>()
        {
            let [old, new, now] = [before, after, &*wanted].map(|refs| refs.targets.get(name));
            if old == new || old == now || elsewhere.contains(name) {
                continue;
            }
            let head = wanted.targets.get("HEAD");
            let is_in_use = old.is_none()
                && head == Some(&format!("ref: {name}"))
                && head != before.targets.get("HEAD");
            if (new != now || is_in_use) && self.on_conflict != OnConflict::Overwrite {
                self.left.push(Left::in_git(describe_ref(name)));
            } else if let Some(old) = old {
                wanted.targets.insert(name.clone(), old.clone());
            } else {
                wanted.targets.remove(name);
            }
        }
        let has = |stash: &[(String, String)], commit: &String| {
            stash.iter().any(|(other, _)| other == commit)
        };
        let kept = before
            .stash
            .iter()
            .filter(|(commit, _)| !has(&after.stash, commit) || has(&wanted.stash, commit));
        let pushed_since = wanted
            .stash
            .iter()
            .filter(|(commit, _)| !has(&after.stash, commit) && !has(&before.stash, commit));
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
                self.left
                    .push(Left::in_git(format!("the staged {}", path.as_bstr())));
            } else if let Some(old) = old {
                wanted.insert(path.clone(), old.clone());
            } else {
                wanted.remove(path);
            }
        }
    }

    /// Another worktree's commits are another conversation's work, whenever they were made.
    fn branches_of_other_worktrees(&self) -> Result<BTreeSet<String>> {
        if !self
            .checkpoints
            .project
            .git
            .as_ref()
            .is_some_and(|git| git.common.join("worktrees").exists())
        {
            return Ok(BTreeSet::new());
        }
        let listed = self.git(
            &[
                "for-each-ref",
                "--format=%(HEAD)%(refname)%00%(worktreepath)",
                "refs/heads",
            ],
            b"",
        )?;
        let branches = listed
            .lines()
            .filter_map(|line| line.strip_prefix(b" ")?.split_once_str("\0"));
        Ok(branches
            .filter(|(_, worktree)| !worktree.is_empty())
            .map(|(name, _)| name.to_str_lossy().into_owned())
            .collect())
    }

    /// What the plan changes, in words.
    pub(crate) fn describe(&self) -> Result<Vec<String>> {
        let mut parts = self
            .refs
            .as_ref()
            .map(|refs| refs.now.differences(&refs.wanted))
            .unwrap_or_default();
        parts.extend(
            self.index
                .as_ref()
                .filter(|index| index.now != index.wanted)
                .map(|_| "index".to_owned()),
        );
        parts.extend(self.whole.map(|_| ".git".to_owned()));
        for plan in self.other_files.iter().flatten() {
            let changed = changes::summarize(&plan.differences()?);
            parts.extend(
                changed
                    .iter()
                    .map(|file| format!(".git/{}", file.path.display())),
            );
        }
        Ok(parts)
    }

    /// Carries the plan out. `since` is when the oldest of its states was saved.
    pub(crate) fn apply(&mut self, since: Timestamp) -> Result<()> {
        if let Some(whole) = self.whole {
            return self.recreate(whole, since);
        }
        let Some(folders) = &self.checkpoints.project.git else {
            return Ok(());
        };
        if self.lacks_objects() {
            link_back(
                &self.checkpoints.folder,
                &folders.common.join("objects"),
                since,
            )?;
        }
        for (plan, folder) in self
            .other_files
            .iter()
            .zip([&folders.private, &folders.common])
        {
            if let Some(plan) = plan {
                self.left
                    .extend(plan.apply(folder)?.into_iter().map(Left::within_git));
            }
        }
        if let Some(refs) = &self.refs {
            self.apply_refs(refs)?;
            self.apply_stash(&refs.now.stash, &refs.wanted.stash)?;
        }
        match (
            self.index
                .as_ref()
                .filter(|index| index.now != index.wanted),
            self.exact_index,
        ) {
            (None, _) => Ok(()),
            (Some(_), Some(source)) => self.replace_index(source, &folders.private),
            (Some(index), None) => self.update_index(index),
        }
    }

    fn lacks_objects(&self) -> bool {
        let mut needed: Vec<&str> = Vec::new();
        if let Some(Goal { now, wanted }) = &self.refs {
            let moved = wanted
                .targets
                .iter()
                .filter(|(name, target)| now.targets.get(*name) != Some(target));
            needed.extend(
                moved
                    .map(|(_, target)| target.as_str())
                    .filter(|target| !target.starts_with("ref: ")),
            );
            needed.extend(wanted.stash.iter().map(|(commit, _)| commit.as_str()));
        }
        if let Some(Goal { now, wanted }) = &self.index {
            let staged = wanted
                .iter()
                .filter(|(path, facts)| now.get(*path) != Some(facts))
                .flat_map(|(_, facts)| facts);
            needed.extend(
                staged
                    .filter(|facts| !facts.contains(" 160000 "))
                    .filter_map(|facts| facts.split(' ').nth(2)),
            );
        }
        let check = [
            "rev-list",
            "--objects",
            "--quiet",
            "--stdin",
            "--not",
            "--all",
        ];
        !needed.is_empty()
            && self
                .git(&check, (needed.join("\n") + "\n").as_bytes())
                .is_err()
    }

    fn apply_refs(&self, Goal { now, wanted }: &Goal<Refs>) -> Result<()> {
        const REASON: &str = "alfred-hooks: restore";
        let (mut deletions, mut updates, mut symbolic) = (String::new(), String::new(), Vec::new());
        for name in now
            .targets
            .keys()
            .filter(|name| !wanted.targets.contains_key(*name))
        {
            deletions += &format!("delete {name}\n");
        }
        let mut detached = String::new();
        for (name, target) in wanted
            .targets
            .iter()
            .filter(|(name, target)| now.targets.get(*name) != Some(target))
        {
            match target.strip_prefix("ref: ") {
                Some(branch) => symbolic.push((name, branch)),
                None if name == "HEAD" => detached = format!("update HEAD {target}\n"),
                None => updates += &format!("update {name} {target}\n"),
            }
        }
        // Git refuses one transaction that moves both HEAD and its branch, or replaces `a/b` by `a`.
        for commands in [detached, deletions, updates]
            .iter()
            .filter(|commands| !commands.is_empty())
        {
            self.git(
                &["update-ref", "--no-deref", "-m", REASON, "--stdin"],
                commands.as_bytes(),
            )?;
        }
        symbolic.iter().try_for_each(|(name, branch)| {
            self.git(&["symbolic-ref", "-m", REASON, name, branch], b"")
                .map(drop)
        })
    }

    /// Entries are pushed before any is dropped, so that a kill in between loses none.
    fn apply_stash(&self, now: &[(String, String)], wanted: &[(String, String)]) -> Result<()> {
        let mut missing = wanted.iter().peekable();
        let unwanted: Vec<usize> = (0..now.len())
            .filter(|at| missing.next_if(|entry| entry.0 == now[*at].0).is_none())
            .collect();
        let mut count = now.len();
        for (commit, message) in missing {
            let message = if message.is_empty() {
                "restored"
            } else {
                message
            };
            self.git(
                &[
                    "update-ref",
                    "--create-reflog",
                    "-m",
                    message,
                    "refs/stash",
                    commit,
                ],
                b"",
            )?;
            count += 1;
        }
        if wanted.is_empty() && !now.is_empty() {
            return self.git(&["update-ref", "-d", "refs/stash"], b"").map(drop);
        }
        for at in unwanted {
            // The oldest goes first, which leaves the distance of the others from the top as it is.
            self.git(
                &[
                    "reflog",
                    "delete",
                    "--rewrite",
                    "--updateref",
                    &format!("refs/stash@{{{}}}", count - 1 - at),
                ],
                b"",
            )?;
        }
        Ok(())
    }

    fn replace_index(&self, source: GitSnapshot, folder: &Path) -> Result<()> {
        let lock = folder.join("index.lock");
        ensure!(
            !lock.exists(),
            "git is at work, or {} is stale and has to be removed",
            lock.display()
        );
        let saved = SavedGit::new(self.checkpoints, self.reader, source)
            .files(source.private, is_index_file)?;
        if !saved.iter().any(|(path, _)| path == Path::new("index")) {
            files::if_present(fs::remove_file(folder.join("index")))?;
        }
        // A split index comes after the shared part that it names.
        for (path, entry) in saved.iter().rev() {
            files::replace(
                &folder.join(path),
                &self.reader.objects.read(entry.id)?,
                entry.mode.into(),
            )?;
        }
        set_index_time(folder, source)
    }

    fn update_index(&self, Goal { now, wanted }: &Goal<IndexEntries>) -> Result<()> {
        let mut input = Vec::new();
        let mut add = |facts: &str, path: &[u8]| {
            input.extend([facts.as_bytes(), b"\t", path, b"\0"].concat())
        };
        for (path, facts) in now
            .iter()
            .filter(|(path, facts)| wanted.get(*path) != Some(facts))
        {
            let id_length = facts[0].split(' ').nth(2).map_or(40, str::len);
            add(&format!("0 {}", "0".repeat(id_length)), path);
        }
        for (path, facts) in wanted
            .iter()
            .filter(|(path, facts)| now.get(*path) != Some(facts))
        {
            facts.iter().for_each(|facts| add(&facts[2..], path));
        }
        self.git(&["update-index", "-z", "--index-info"], &input)
            .map(drop)
    }

    /// Builds `.git` beside its place and renames it, so that it is there whole or not at all.
    fn recreate(&self, source: GitSnapshot, since: Timestamp) -> Result<()> {
        let root = &self.checkpoints.project.root;
        let folder = root.join(RESTORE_TEMPORARY);
        files::if_present(fs::remove_dir_all(&folder))?;
        fs::create_dir_all(folder.join("objects/pack"))?;
        let empty = Snapshot::of_tree(self.reader.objects.store(b"")?);
        let mut plan = FilePlan::new(self.reader, empty.clone(), OnConflict::Overwrite);
        plan.revert(
            self.reader
                .compare(&Snapshot::of_tree(source.private), &empty)?,
        )?;
        if let Some(failure) = plan.apply(&folder)?.first() {
            anyhow::bail!("{failure}");
        }
        link_back(&self.checkpoints.folder, &folder.join("objects"), since)?;
        set_index_time(&folder, source)?;
        Ok(fs::rename(folder, root.join(".git"))?)
    }

    /// Runs git with all its input at hand and in a process group of its own, so that it finishes
    /// and frees its locks even if we are killed.
    fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut stdin = tempfile::tempfile_in(&self.checkpoints.folder)?;
        stdin.write_all(input)?;
        stdin.rewind()?;
        let mut command = process::git(&self.checkpoints.project.root);
        let output = command
            .args(arguments)
            .env("GIT_NO_LAZY_FETCH", "1")
            .stdin(stdin)
            .process_group(0)
            .output();
        let output = output.context("cannot run git")?;
        ensure!(
            output.status.success(),
            "git {}: {}",
            arguments[0],
            output.stderr.trim().to_str_lossy()
        );
        Ok(output.stdout)
    }
}

fn set_index_time(folder: &Path, source: GitSnapshot) -> Result<()> {
    let index = files::if_present(File::open(folder.join("index")))?;
    let time = std::time::UNIX_EPOCH + source.index_time.as_duration().unsigned_abs();
    Ok(index.map_or(Ok(()), |index| index.set_modified(time))?)
}
