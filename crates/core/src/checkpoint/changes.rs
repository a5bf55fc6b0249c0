//! Turns the differences between two snapshots into the changes that people are shown.

use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

use super::Gap;
use super::entry::Entry;
use super::snapshot::{Difference, Snapshot};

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
    pub fn as_str(self) -> &'static str {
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
    /// Those of its two states in which something is there.
    pub(super) fn ends(&self) -> impl Iterator<Item = Entry> {
        self.before.into_iter().chain(self.after)
    }

    pub(super) fn is_ignored(&self) -> bool {
        self.before.or(self.after).is_some_and(|entry| entry.has(Entry::IGNORED))
    }

    /// Whether it is a change of the path, and not merely of what checkpoints save of it.
    pub(super) fn is_real(&self) -> bool {
        let failed = |gap| matches!(gap, Gap::NoTime | Gap::NoRoom | Gap::Unreadable | Gap::Busy | Gap::TooLarge);
        let (Some(before), Some(after)) = (self.before, self.after) else {
            return match self.before.map(Entry::gap) {
                Some(gap) => gap != Some(Gap::Special),
                None => self.after.is_some_and(|made| made.gap().is_none_or(|gap| failed(gap) || gap == Gap::Crowded)),
            };
        };
        match [before.gap(), after.gap()] {
            [None, None] => true,
            [Some(Gap::Special), now] => now.is_none(),
            [Some(_), _] => {
                before.kind == after.kind && before.has(Entry::HAS_RISK) && before.version() != after.version()
            }
            [None, Some(gap)] => failed(gap) || gap == Gap::Special || before.is_folder() != after.is_any_folder(),
        }
    }

    /// Whether it is the removal of something that a tool, or a saved git folder in `before`, brings back.
    pub(super) fn is_rebuildable_or_history(&self, before: &Snapshot) -> bool {
        match self.before.and_then(Entry::gap) {
            Some(Gap::Repository) => {
                before.repositories.get(self.path.as_path()).is_some_and(|nested| nested.has_history)
            }
            gap => gap == Some(Gap::Rebuildable),
        }
    }

    pub(super) fn to_change(&self) -> FileChange {
        let change = match (self.before, self.after) {
            (None, _) => Change::Added,
            (_, None) => Change::Deleted,
            _ => Change::Modified,
        };
        FileChange { path: if self.path == Path::new("") { ".".into() } else { self.path.clone() }, change }
    }
}

/// The differences worth showing: a folder is implied by what lies in it. They must be in order.
pub(super) fn without_implied_folders(differences: &[Difference]) -> impl Iterator<Item = &Difference> {
    let next = differences.iter().skip(1).map(Some).chain([None]);
    differences.iter().zip(next).filter_map(|(difference, next)| {
        let is_only_folder = difference.ends().all(Entry::is_folder);
        let is_implied = is_only_folder && next.is_some_and(|next| next.path.starts_with(&difference.path));
        (!is_implied).then_some(difference)
    })
}

pub(super) fn summarize(differences: &[Difference]) -> Vec<FileChange> {
    without_implied_folders(differences).map(Difference::to_change).collect()
}
