//! Plans and writes the index of a [`GitPlan`].

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use alfred_base::{files, sys};
use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::SavedGit;
use super::index::{IndexEntries, IndexEntry, is_index_file};
use super::plan::{GitPlan, Goal, differing};
use super::refs::Refs;
use crate::checkpoint::snapshot::GitSnapshot;
use crate::checkpoint::store::scratch_folder;
use crate::checkpoint::times::system_time;
use crate::checkpoint::undo::{OnConflict, Skipped};

impl GitPlan<'_> {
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

    pub(super) fn revert_index(&mut self, saved: &SavedGit<'_>, after: &IndexEntries) -> Result<()> {
        let (before, rebased) = (saved.index()?, self.paths_on_another_base(&saved.refs()?)?);
        let Some(Goal { wanted, .. }) = &mut self.index else { return Ok(()) };
        if wanted == after && rebased.is_empty() {
            (*wanted, self.exact_index) = (before, Some(saved.snapshot));
            return Ok(());
        }
        self.exact_index = None;
        for path in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let [old, new, now] = [&before, after, &*wanted].map(|entries| entries.get(path));
            if old == new || old == now {
                continue;
            }
            if rebased.contains(path) {
                let reason = "another commit is checked out now, so the files that it changes are not staged anew";
                self.left.push(Skipped::beyond_reach(&self.repository.label, reason));
            } else if new != now && self.on_conflict != OnConflict::Overwrite {
                self.left.push(Skipped::changed_in(&self.repository.label, format!("the staged {}", path.as_bstr())));
            } else if let Some(old) = old {
                wanted.insert(path.clone(), old.clone());
            } else {
                wanted.remove(path);
            }
        }
        Ok(())
    }

    pub(super) fn replace_index(&self, source: GitSnapshot, folder: &Path) -> Result<()> {
        let lock = folder.join("index.lock");
        ensure!(!lock.exists(), "git is at work, or {} is stale and has to be removed", lock.display());
        let saved = self.repository.saved(self.reader, source).files(source.private, is_index_file)?;
        if !saved.iter().any(|(path, _)| path == Path::new("index")) {
            files::if_present(fs::remove_file(folder.join("index")))?;
        }
        // A split index comes after the shared part that it names.
        for (path, entry) in saved.iter().rev() {
            files::replace(&folder.join(path), &self.reader.objects.read(entry.id)?, entry.mode.into())?;
        }
        set_index_time(folder, source)
    }

    pub(super) fn update_index(&self, Goal { now, wanted }: &Goal<IndexEntries>) -> Result<()> {
        // A mode of zero takes all sides of a path out.
        let removal = |entry: &IndexEntry| IndexEntry { id: "0".repeat(entry.id.len()), ..IndexEntry::default() };
        let mut input: Vec<u8> =
            differing(now, wanted).flat_map(|(path, sides)| removal(&sides[0]).line(path)).collect();
        let changed: Vec<(&[u8], &IndexEntry)> =
            differing(wanted, now).flat_map(|(path, sides)| sides.iter().map(|entry| (&path[..], entry))).collect();
        let (intents, staged): (Vec<_>, Vec<_>) = changed.iter().partition(|(_, entry)| entry.intent_to_add);
        input.extend(staged.into_iter().flat_map(|(path, entry): (&[u8], &IndexEntry)| entry.line(path)));
        self.git(&["update-index", "-z", "--index-info"], &input)?;
        self.add_intents(&intents)?;
        let mark = |option, has_it: fn(&IndexEntry) -> bool| {
            let marked = changed.iter().filter(|(_, entry)| entry.stage == 0 && has_it(entry));
            let paths: Vec<u8> = marked.flat_map(|(path, _)| [path, &b"\0"[..]].concat()).collect();
            if paths.is_empty() {
                Ok(())
            } else {
                self.git(&["update-index", option, "-z", "--stdin"], &paths).map(drop)
            }
        };
        mark("--skip-worktree", |entry| entry.skip_worktree)?;
        mark("--assume-unchanged", |entry| entry.assume_unchanged)
    }

    /// Only `git add -N` makes such entries, and only of files that are there, so it is shown stand-ins.
    fn add_intents(&self, entries: &[(&[u8], &IndexEntry)]) -> Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        let scratch = scratch_folder(&self.checkpoints.folder)?;
        for (path, entry) in entries {
            let file = scratch.path().join(sys::path(path));
            fs::create_dir_all(file.parent().unwrap_or(scratch.path()))?;
            match entry.mode {
                0o120_000 => sys::symlink("nowhere", file)?,
                0o100_755 => File::create(file)?.set_permissions(sys::permissions(0o700))?,
                _ => drop(File::create(file)?),
            }
        }
        let tree = scratch.path().to_string_lossy();
        let place = ["-C", &tree, "--work-tree", &tree, "-c", "core.sparseCheckout=false"];
        self.git(&[&place[..], &["add", "-N", "--force", "--ignore-removal", "."]].concat(), b"").map(drop)
    }
}

pub(super) fn set_index_time(folder: &Path, source: GitSnapshot) -> Result<()> {
    let index = files::if_present(File::open(folder.join("index")))?;

    Ok(index.map_or(Ok(()), |index| index.set_modified(system_time(source.index_time)))?)
}
