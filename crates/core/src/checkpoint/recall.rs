//! Works out the whole project as it was at an edit's checkpoint, which holds only the edited file.
//!
//! Between calls only the user changes files, and mostly between turns. So the rest is taken from
//! the edit's own turn if that saved it, and otherwise from the last time that it was saved.

use std::path::Path;

use alfred_base::text;
use anyhow::Result;

use super::entry::{self, Entry};
use super::journal::{Journal, RecordedCall};
use super::snapshot::{Difference, Reader, Snapshot};
use super::{Checkpoint, Checkpoints, Gap, changes};

pub(super) struct Recalled {
    /// The best that is known.
    pub(super) state: Snapshot,
    /// Whether git's state is known well enough to go back to it.
    pub(super) knows_git: bool,
    pub(super) checkpoint: Checkpoint,
    own: Snapshot,
    /// Each path as it was last saved before the checkpoint, and as it was first saved after it.
    around: [Snapshot; 2],
}

/// What is known from the calls on one side of a checkpoint, up to the first that saved the whole project.
#[derive(Default)]
struct Side {
    all: Snapshot,
    of_its_turn: Snapshot,
}

impl Side {
    /// `states` come nearest first.
    fn of(own: &Checkpoint, states: impl Iterator<Item = (Checkpoint, Snapshot)>) -> Self {
        let mut side = Self::default();
        for (checkpoint, mut state) in states {
            // What other calls saved outside the project is no part of it.
            state.overrides.retain(|path, _| path.is_relative());
            if (&checkpoint.session, &checkpoint.prompt) == (&own.session, &own.prompt) {
                side.of_its_turn = filled_in(std::mem::take(&mut side.of_its_turn), &state);
            }
            side.all = filled_in(side.all, &state);
            if side.all.tree.is_some() {
                break;
            }
        }
        side
    }
}

/// `known`, with what it does not cover taken from `other`.
fn filled_in(mut known: Snapshot, other: &Snapshot) -> Snapshot {
    if known.tree.is_some() {
        return known;
    }
    for (path, entry) in &other.overrides {
        known.overrides.entry(path.clone()).or_insert(*entry);
    }
    Snapshot { overrides: known.overrides, twins: other.tree.and(other.twins).or(known.twins), ..other.clone() }
}

impl Recalled {
    pub(super) fn at(journal: &Journal, call: &RecordedCall) -> Self {
        let (checkpoint, own) = (call.open.checkpoint.clone(), call.open.before.clone());
        if own.tree.is_some() {
            return Self { state: own.clone(), knows_git: true, checkpoint, own, around: Default::default() };
        }
        let mut calls = journal.calls();
        let later: Vec<_> = (calls.by_ref().take_while(|other| other.open.checkpoint.id != checkpoint.id))
            .map(|other| (other.open.checkpoint, other.open.before))
            .collect();
        let earlier =
            calls.map(|other| (other.open.checkpoint.clone(), other.after().unwrap_or(&other.open.before).clone()));
        let (earlier, later) = (Side::of(&checkpoint, earlier), Side::of(&checkpoint, later.into_iter().rev()));
        let of_its_turn = [&earlier.of_its_turn, &later.of_its_turn].into_iter().fold(own.clone(), filled_in);
        let knows_git = of_its_turn.tree.is_some() || earlier.all.git.is_some() && earlier.all.git == later.all.git;
        let state = [&earlier.all, &later.all].into_iter().fold(of_its_turn, filled_in);
        Self { state, knows_git, checkpoint, own, around: [earlier.all, later.all] }
    }

    /// What differs between then and the `present`. A file that is older than the checkpoint is as it was then.
    pub(super) fn changes_until(
        &self,
        checkpoints: &Checkpoints<'_>,
        reader: &Reader<'_>,
        present: &Snapshot,
    ) -> Result<Vec<Difference>> {
        let mut found: Vec<Difference> = Vec::new();
        // Files keep their times when their folder is moved.
        let mut new_folder: Option<std::path::PathBuf> = None;
        for file in reader.compare(&self.state, present)? {
            let is_old = !new_folder.as_ref().is_some_and(|folder| file.path.starts_with(folder))
                && known(reader, &self.own, &file.path)?.is_none()
                && known(reader, &self.around[1], &file.path)?.is_none_or(|next| entry::same(next, file.after))
                && checkpoints.changed_at(&file.path).0 < self.checkpoint.time;
            if is_old || self.is_implied(&file) {
                continue;
            }
            if file.before.is_none() && !new_folder.as_ref().is_some_and(|folder| file.path.starts_with(folder)) {
                new_folder = Some(file.path.clone());
            }
            found.push(file);
        }
        Ok(found)
    }

    /// Whether it is a folder that only seems new, since edits have saved a file in it and not itself.
    fn is_implied(&self, folder: &Difference) -> bool {
        folder.before.is_none()
            && folder.after.is_some_and(Entry::is_folder)
            && self.state.overrides.iter().any(|(path, entry)| entry.is_some() && path.starts_with(&folder.path))
    }

    /// What the user has to know about `differences` between this state and the `other`.
    pub(super) fn caveat(
        &self,
        reader: &Reader<'_>,
        other: &Snapshot,
        differences: &[Difference],
    ) -> Result<Option<String>> {
        let mut unsure = Vec::new();
        for Difference { path, .. } in changes::without_implied_folders(differences) {
            let (earlier, later) = (known(reader, &self.around[0], path)?, known(reader, &self.around[1], path)?);
            let is_confirmed = earlier.zip(later).is_some_and(|(earlier, later)| entry::same(earlier, later));
            if !is_confirmed && known(reader, &self.own, path)?.is_none() {
                unsure.push(path.display().to_string());
            }
        }
        // The user may have changed these before the checkpoint, and then they differ too.
        for file in reader.compare(&self.around[0], &self.around[1])?.iter().filter(|file| file.is_real()) {
            if known(reader, &self.around[0], &file.path)?.and(known(reader, &self.around[1], &file.path)?).is_some()
                && known(reader, &self.own, &file.path)?.is_none()
                && entry::same(reader.find(&self.state, &file.path)?, file.before)
                && entry::same(reader.find(other, &file.path)?, file.before)
            {
                unsure.push(file.path.display().to_string());
            }
        }
        let parts = [
            self.state.tree.is_none().then(|| "only the files that edits have named are covered".to_owned()),
            (!unsure.is_empty()).then(|| {
                let paths = text::list(&unsure, 10);
                format!("the nearest other checkpoint stands in for {paths}, and may differ by changes of yours")
            }),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        Ok((!parts.is_empty()).then(|| format!("it was taken for one edit, so {}", parts.join("; "))))
    }
}

/// The state of `path`, if `snapshot` covers it.
fn known(reader: &Reader<'_>, snapshot: &Snapshot, path: &Path) -> Result<Option<Option<Entry>>> {
    Ok(Some(reader.find(snapshot, path)?).filter(|entry| entry.and_then(Entry::gap) != Some(Gap::OutOfScope)))
}
