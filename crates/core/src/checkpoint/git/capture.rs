//! Saves the git folder of the project and of every repository inside it, and links their objects.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use alfred_base::files;
use alfred_base::sys::{self, Stat};

use super::link::link_new_objects;
use crate::checkpoint::entry::Entry;
use crate::checkpoint::journal::StoredPath;
use crate::checkpoint::snapshot::{GitSnapshot, Nested};
use crate::checkpoint::store::{HISTORIES, LINKED, Links, ObjectId};
use crate::checkpoint::times::timestamp;
use crate::checkpoint::walk::{Cache, Class, Policy, Saver};
use crate::checkpoint::{Checkpoints, Gap};
use crate::project::GitFolders;

/// The caches of the project's private git folder and of its common one.
const CACHES: [&str; 2] = ["git", "common"];

pub(crate) struct GitSaver<'a> {
    checkpoints: &'a Checkpoints<'a>,
    saver: &'a Saver<'a>,
    links: &'a mut BTreeMap<String, Links>,
    /// The folders saved so far, which worktrees share.
    saved: BTreeMap<PathBuf, Entry>,
}

/// The folder in the store that holds the objects of the git folder `common`.
pub(crate) fn history_of(checkpoints: &Checkpoints<'_>, common: &Path) -> String {
    match super::Repository::own(checkpoints).folders.common {
        own if own == common => LINKED.to_owned(),
        _ => format!("{HISTORIES}/{}", short_name(checkpoints, common)),
    }
}

fn short_name(checkpoints: &Checkpoints<'_>, folder: &Path) -> String {
    ObjectId::of(sys::bytes(checkpoints.project.relative(folder))).to_string()[..16].to_owned()
}

impl<'a> GitSaver<'a> {
    pub(crate) fn new(saver: &'a Saver<'a>, links: &'a mut BTreeMap<String, Links>) -> Self {
        Self { checkpoints: saver.checkpoints, saver, links, saved: BTreeMap::new() }
    }

    pub(crate) fn save_own(&mut self) -> io::Result<Option<GitSnapshot>> {
        let Some(folders) = &self.checkpoints.project.git else {
            return Ok(None);
        };
        if !folders.private.try_exists()? {
            return Ok(None);
        }
        let (git, _) = self.save(folders, CACHES.map(str::to_owned))?;
        self.link(LINKED, &folders.common, [Some(git.private), git.common], Class::Source)?;
        Ok(Some(git))
    }

    /// Saves the repositories that the walks have found, and the git folders of their submodules and
    /// worktrees, which need not be checked out here.
    pub(crate) fn save_nested(&mut self) -> io::Result<BTreeMap<StoredPath, Nested>> {
        let project = self.checkpoints.project;
        let found = std::mem::take(&mut self.saver.findings().repositories);
        let mut all: BTreeMap<PathBuf, (GitFolders, Option<PathBuf>)> =
            found.into_iter().map(|(root, git)| (git.private.clone(), (git, Some(root)))).collect();
        let mut unsearched: Vec<GitFolders> = all.values().map(|(git, _)| git).chain(&project.git).cloned().collect();
        while let Some(outer) = unsearched.pop() {
            for git in inner_folders(&outer) {
                if !all.contains_key(&git.private) {
                    all.insert(git.private.clone(), (git.clone(), None));
                    unsearched.push(git);
                }
            }
        }
        all.retain(|private, _| project.git.as_ref().is_none_or(|own| own.private != *private));
        let stored = |path: &Path| StoredPath(project.relative(path).to_owned());
        let (mut nested, mut histories) = (BTreeMap::new(), Vec::new());
        for (folders, work_tree) in all.into_values() {
            let caches = [&folders.private, &folders.common]
                .map(|folder| format!("git-{}", short_name(self.checkpoints, folder)));
            let saved = folders.private.join("HEAD").symlink_metadata().and_then(|_| self.save(&folders, caches));
            let (git, is_whole) = match saved {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    self.saver.note_unheld(&folders.private, Gap::Unreadable, false);
                    continue;
                }
                saved => saved?,
            };
            // A worktree adds objects without a change to the folder that holds them.
            let history = history_of(self.checkpoints, &folders.common);
            let key = if folders.is_linked() {
                format!("{history} {}", short_name(self.checkpoints, &folders.private))
            } else {
                history
            };
            let is_linked = self.link(&key, &folders.common, [Some(git.private), git.common], Class::Data)?;
            histories.push(key);
            let common = folders.is_linked().then(|| stored(&folders.common));
            let has_history = common.is_some() || is_whole && is_linked;
            nested.insert(
                stored(&folders.private),
                Nested { git, common, work_tree: work_tree.as_deref().map(stored), has_history },
            );
        }
        // The caches of repositories that are gone would keep their objects from being pruned.
        for (key, _) in self.links.extract_if(.., |key, _| key != LINKED && !histories.contains(key)) {
            let cache = format!("git-{}.cache", key.rsplit(['/', ' ']).next().unwrap_or_default());
            files::if_present(std::fs::remove_file(self.checkpoints.folder.join(cache)))?;
        }
        Ok(nested)
    }

    /// With the snapshot comes whether it holds all of the private folder but its objects.
    fn save(&mut self, folders: &GitFolders, [private, common]: [String; 2]) -> io::Result<(GitSnapshot, bool)> {
        let index = files::if_present(Stat::of(&folders.private.join("index")))?;

        let private = self.save_folder(&folders.private, &private)?;
        let common = folders.is_linked().then(|| self.save_folder(&folders.common, &common)).transpose()?;
        let git = GitSnapshot {
            private: private.id,
            common: common.map(|folder| folder.id),
            index_time: index.map(|index| timestamp(index.modified)).unwrap_or_default(),
            mode: Some(private.mode),
        };
        Ok((git, !private.has(Entry::HAS_RISK)))
    }

    fn save_folder(&mut self, folder: &Path, cache: &str) -> io::Result<Entry> {
        if let Some(saved) = self.saved.get(folder) {
            return Ok(*saved);
        }
        let cache = Cache::open(&self.checkpoints.folder, cache, self.saver.objects.spool.position())?;
        let (root, _) = self.saver.save_folder(folder, Policy::GitFolder, Some(cache))?;
        self.saved.insert(folder.to_owned(), root);
        Ok(root)
    }

    /// Returns whether all objects are linked now. `key` names the progress that is kept.
    fn link(&mut self, key: &str, common: &Path, state: [Option<ObjectId>; 2], class: Class) -> io::Result<bool> {
        let (clock, history) = (&self.saver.clock, self.checkpoints.folder.join(history_of(self.checkpoints, common)));
        let links = self.links.entry(key.to_owned()).or_default();
        let is_done = link_new_objects(&common.join("objects"), &history, links, state, || clock.may_pin(class))?;
        if !is_done {
            clock.run_out(class);
            self.saver.note_unheld(common, Gap::NoTime, true);
        } else if links.has_failed {
            self.saver.note_unheld(common, Gap::Repository, false);
        }
        Ok(is_done && !links.has_failed)
    }
}

/// The git folders of the submodules and the other worktrees that `outer` keeps. What cannot be listed
/// here is still found through its working tree.
fn inner_folders(outer: &GitFolders) -> Vec<GitFolders> {
    let beneath =
        |folder: PathBuf| files::names_in(&folder).unwrap_or_default().into_iter().map(move |name| folder.join(name));
    let worktrees = (!outer.is_linked()).then(|| beneath(outer.common.join("worktrees"))).into_iter().flatten();
    let mut found: Vec<GitFolders> =
        worktrees.map(|private| GitFolders { private, common: outer.common.clone() }).collect();
    // A submodule's name may have slashes in it.
    let mut unsearched: Vec<PathBuf> = beneath(outer.private.join("modules")).collect();
    while let Some(folder) = unsearched.pop() {
        if folder.join("HEAD").is_file() {
            found.push(GitFolders { private: folder.clone(), common: folder });
        } else if !folder.is_symlink() {
            unsearched.extend(beneath(folder));
        }
    }
    found
}
