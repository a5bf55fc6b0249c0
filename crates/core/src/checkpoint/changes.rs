//! Tells what a step itself changed from all that differs between its two snapshots.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::entry::{self, Entry, Gap};
use super::journal::Step;
use super::settings::is_within_rebuildable;
use super::snapshot::{Difference, Reader};
use super::store::ObjectId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FileChange {
    /// From the project's root, if it is inside.
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    pub change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Modified,
    Deleted,
}

impl Change {
    pub fn word(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
        }
    }

    /// As in `git status --short`.
    pub fn letter(self) -> char {
        match self {
            Self::Added => 'A',
            Self::Modified => 'M',
            Self::Deleted => 'D',
        }
    }
}

pub(super) fn serialize_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Difference {
    pub(super) fn is_ignored(&self) -> bool {
        self.before.or(self.after).is_some_and(|entry| entry.has(Entry::IGNORED))
    }

    /// Whether it is a change of the path, and not merely of what checkpoints save of it.
    pub(super) fn is_real(&self) -> bool {
        let gaps = [self.before, self.after].map(|entry| entry.and_then(Entry::gap));
        match gaps {
            [Some(Gap::Ignored), _] => self.after.is_none() && !is_within_rebuildable(&self.path),
            [Some(Gap::Special), _] => self.after.is_some_and(|entry| entry.gap().is_none()),
            [Some(Gap::NoTime | Gap::NoRoom | Gap::Unreadable), _] => self.after.is_none(),
            [_, Some(Gap::Ignored)] => false,
            [None, Some(Gap::Special)] => self.before.is_some(),
            _ => true,
        }
    }

    pub(super) fn to_change(&self) -> FileChange {
        let change = match (self.before, self.after) {
            (None, _) => Change::Added,
            (_, None) => Change::Deleted,
            _ => Change::Modified,
        };
        FileChange { path: self.path.clone(), change }
    }
}

/// The differences worth showing: a folder is implied by what lies in it. They must be in order.
pub(super) fn without_implied_folders(differences: &[Difference]) -> impl Iterator<Item = &Difference> {
    let next = differences.iter().skip(1).map(Some).chain([None]);
    differences.iter().zip(next).filter_map(|(difference, next)| {
        let is_only_folder = [difference.before, difference.after].into_iter().flatten().all(Entry::is_folder);
        let is_implied = is_only_folder && next.is_some_and(|next| next.path.starts_with(&difference.path));
        (!is_implied).then_some(difference)
    })
}

pub(super) fn summarize(differences: &[Difference]) -> Vec<FileChange> {
    without_implied_folders(differences).map(Difference::to_change).collect()
}

/// The ignored files, logs aside, that changed during `step` and are not counted as its work.
pub(super) fn unclaimed(reader: &Reader<'_>, step: &Step, claimed: &[Difference]) -> Result<Vec<PathBuf>> {
    let all = step.after().map(|after| reader.compare(&step.open.before, after)).transpose()?.unwrap_or_default();
    let changed = all
        .into_iter()
        .filter(|file| file.is_ignored() && file.is_real() && file.before.is_some())
        .map(|file| file.path);
    let is_log = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "log");
    Ok(changed.filter(|path| !is_log(path) && !claimed.iter().any(|file| file.path == *path)).collect())
}

/// What `step` did to files, in order.
pub(super) fn of_step(reader: &Reader<'_>, step: &Step) -> Result<Vec<Difference>> {
    of_step_with(reader, step, &[])
}

/// As [`of_step`], where the user names ignored `files` as the step's work.
pub(super) fn of_step_with(reader: &Reader<'_>, step: &Step, files: &[PathBuf]) -> Result<Vec<Difference>> {
    let (Some(close), Some(after)) = (&step.close, step.after()) else {
        return Ok(Vec::new());
    };
    let mut differences = reader.compare(&step.open.before, after)?;
    if differences.is_empty() {
        return Ok(differences);
    }
    let foreign: BTreeSet<&Path> = close.foreign.iter().map(|path| &**path).collect();
    let named: BTreeSet<&Path> = step.open.named.iter().map(|path| &**path).collect();
    differences.retain(|difference| {
        // A running server's log or database is not the agent's work.
        let is_own = !difference.is_ignored()
            || difference.after.is_none()
            || files.contains(&difference.path)
            || difference.path.ancestors().any(|path| named.contains(path));
        // Undo has to stop at a removal that it cannot take back, and not go on to the step before.
        let is_named_removal = difference.after.is_none() && named.contains(difference.path.as_path());
        (difference.is_real() || is_named_removal) && is_own && !foreign.contains(difference.path.as_path())
    });
    for (before, after) in &step.concurrent {
        let theirs = reader.compare(before, after)?;
        differences.retain(|ours| {
            let found = theirs.binary_search_by(|theirs| theirs.path.cmp(&ours.path)).map(|at| &theirs[at]);
            !found.is_ok_and(|theirs| entry::same(theirs.before, ours.before) && entry::same(theirs.after, ours.after))
        });
    }
    if !differences.is_empty() {
        let made = Some(Entry::folder(ObjectId::default()));
        let folders = step.open.missing_folders.iter();
        differences.extend(folders.map(|folder| Difference { path: folder.to_path_buf(), before: None, after: made }));
        differences.sort_by(|first, second| first.path.cmp(&second.path));
    }
    Ok(differences)
}
