//! Names the repositories of a snapshot, the project's own and those inside it, and tells which a call changed.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::capture::history_of;
use super::saved::SavedGit;
use crate::Project;
use crate::checkpoint::Checkpoints;
use crate::checkpoint::journal::StoredPath;
use crate::checkpoint::snapshot::{GitSnapshot, Nested, Reader, Snapshot};
use crate::checkpoint::store::{LINKED, RETIRED};
use crate::project::GitFolders;

/// Stands for the project's own git state among paths.
pub(crate) const OWN_GIT: &str = ".git";

#[derive(Clone)]
pub(crate) struct Repository {
    /// Its key among a snapshot's nested ones, or `None` for the project's own.
    pub(crate) key: Option<StoredPath>,
    /// The path that stands for it in reports: its working tree's `.git`, or else its git folder.
    pub(crate) label: PathBuf,
    pub(super) folders: GitFolders,
    pub(crate) work_tree: Option<PathBuf>,
    /// It is a worktree of another one in the snapshot, which answers for the refs that they share.
    pub(crate) is_guest: bool,
    /// The store's folders that hold its objects.
    pub(super) histories: Vec<PathBuf>,
    /// The files of its git folders that somebody else changed during the call at hand.
    pub(crate) foreign: Vec<PathBuf>,
}

impl Repository {
    pub(crate) fn own(checkpoints: &Checkpoints<'_>) -> Self {
        let (root, git) = (&checkpoints.project.root, checkpoints.project.git.clone());
        Self {
            key: None,
            label: OWN_GIT.into(),
            folders: git.unwrap_or_else(|| GitFolders { private: root.join(OWN_GIT), common: root.join(OWN_GIT) }),
            work_tree: Some(root.clone()),
            is_guest: false,
            foreign: Vec::new(),
            histories: [LINKED, RETIRED].map(|name| checkpoints.folder.join(name)).into(),
        }
    }

    pub(super) fn nested(
        checkpoints: &Checkpoints<'_>,
        key: &StoredPath,
        nested: &Nested,
        snapshot: &Snapshot,
    ) -> Self {
        let (root, own) = (&checkpoints.project.root, Self::own(checkpoints));
        let common = root.join(&**nested.common.as_ref().unwrap_or(key));
        let history = history_of(checkpoints, &common);
        let is_owned = |common: &StoredPath| history == LINKED || snapshot.repositories.contains_key(common);
        Self {
            key: Some(key.clone()),
            label: nested.work_tree.as_ref().map_or(key.to_path_buf(), |tree| tree.join(".git")),
            work_tree: nested.work_tree.as_ref().map(|tree| root.join(&**tree)),
            foreign: Vec::new(),
            is_guest: nested.common.as_ref().is_some_and(is_owned),
            histories: if history == LINKED { own.histories } else { vec![checkpoints.folder.join(history)] },
            folders: GitFolders { private: root.join(&**key), common },
        }
    }

    /// Whether all of its working tree is among `paths`, which no path at all means too.
    pub(crate) fn is_among(&self, paths: &[PathBuf]) -> bool {
        paths.is_empty() || self.key.is_some() && paths.iter().any(|path| self.label.starts_with(path))
    }

    pub(crate) fn in_snapshot(&self, snapshot: &Snapshot) -> Option<GitSnapshot> {
        self.key.as_ref().map_or(snapshot.git, |key| Some(snapshot.repositories.get(key)?.git))
    }

    pub(super) fn saved<'a>(&self, reader: &'a Reader<'a>, git: GitSnapshot) -> SavedGit<'a> {
        SavedGit { reader, snapshot: git, repository: self.clone() }
    }

    /// What changed in it between two snapshots, in words. Reading the index is slow, so that is
    /// left out unless `with_index`.
    pub(crate) fn describe_changes(
        &self,
        reader: &Reader<'_>,
        ends: [&Snapshot; 2],
        with_index: bool,
    ) -> Result<Vec<String>> {
        let [Some(before), Some(after)] = ends.map(|end| Some(self.saved(reader, self.in_snapshot(end)?))) else {
            return Ok(vec![self.label.display().to_string()]);
        };
        Ok(self.qualified(before.describe_changes(&after, with_index)?))
    }

    /// The files that differ between two states, which different people may have changed: each from its git
    /// folder and from the project's root. A repository that is in only one of them is one part.
    pub(crate) fn differing_parts(
        &self,
        project: &Project,
        reader: &Reader<'_>,
        ends: [&Snapshot; 2],
    ) -> Result<Vec<(PathBuf, PathBuf)>> {
        let relative = |path: &Path| project.relative(path).to_owned();
        let [Some(before), Some(after)] = ends.map(|end| Some(self.saved(reader, self.in_snapshot(end)?))) else {
            return Ok(vec![(PathBuf::new(), relative(&self.folders.private))]);
        };
        let mut parts = Vec::new();
        for (files, folder) in before.compare(&after)?.into_iter().zip([&self.folders.private, &self.folders.common]) {
            parts.extend(files.into_iter().map(|file| (file.path.clone(), relative(&folder.join(file.path)))));
        }
        Ok(parts)
    }

    /// Gives `target` its state in `source`.
    pub(crate) fn copy_state(&self, source: &Snapshot, target: &mut Snapshot) {
        match &self.key {
            None => target.git = source.git,
            Some(key) => {
                target.repositories.extend(source.repositories.get(key).map(|nested| (key.clone(), nested.clone())))
            }
        }
    }

    /// Whether somebody else changed this file of its git folder during the call.
    pub(super) fn leaves(&self, file: &Path) -> bool {
        self.foreign.iter().any(|foreign| foreign == file)
    }

    /// As [`Self::leaves`], for a ref however it is stored.
    pub(super) fn leaves_ref(&self, name: &str) -> bool {
        let holds_all = |file: &PathBuf| file.starts_with("reftable") || file == Path::new("packed-refs");
        self.leaves(Path::new(name))
            || name == "refs/stash" && self.leaves(Path::new("logs/refs/stash"))
            || self.foreign.iter().any(holds_all)
    }

    /// Says which repository `changes` are of, unless it is the project's.
    pub(super) fn qualified(&self, changes: Vec<String>) -> Vec<String> {
        let place = self.label.parent().filter(|_| self.work_tree.is_some()).unwrap_or(&self.label);
        let qualify = |change| if place == Path::new("") { change } else { format!("{change} in {}", place.display()) };
        changes.into_iter().map(qualify).collect()
    }
}

impl Checkpoints<'_> {
    /// The repositories whose saved git folders differ between the two snapshots, if only in their bytes. An
    /// outer one comes before those that it keeps.
    pub(crate) fn differing_repositories(&self, reader: &Reader<'_>, ends: [&Snapshot; 2]) -> Result<Vec<Repository>> {
        let [before, after] = ends;
        let mut found = Vec::new();
        if before.tree.is_none() || after.tree.is_none() {
            return Ok(found);
        }
        found.extend((before.git != after.git).then(|| Repository::own(self)));
        let added = after.repositories.iter().filter(|(key, _)| !before.repositories.contains_key(*key));
        let known = before.repositories.iter().map(|(key, nested)| (key, nested, before, after));
        for (key, nested, its_own, other) in known.chain(added.map(|(key, nested)| (key, nested, after, before))) {
            let repository = Repository::nested(self, key, nested, its_own);
            let is_changed = match (other.repositories.get(key), &nested.work_tree) {
                // What goes on in a worktree elsewhere is somebody else's work.
                (Some(there), tree) => there.git != nested.git && (tree.is_some() || nested.common.is_none()),
                // It may only have been out of the other snapshot's sight.
                (None, Some(tree)) => {
                    reader.find(other, &tree.join(".git"))?.is_none()
                        || std::ptr::eq(other, after) && !repository.folders.private.exists()
                }
                (None, None) => std::ptr::eq(other, after) && !repository.folders.private.exists(),
            };
            found.extend(is_changed.then_some(repository));
        }
        Ok(found)
    }
}
