//! A saved state of the project: finding a path in one, and comparing two.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::entry::{self, Entry, Gap};
use super::journal::StoredPath;
use super::store::{ObjectId, Objects};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// The listing of the project's root. A checkpoint before an edit has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tree: Option<ObjectId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) git: Option<GitSnapshot>,
    /// Paths saved one by one, which override the tree. `None` means that nothing was there.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) grafts: BTreeMap<StoredPath, Option<Entry>>,
}

/// The git folders, less their objects.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GitSnapshot {
    pub(crate) private: ObjectId,
    /// Only in a linked worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) common: Option<ObjectId>,
    /// Git trusts an entry of the index only if it is older than the index itself.
    pub(crate) index_time: Timestamp,
}

impl Snapshot {
    pub(crate) fn of_tree(tree: ObjectId) -> Self {
        Self { tree: Some(tree), ..Self::default() }
    }

    /// This state, brought up to date with the paths that `later` saved one by one.
    pub(crate) fn overlaid_with(mut self, later: &Self) -> Self {
        self.grafts.extend(later.grafts.clone());
        self
    }

    /// The entries from which everything in it can be reached.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Entry> {
        let git = self.git.into_iter().flat_map(|git| [Some(git.private), git.common]).flatten();
        self.tree.into_iter().chain(git).map(Entry::folder).chain(self.grafts.values().flatten().copied())
    }
}

/// One path whose state differs between two snapshots.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub(crate) path: PathBuf,
    pub(crate) before: Option<Entry>,
    pub(crate) after: Option<Entry>,
}

pub(crate) type Listing = Rc<BTreeMap<Vec<u8>, Entry>>;

/// Reads snapshots, and remembers the listings that it has read.
pub(crate) struct Reader<'a> {
    pub(crate) objects: &'a Objects,
    listings: RefCell<HashMap<ObjectId, Listing>>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(objects: &'a Objects) -> Self {
        Self { objects, listings: RefCell::default() }
    }

    /// What lies directly beneath `entry`: nothing, unless it is a folder.
    pub(crate) fn children(&self, entry: Option<Entry>) -> Result<Listing> {
        let Some(folder) = entry.filter(|entry| entry.is_folder()) else {
            return Ok(Listing::default());
        };
        if let Some(listing) = self.listings.borrow().get(&folder.id) {
            return Ok(Rc::clone(listing));
        }
        let bytes = self.objects.read(folder.id)?;
        let listing = Rc::new(entry::read_listing(&bytes).map(|(name, entry)| (name.to_vec(), entry)).collect());
        self.listings.borrow_mut().insert(folder.id, Rc::clone(&listing));
        Ok(listing)
    }

    /// The state of `path`. Beneath something unsaved, that is unsaved too.
    pub(crate) fn find(&self, snapshot: &Snapshot, path: &Path) -> Result<Option<Entry>> {
        Ok(self.locate(snapshot, path)?.1)
    }

    /// As [`Self::find`], with the path at which the search ended.
    pub(crate) fn locate(&self, snapshot: &Snapshot, path: &Path) -> Result<(PathBuf, Option<Entry>)> {
        let graft = path.ancestors().find_map(|start| Some((start, *snapshot.grafts.get(start)?)));
        let (start, mut entry) = graft.unwrap_or_else(|| {
            let tree = snapshot.tree.filter(|_| path.is_relative() && !path.starts_with(".git"));
            (Path::new(""), Some(tree.map_or(Entry::unsaved(Gap::OutOfScope, 0), Entry::folder)))
        });
        let mut reached = start.to_owned();
        for name in path.strip_prefix(start).unwrap_or(path) {
            if entry.is_none_or(|entry| entry.gap().is_some()) {
                break;
            }
            entry = self.children(entry)?.get(name.as_bytes()).copied();
            reached.push(name);
        }
        Ok((reached, entry))
    }

    /// Every entry at or beneath `path` for which `enter` holds all the way down, parents first.
    pub(crate) fn descend(
        &self,
        path: &Path,
        entry: Entry,
        enter: &impl Fn(Entry) -> bool,
        found: &mut Vec<(PathBuf, Entry)>,
    ) -> Result<()> {
        if enter(entry) {
            found.push((path.to_owned(), entry));
            for (name, child) in self.children(Some(entry))?.iter().filter(|(_, child)| enter(**child)) {
                self.descend(&path.join(OsStr::from_bytes(name)), *child, enter, found)?;
            }
        }
        Ok(())
    }

    /// The paths that differ, in order. Nothing is said of what lies beneath an unsaved path.
    pub(crate) fn compare(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<Difference>> {
        let mut starts: BTreeSet<&Path> = before.grafts.keys().chain(after.grafts.keys()).map(|path| &**path).collect();
        starts.insert(Path::new(""));
        let mut differences = Vec::new();
        for path in &starts {
            let (before, after) = (self.find(before, path)?, self.find(after, path)?);
            self.compare_from(Difference { path: path.to_path_buf(), before, after }, &starts, &mut differences)?;
        }
        differences.sort_by(|first, second| first.path.cmp(&second.path));
        Ok(differences)
    }

    fn compare_from(&self, pair: Difference, starts: &BTreeSet<&Path>, found: &mut Vec<Difference>) -> Result<()> {
        let Difference { before, after, .. } = pair;
        let gaps = [before, after].map(|entry| entry.and_then(Entry::gap));
        if before == after || gaps.contains(&Some(Gap::OutOfScope)) {
            return Ok(());
        }
        if gaps == [None, None] {
            let (old, new) = (self.children(before)?, self.children(after)?);
            for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
                let (before, after) = (old.get(name).copied(), new.get(name).copied());
                if before != after {
                    let path = pair.path.join(OsStr::from_bytes(name));
                    if !starts.contains(path.as_path()) {
                        self.compare_from(Difference { path, before, after }, starts, found)?;
                    }
                }
            }
        }
        if !entry::same(before, after) {
            found.push(pair);
        }
        Ok(())
    }
}
