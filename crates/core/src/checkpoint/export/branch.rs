//! `checkpoint branch`: picks what `git add --all` would have staged when a checkpoint was taken.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alfred_base::sys;
use anyhow::{Context, Result, bail, ensure};
use git2::Repository;

use super::staging::Staging;
use super::{blob_mode, children, commit, find_commit, is_dot_git, saved_git_file};
use crate::checkpoint::entry::Entry;
use crate::checkpoint::git::{GITLINK, IndexEntry, SavedGit};
use crate::checkpoint::patch::is_private;
use crate::checkpoint::recall::Recalled;
use crate::checkpoint::snapshot::{Reader, Snapshot};
use crate::checkpoint::{Checkpoints, Gap};
use crate::ignored::Ignored;

struct Picker<'a> {
    reader: &'a Reader<'a>,
    snapshot: &'a Snapshot,
    checkpoints: &'a Checkpoints<'a>,
    ignored: Ignored<'a>,
    index: BTreeMap<PathBuf, IndexEntry>,
    staging: Staging<'a>,
}

impl Checkpoints<'_> {
    /// Makes the checkpoint `name` a branch of the project, without ignored files. Returns the branch.
    pub fn branch(&self, name: &str, branch: Option<&str>) -> Result<String> {
        let (objects, journal) = self.open_for_reading()?;
        let call = self.find(&journal, name)?;
        let Some(git) = &self.project.git else {
            bail!("{} is not a git repository; use `alfred-hooks checkpoint restore`", self.project.root.display());
        };
        let (checkpoint, snapshot) = (&call.open.checkpoint, &Recalled::at(&journal, &call).state);
        let Some(top) = snapshot.tree.map(Entry::folder) else {
            bail!("{} holds a single edit, and no whole checkpoint comes before it", checkpoint.name);
        };
        let branch = branch.unwrap_or(&checkpoint.name);
        let make = || -> Result<()> {
            let (repository, reader) = (&Repository::open(&git.private)?, &Reader::new(&objects));
            let saved = snapshot.git.map(|git| SavedGit::new(self, reader, git));
            let refs = saved.as_ref().map(SavedGit::refs).transpose()?.unwrap_or_default();
            let config = snapshot.git.map(|git| saved_git_file(reader, git, "config")).transpose()?;
            let parent = find_commit(repository, refs.head_commit())?;
            let mut picker = Picker {
                reader,
                snapshot,
                checkpoints: self,
                ignored: Ignored::new(self.environment, self.project),
                index: saved.as_ref().map(read_index).transpose()?.unwrap_or_default(),
                staging: Staging::new(self, git, repository, reader, parent)?,
            };
            picker.keep(Path::new(""), is_unwatched)?;
            picker.folder(Path::new(""), top, children(reader, snapshot, Path::new(""), Some(top))?)?;
            let tree = picker.staging.write_tree(&config.unwrap_or_default())?;
            let commit = commit(repository, checkpoint, &checkpoint.name, tree, refs.head_commit())?;
            let reference = format!("refs/heads/{branch}");
            if !repository.refname_to_id(&reference).is_ok_and(|existing| existing == commit) {
                repository.reference(&reference, commit, false, "alfred-hooks: checkpoint branch")?;
            }
            Ok(())
        };
        make().with_context(|| format!("cannot make the branch {branch}"))?;
        Ok(branch.to_owned())
    }
}

impl Picker<'_> {
    fn folder(&mut self, path: &Path, folder: Entry, content: BTreeMap<PathBuf, Entry>) -> Result<()> {
        // What was not saved is not known to have changed.
        if folder.gap().is_some_and(|gap| !matches!(gap, Gap::Special | Gap::OutOfScope)) {
            self.keep(path, |_| true)?;
        }
        for (path, entry) in content.into_iter().filter(|(path, _)| !is_dot_git(path)) {
            let indexed = self.index.get(&path);
            // Attributes hold even if their file is ignored.
            if path.ends_with(".gitattributes") && !entry.is_folder() {
                ensure!(entry.gap().is_none(), "the checkpoint lacks {}, which may name filters", path.display());
                self.staging.lay_out(&path, entry)?;
            }
            if indexed.is_some_and(is_unwatched) || is_private(&self.ignored, &path, entry)? {
                continue;
            }
            if blob_mode(entry).is_some() {
                self.staging.add(&path, entry, indexed)?;
                continue;
            }
            let content = children(self.reader, self.snapshot, &path, Some(entry))?;
            let gitlink = indexed.filter(|staged| staged.mode == GITLINK).cloned();
            // Git goes on into a folder whose files it tracks, even if that has become a repository.
            let is_tracked_within = self.indexed_at(&path).any(|(other, _)| *other != path);
            if gitlink.is_none() && (is_tracked_within || !content.contains_key(&path.join(".git"))) {
                self.folder(&path, entry, content)?;
            } else if let Some(staged) = self.head_of_nested(&path)?.or(gitlink) {
                self.staging.keep(&path, &staged)?;
            }
        }
        Ok(())
    }

    /// Takes the index's version of what `is_wanted` at and beneath `path`.
    fn keep(&mut self, path: &Path, is_wanted: impl Fn(&IndexEntry) -> bool) -> Result<()> {
        let wanted = self.indexed_at(path).filter(|(_, indexed)| is_wanted(indexed));
        for (path, staged) in wanted.map(|(path, indexed)| (path.clone(), indexed.clone())).collect::<Vec<_>>() {
            if !self.ignored.contains(&path, staged.mode == GITLINK)? {
                self.staging.keep(&path, &staged)?;
            }
        }
        Ok(())
    }

    fn indexed_at(&self, path: &Path) -> impl Iterator<Item = (&PathBuf, &IndexEntry)> {
        self.index.range(path.to_owned()..).take_while(move |(other, _)| other.starts_with(path))
    }

    /// The commit that the repository at `path` had checked out.
    fn head_of_nested(&self, path: &Path) -> Result<Option<IndexEntry>> {
        let refs = SavedGit::nested_at(self.checkpoints, self.reader, self.snapshot, path).map(|saved| saved.refs());
        let id = refs.transpose()?.and_then(|refs| refs.head_commit().map(str::to_owned));
        Ok(id.map(|id| IndexEntry { mode: GITLINK, id, ..IndexEntry::default() }))
    }
}

/// Of the sides of a conflict, the first stands for the path.
fn read_index(saved: &SavedGit<'_>) -> Result<BTreeMap<PathBuf, IndexEntry>> {
    let first =
        |(path, sides): (_, Vec<IndexEntry>)| (sys::path_buf(path), IndexEntry { stage: 0, ..sides[0].clone() });
    Ok(saved.index()?.into_iter().map(first).collect())
}

/// Whether it is outside a sparse checkout, or marked for git not to look at its file.
fn is_unwatched(entry: &IndexEntry) -> bool {
    entry.skip_worktree || entry.assume_unchanged
}
