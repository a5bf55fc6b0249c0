//! A saved state of the project: finding a path in one, and comparing two.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use alfred_base::sys;
use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::entry::{self, Entry, Kind};
use super::journal::StoredPath;
use super::store::{ObjectId, Objects};
use super::{Gap, database};
use crate::rebuildable;

/// Larger files are not merged, counted or blamed by the line.
pub(crate) const TEXT_LIMIT: u64 = 8 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Snapshot {
    /// The listing of the project's root. A checkpoint before an edit has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tree: Option<ObjectId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) git: Option<GitSnapshot>,
    /// Paths saved one by one, which override the tree. `None` means that nothing was there.
    #[serde(rename = "grafts", skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) overrides: BTreeMap<StoredPath, Option<Entry>>,
    /// The repositories inside the project, by their private git folder.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) repositories: BTreeMap<StoredPath, Nested>,
    /// The permission bits of the root. Older snapshots lack them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mode: Option<u16>,
    /// The list of its files that have hard links, if any has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) twins: Option<ObjectId>,
}

/// A submodule, a worktree or a clone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Nested {
    pub(crate) git: GitSnapshot,
    /// Only for a linked worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) common: Option<StoredPath>,
    /// `None` if it is not checked out where the snapshot reaches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) work_tree: Option<StoredPath>,
    /// Whether the store has all that would go with its git folder.
    pub(crate) has_history: bool,
}

/// The git folders, less their objects.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct GitSnapshot {
    pub(crate) private: ObjectId,
    /// Only in a linked worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) common: Option<ObjectId>,
    /// Git trusts an entry of the index only if it is older than the index itself.
    pub(crate) index_time: Timestamp,
    /// The permission bits of the private folder. Older snapshots lack them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mode: Option<u16>,
}

impl Snapshot {
    pub(crate) fn of_tree(tree: ObjectId) -> Self {
        Self { tree: Some(tree), ..Self::default() }
    }

    /// This state, brought up to date with the paths that `later` saved one by one.
    pub(crate) fn overlaid_with(mut self, later: &Self) -> Self {
        self.overrides.extend(later.overrides.clone());
        self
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
    /// Content that was worked out for showing, and is in no store.
    imagined: RefCell<HashMap<ObjectId, Vec<u8>>>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(objects: &'a Objects) -> Self {
        Self { objects, listings: RefCell::default(), imagined: RefCell::default() }
    }

    /// Bounds the memory that a walk through the whole journal takes.
    pub(crate) fn forget_listings_if_many(&self) {
        const MANY: usize = 256;
        let mut listings = self.listings.borrow_mut();
        if listings.len() > MANY {
            listings.clear();
        }
    }

    /// Gives `content` an id that this reader knows, without storing it.
    pub(crate) fn imagine(&self, content: Vec<u8>) -> ObjectId {
        let id = ObjectId::of(&content);
        self.imagined.borrow_mut().insert(id, content);
        id
    }

    pub(crate) fn content(&self, id: ObjectId) -> Result<Vec<u8>> {
        self.imagined.borrow().get(&id).map_or_else(|| self.objects.read(id), |content| Ok(content.clone()))
    }

    /// The content of `entry`, if it is a held file that can be compared line by line.
    pub(crate) fn text(&self, entry: Entry) -> Result<Option<Vec<u8>>> {
        let is_small = self.imagined.borrow().contains_key(&entry.id)
            || entry.kind == Kind::File && self.objects.size(entry)?.is_some_and(|size| size <= TEXT_LIMIT);
        Ok(is_small.then(|| self.content(entry.id)).transpose()?.filter(|content| is_text(content)))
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
        let listing = entry::read_listing(&bytes)
            .map(|(name, entry)| Ok((name.to_vec(), Self::up_to_date(self.objects, name, entry)?)));
        let listing = Rc::new(listing.collect::<Result<_>>()?);
        self.listings.borrow_mut().insert(folder.id, Rc::clone(&listing));
        Ok(listing)
    }

    /// `entry` as a walk would record that same state today.
    pub(crate) fn up_to_date(objects: &Objects, name: &[u8], entry: Entry) -> Result<Entry> {
        if entry.gap() == Some(Gap::Ignored) && entry.is_any_folder() && rebuildable::is_usual_name(name) {
            return Ok(Entry { kind: Kind::Unsaved(Gap::Rebuildable), ..entry });
        }
        let copy = entry.pin().map(|pin| objects.pins.copied().map(|copied| copied.get(&pin.0))).transpose()?;
        let flags = entry.flags & !(Entry::HAS_PIN | Entry::AWAITS_COPY);
        Ok(copy.flatten().map_or(entry, |id| Entry { flags, id: *id, ..entry }))
    }

    /// As [`entry::same`], for files whose ids can differ although their content does not: one that is
    /// pinned, or a database that SQLite has restored. It may read them to their end.
    pub(crate) fn is_equivalent(&self, first: Option<Entry>, second: Option<Entry>) -> Result<bool> {
        let files = first.zip(second).filter(|(first, second)| (first.kind, first.mode) == (Kind::File, second.mode));
        let Some((first, second)) = files.filter(|(first, second)| second.kind == Kind::File && first.id != second.id)
        else {
            return Ok(entry::same(first, second));
        };
        let size = match [self.objects.size(first)?, self.objects.size(second)?] {
            [Some(size), Some(other)] if size == other => size,
            _ => return Ok(false),
        };
        let [mut ours, mut theirs] =
            [self.objects.stream(first.id)?, self.objects.stream(second.id)?].map(|stream| stream.take(size));
        let (our_header, their_header) = (database::read_header(&mut ours)?, database::read_header(&mut theirs)?);
        Ok((database::is_header(&our_header) || first.pin().or(second.pin()).is_some())
            && our_header == their_header
            && have_same_bytes(ours, theirs)?)
    }

    pub(crate) fn is_database(&self, entry: Option<Entry>) -> Result<bool> {
        let Some(file) = entry.filter(|entry| entry.kind == Kind::File) else { return Ok(false) };
        Ok(database::is_header(&database::read_header(self.objects.stream(file.id)?)?))
    }

    /// Whether the file `after` is the file `before` with more at its end.
    pub(crate) fn has_only_grown(&self, before: Entry, after: Entry) -> Result<bool> {
        if [before, after].iter().any(|entry| entry.kind != Kind::File) {
            return Ok(false);
        }
        match [self.objects.size(before)?, self.objects.size(after)?] {
            [Some(size), Some(grown)] if size < grown => Ok(have_same_bytes(
                self.objects.stream(before.id)?.take(size),
                self.objects.stream(after.id)?.take(size),
            )?),
            _ => Ok(false),
        }
    }

    /// The state of `path`. Beneath something unsaved, that is unsaved too.
    pub(crate) fn find(&self, snapshot: &Snapshot, path: &Path) -> Result<Option<Entry>> {
        let overridden = path.ancestors().find_map(|start| Some((start, *snapshot.overrides.get(start)?)));
        let (start, mut entry) = overridden.unwrap_or_else(|| {
            let tree = snapshot.tree.filter(|_| path.is_relative() && !path.starts_with(".git"));
            let root = tree.map(Entry::folder).map(|root| Entry { mode: snapshot.mode.unwrap_or(root.mode), ..root });
            (Path::new(""), Some(root.unwrap_or(Entry::unsaved(Gap::OutOfScope, 0))))
        });
        entry = entry.map(|entry| Self::up_to_date(self.objects, b"", entry)).transpose()?;

        for name in path.strip_prefix(start).unwrap_or(path) {
            if entry.is_none_or(|entry| entry.gap().is_some()) {
                break;
            }
            entry = self.children(entry)?.get(sys::bytes(name)).copied();
        }
        Ok(entry)
    }

    /// The paths that differ, in order. Nothing is said of what lies beneath an unsaved path.
    pub(crate) fn compare(&self, before: &Snapshot, after: &Snapshot) -> Result<Vec<Difference>> {
        let mut starts: BTreeSet<&Path> =
            before.overrides.keys().chain(after.overrides.keys()).map(|path| &**path).collect();
        starts.insert(Path::new(""));
        let mut differences = Vec::new();
        for path in &starts {
            let (before, after) = (self.find(before, path)?, self.find(after, path)?);
            self.compare_from(Difference { path: path.to_path_buf(), before, after }, &starts, &mut differences)?;
        }
        if before.mode.is_none() || after.mode.is_none() {
            differences.retain(|difference| difference.path != Path::new(""));
        }
        differences.sort_by(|first, second| first.path.cmp(&second.path));
        Ok(differences)
    }

    /// As [`Self::compare`], for two states of one path and all beneath it.
    pub(crate) fn compare_beneath(&self, pair: Difference) -> Result<Vec<Difference>> {
        let mut differences = Vec::new();
        self.compare_from(pair, &BTreeSet::new(), &mut differences)?;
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
                    let path = pair.path.join(sys::path(name));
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

pub(super) fn is_text(content: &[u8]) -> bool {
    memchr::memchr(0, content).is_none()
}

pub(super) fn have_same_bytes(first: impl Read, second: impl Read) -> io::Result<bool> {
    const PART: usize = 256 << 10;
    let (mut first, mut second) = (BufReader::with_capacity(PART, first), BufReader::with_capacity(PART, second));
    loop {
        let (ours, theirs) = (first.fill_buf()?, second.fill_buf()?);
        let length = ours.len().min(theirs.len());
        if length == 0 || ours[..length] != theirs[..length] {
            return Ok(ours.is_empty() && theirs.is_empty());
        }
        first.consume(length);
        second.consume(length);
    }
}
