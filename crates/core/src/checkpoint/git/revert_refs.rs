//! Plans and writes the refs and the stash of a [`GitPlan`].

use std::collections::BTreeSet;
use std::path::Path;

use alfred_base::sys;
use anyhow::Result;
use bstr::ByteSlice;

use super::Repository;
use super::plan::{Exemptions, GitPlan, Goal, differing};
use super::refs::{PROGRESS_REFS, Refs, describe_ref};
use crate::checkpoint::undo::{OnConflict, Skipped};

impl GitPlan<'_> {
    pub(super) fn revert_refs(&mut self, before: &Refs, after: &Refs, exempt: Exemptions<'_>) -> Result<()> {
        // The work in a worktree outside the project is somebody else's, unless a call made it.
        let root = &self.checkpoints.project.root;
        let others = self.branches_of_worktrees(|path| {
            !path.starts_with(root) && !self.new_trees.iter().any(|tree| tree == path)
                || exempt.others_trees.iter().any(|tree| root.join(tree) == path)
        })?;
        let elsewhere: BTreeSet<&String> = others.iter().flatten().collect();
        let keeps_new_refs = exempt.everything_new || exempt.ran_no_git && !others.is_empty();
        let label = &self.repository.label;
        let Some(Goal { wanted, .. }) = &mut self.refs else {
            return Ok(());
        };
        // HEAD sorts first, so it has its final value by the time that its branch is looked at.
        for name in before.targets.keys().chain(after.targets.keys()).collect::<BTreeSet<_>>() {
            let [old, new, now] = [before, after, &*wanted].map(|refs| refs.targets.get(name));
            let is_spared = old.is_none() && keeps_new_refs && !PROGRESS_REFS.contains(&name.as_str());
            // A tracking ref that has been fetched again is newer than the saved one.
            let is_fetched = name.starts_with("refs/remotes/") && new.is_none() && now.is_some();
            if old == new || old == now || is_spared || is_fetched {
                continue;
            }
            if elsewhere.contains(name) {
                let reason = format!("{} is checked out in another worktree", describe_ref(name));
                self.left.push(Skipped::beyond_reach(label, reason));
                continue;
            }
            let head = wanted.targets.get("HEAD");
            let is_in_use =
                old.is_none() && head == Some(&format!("ref: {name}")) && head != before.targets.get("HEAD");
            if (new != now || is_in_use) && self.on_conflict != OnConflict::Overwrite {
                self.left.push(Skipped::changed_in(label, describe_ref(name)));
                continue;
            }
            if let Some(now) = now.filter(|_| new != now && !exempt.everything_new) {
                let later =
                    format!("{} had moved on to {now}, whose later commits it no longer has", describe_ref(name));
                self.left.extend(name.starts_with("refs/heads/").then(|| Skipped::beyond_reach(label, later)));
            }
            match old {
                Some(old) => wanted.targets.insert(name.clone(), old.clone()),
                None => wanted.targets.remove(name),
            };
        }
        let has = |stash: &[(String, String)], commit: &String| stash.iter().any(|(other, _)| other == commit);
        let kept = before.stash.iter().filter(|(commit, _)| !has(&after.stash, commit) || has(&wanted.stash, commit));
        let pushed_since = wanted.stash.iter().filter(|(commit, _)| {
            (keeps_new_refs || exempt.possible_copies || !has(&after.stash, commit)) && !has(&before.stash, commit)
        });
        wanted.stash = kept.chain(pushed_since).cloned().collect();
        Ok(())
    }

    /// For each of the repository's other worktrees that `counts`, its branch.
    fn branches_of_worktrees(&self, counts: impl Fn(&Path) -> bool) -> Result<Vec<Option<String>>> {
        let Repository { folders, work_tree, is_guest, .. } = &self.repository;
        if *is_guest || !folders.common.join("worktrees").exists() {
            return Ok(Vec::new());
        }
        let listed = self.git(&["worktree", "list", "--porcelain"], b"")?;
        let others = listed.split_str("\n\n").filter_map(|record| {
            let field = |name: &[u8]| record.lines().find_map(|line| line.strip_prefix(name));
            let path = sys::path(field(b"worktree ")?);
            let is_its_own = Some(path) == work_tree.as_deref() || path == folders.private;
            (!is_its_own && counts(path)).then(|| field(b"branch ").map(|name| name.to_str_lossy().into_owned()))
        });
        Ok(others.collect())
    }

    /// Those that the undo removes are gone by now.
    pub(super) fn keep_branches_of_new_worktrees(&mut self) -> Result<()> {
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
                self.left.push(Skipped::conflict(&self.repository.label, reason));
            }
        }
        Ok(())
    }

    pub(super) fn apply_refs(&self, Goal { now, wanted }: &Goal<Refs>) -> Result<()> {
        const REASON: &str = "alfred-hooks: restore";
        let (mut deletions, mut updates, mut symbolic) = (String::new(), String::new(), Vec::new());
        for name in now.targets.keys().filter(|name| !wanted.targets.contains_key(*name)) {
            deletions += &format!("delete {name}\n");
        }
        let mut detached = String::new();
        for (name, target) in differing(&wanted.targets, &now.targets) {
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
    pub(super) fn apply_stash(&self, now: &[(String, String)], wanted: &[(String, String)]) -> Result<()> {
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
}
