//! Goes through everything that snapshots need from the store.

use std::hash::BuildHasher;

use anyhow::Result;
use foldhash::HashSet;

use super::entry::{self, Entry};
use super::snapshot::{Reader, Snapshot};
use super::store::{ObjectId, Objects};
use super::twins;

/// An object that a snapshot needs.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub(super) entry: Entry,
    /// A digest of its path.
    pub(super) place: u64,
    /// It is a part of a git folder.
    pub(super) in_git_folder: bool,
}

/// Remembers what it has been through, so that each object comes up about once.
#[derive(Clone, Default)]
pub(super) struct Reach(HashSet<(ObjectId, [bool; 3])>);

impl Need {
    pub(super) fn root(entry: Entry, in_git_folder: bool) -> Self {
        Self { entry, place: 0, in_git_folder }
    }

    /// Those from which all of `snapshot` can be reached.
    pub(super) fn roots(snapshot: &Snapshot) -> impl Iterator<Item = Self> {
        let git = snapshot.git.into_iter().chain(snapshot.repositories.values().map(|nested| nested.git));
        let git =
            git.flat_map(|git| [Some(git.private), git.common]).flatten().map(|id| Self::root(Entry::folder(id), true));
        let overrides = snapshot.overrides.iter().filter_map(|(path, entry)| {
            let root = Self::root((*entry)?, false);
            Some(path.iter().fold(root, |folder, name| folder.child(alfred_base::sys::bytes(name), root.entry)))
        });
        let twins = snapshot.twins.map(|id| Self::root(twins::as_file(id), true));
        let tree = snapshot.tree.map(|id| Self::root(Entry::folder(id), false));
        tree.into_iter().chain(git).chain(overrides).chain(twins)
    }

    fn child(self, name: &[u8], entry: Entry) -> Self {
        Self { entry, place: foldhash::quality::FixedState::default().hash_one((self.place, name)), ..self }
    }
}

impl Reach {
    /// Calls `visit` for what is at or beneath `need`. A folder counts as done only when all beneath it is.
    pub(super) fn visit(
        &mut self,
        objects: &Objects,
        need: Need,
        visit: &mut impl FnMut(Need) -> Result<()>,
    ) -> Result<()> {
        let entry = Reader::up_to_date(objects, b"", need.entry)?;
        // A file may have the very bytes of a listing, and an ignored file those of one that matters more.
        let key = (entry.id, [entry.is_folder(), entry.has(Entry::DATA), need.in_git_folder]);
        if entry.gap().is_some() || self.0.contains(&key) {
            return Ok(());
        }
        if entry.is_folder() {
            for (name, child) in entry::read_listing(&objects.read(entry.id)?) {
                self.visit(objects, need.child(name, child), visit)?;
            }
        }
        visit(Need { entry, ..need })?;
        self.0.insert(key);
        Ok(())
    }
}
