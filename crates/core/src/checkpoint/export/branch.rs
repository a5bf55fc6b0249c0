//! `checkpoint branch`: picks what `git add --all` would have staged when a checkpoint was taken.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use git2::Repository;

use super::staging::{GITLINK, Staged, Staging};
use super::{blob_mode, children, commit, find_commit, is_dot_git, saved_git_file};
use crate::checkpoint::entry::Entry;
use crate::checkpoint::git::SavedGit;
use crate::checkpoint::history::whole_view;
use crate::checkpoint::patch::is_private;
use crate::checkpoint::snapshot::{Reader, Snapshot};
use crate::checkpoint::{Checkpoints, Gap};
use crate::ignored::Ignored;

/// A line of the saved index.
struct Indexed {
    staged: Staged,
    /// Outside a sparse checkout, or marked for git not to look at its file.
    is_unwatched: bool,
}

struct Picker<'a> {
    reader: &'a Reader<'a>,
    snapshot: &'a Snapshot,
    checkpoints: &'a Checkpoints<'a>,
    ignored: Ignored<'a>,
    index: BTreeMap<PathBuf, Indexed>,
    staging: Staging<'a>,
}

impl Checkpoints<'_> {
    /// Makes the checkpoint `name` a branch of the project, without ignored files. Returns the branch.
    pub fn branch(&self, name: &str, branch: Option<&str>) -> Result<String> {
        let (objects, journal) = self.open_for_reading()?;
        let step = self.find(&journal, name)?;
        let Some(git) = &self.project.git else {
            bail!("{} is not a git repository; use `alfred-hooks checkpoint restore`", self.project.root.display());
        };
        let (checkpoint, snapshot) = (&step.open.checkpoint, &whole_view(&journal, &step));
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
            picker.keep(Path::new(""), |indexed| indexed.is_unwatched)?;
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
            if indexed.is_some_and(|indexed| indexed.is_unwatched) || is_private(&self.ignored, &path, entry)? {
                continue;
            }
            if blob_mode(entry).is_some() {
                self.staging.add(&path, entry, indexed.map(|indexed| &indexed.staged))?;
                continue;
            }
            let content = children(self.reader, self.snapshot, &path, Some(entry))?;
            let gitlink = indexed.map(|indexed| &indexed.staged).filter(|staged| staged.mode == GITLINK).cloned();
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
    fn keep(&mut self, path: &Path, is_wanted: impl Fn(&Indexed) -> bool) -> Result<()> {
        let wanted = self.indexed_at(path).filter(|(_, indexed)| is_wanted(indexed));
        for (path, staged) in wanted.map(|(path, indexed)| (path.clone(), indexed.staged.clone())).collect::<Vec<_>>() {
            if !self.ignored.contains(&path, staged.mode == GITLINK)? {
                self.staging.keep(&path, &staged)?;
            }
        }
        Ok(())
    }

    fn indexed_at(&self, path: &Path) -> impl Iterator<Item = (&PathBuf, &Indexed)> {
        self.index.range(path.to_owned()..).take_while(move |(other, _)| other.starts_with(path))
    }

    /// The commit that the repository at `path` had checked out.
    fn head_of_nested(&self, path: &Path) -> Result<Option<Staged>> {
        let refs = SavedGit::nested_at(self.checkpoints, self.reader, self.snapshot, path).map(|saved| saved.refs());
        Ok(refs.transpose()?.and_then(|refs| Some(Staged { mode: GITLINK, id: refs.head_commit()?.to_owned() })))
    }
}

/// Of the sides of a conflict, the first stands for the path.
fn read_index(saved: &SavedGit<'_>) -> Result<BTreeMap<PathBuf, Indexed>> {
    let read = |(path, lines): (Vec<u8>, Vec<String>)| {
        let mut facts = lines.first()?.split(' ');
        let (tag, mode, id) = (facts.next()?, i32::from_str_radix(facts.next()?, 8).ok()?, facts.next()?.to_owned());
        let is_unwatched = tag == "S" || tag.bytes().all(|letter| letter.is_ascii_lowercase());
        Some((OsStr::from_bytes(&path).into(), Indexed { staged: Staged { mode, id }, is_unwatched }))
    };
    saved.index()?.into_iter().map(read).collect::<Option<_>>().context("cannot read the saved index")
}
