//! What an undo, a redo or a restore is asked to do, and what it reports.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::checkpoint::{Checkpoint, FileChange, Gap, changes};

#[derive(Clone, Debug, Default)]
pub struct RevertOptions {
    /// Absolute paths. If there are any, nothing else is touched, nor is git's state.
    pub paths: Vec<PathBuf>,
    /// A conversation's id, or its start. If it is given, only that conversation's calls count.
    pub session: Option<String>,
    pub on_conflict: OnConflict,
    pub dry_run: bool,
}

/// What happens to a path whose later changes cannot be told apart from the call's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnConflict {
    /// It is left, and the call stays the next to be undone.
    #[default]
    Report,
    /// It is left, and the call counts as undone.
    Keep,
    Overwrite,
}

/// What an undo, a redo or a restore did, or would do.
#[derive(Debug, Default, Serialize)]
pub struct Reversal {
    pub is_dry_run: bool,
    /// The calls taken back, newest first, or the checkpoint restored.
    pub steps: Vec<Checkpoint>,
    pub files: Vec<FileChange>,
    /// The refs and other parts of git's state, in words.
    pub git: Vec<String>,
    pub left: Vec<Skipped>,
    /// What the calls did beyond the reach of checkpoints, each with what to run about it.
    pub stands: Vec<String>,
    /// The ids of the calls that did those things.
    #[serde(skip)]
    pub standing: Vec<String>,
    /// It is an undo, and all that its calls changed was already as before them.
    #[serde(skip)]
    pub was_undone_already: bool,
    /// The checkpoint of the state just before.
    pub saved: Option<Checkpoint>,
}

/// Something that stays as it is.
#[derive(Clone, Debug, Serialize)]
pub struct Skipped {
    #[serde(serialize_with = "changes::serialize_path")]
    pub path: PathBuf,
    pub reason: String,
    /// Whether trying again can succeed, once the cause is dealt with.
    pub is_conflict: bool,
    /// Whether it is work that cannot be brought back, because the checkpoint does not hold it.
    pub is_lost: bool,
}

impl Skipped {
    pub(crate) fn conflict(path: impl Into<PathBuf>, reason: impl Into<String>) -> Self {
        Self { path: path.into(), reason: reason.into(), is_conflict: true, is_lost: false }
    }

    pub fn beyond_reach(path: &Path, reason: impl Into<String>) -> Self {
        Self { is_conflict: false, ..Self::conflict(path, reason) }
    }

    pub(crate) fn lost(path: &Path, gap: Gap) -> Self {
        Self { is_lost: gap.is_risk(), ..Self::beyond_reach(path, format!("the checkpoint does not hold it: {gap}")) }
    }

    /// `repository` is the path that stands for one.
    pub(crate) fn changed_in(repository: &Path, what: String) -> Self {
        Self::conflict(repository, format!("{what} has been changed since"))
    }

    pub(crate) fn within(self, repository: &Path) -> Self {
        Self::conflict(repository, self.to_string())
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.path.display(), self.reason)
    }
}
