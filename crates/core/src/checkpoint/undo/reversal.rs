//! What an undo, a redo or a restore is asked to do, and what it reports.

use std::fmt;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use serde::Serialize;

use crate::checkpoint::{Checkpoint, FileChange, Gap, Patch, Selection, changes};

#[derive(Clone, Debug, Default)]
pub struct RevertOptions {
    /// Absolute paths. If there are any, nothing else is touched, nor is git's state.
    pub paths: Vec<PathBuf>,
    /// A conversation's id, or its start. If it is given, only that conversation's calls count.
    pub session: Option<String>,
    /// The calls to take back, or for a redo those whose undo to reverse. Without it, the newest.
    pub selection: Option<Selection>,
    /// Of the selection's changes to the one path, only the [`crate::checkpoint::Hunk`] with this id.
    pub hunk: Option<String>,
    /// The working tree in which the user asks, if it is another. A redo then reverses only what was asked for there.
    pub asked_in: Option<PathBuf>,
    pub on_conflict: OnConflict,
    pub dry_run: bool,
    /// Whether a dry run also makes patches.
    pub previews: bool,
}

/// No call is left to take back.
#[derive(Debug)]
pub struct NothingLeft(pub(super) String);

impl fmt::Display for NothingLeft {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NothingLeft {}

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
    /// The ids of the calls that have no part in a conflict or a loss.
    #[serde(skip)]
    pub unhindered: Vec<String>,
    /// It is an undo, and all that its calls changed was already as before them.
    #[serde(skip)]
    pub was_undone_already: bool,
    /// For a redo, the ids of the calls whose work is back.
    #[serde(skip)]
    pub brought_back: Vec<String>,
    /// What it would do to each file, if a preview was asked for.
    #[serde(skip)]
    pub patches: Vec<Patch>,
    /// The checkpoint of the state just before.
    pub saved: Option<Checkpoint>,
}

impl Reversal {
    /// `reaches` has the paths of each of its steps. What is in nobody's may hinder any.
    pub(super) fn note_unhindered(&mut self, reaches: &[HashSet<PathBuf>]) {
        let hindrances = || self.left.iter().filter(|left| left.is_conflict || left.is_lost).map(|left| &left.path);
        if hindrances().all(|path| reaches.iter().any(|reach| reach.contains(path))) {
            let free =
                self.steps.iter().zip(reaches).filter(|(_, reach)| !hindrances().any(|path| reach.contains(path)));
            self.unhindered = free.map(|(step, _)| step.id.clone()).collect();
        }
    }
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
    /// A call of each later turn whose changes are in the way, newest first.
    #[serde(rename = "later_turns", skip_serializing_if = "Vec::is_empty", serialize_with = "serialize_turns")]
    pub later_calls: Vec<Checkpoint>,
    /// Whether changes that no call made are in the way too.
    #[serde(skip)]
    pub has_users_changes: bool,
    /// In a repository, the ref or the like that has been changed.
    #[serde(skip)]
    pub(crate) part: Option<String>,
}

fn serialize_turns<S: serde::Serializer>(calls: &[Checkpoint], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(calls.iter().map(Checkpoint::turn_id))
}

impl Skipped {
    pub fn conflict(path: impl Into<PathBuf>, reason: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            reason: reason.into(),
            is_conflict: true,
            is_lost: false,
            later_calls: Vec::new(),
            has_users_changes: false,
            part: None,
        }
    }

    pub fn beyond_reach(path: &Path, reason: impl Into<String>) -> Self {
        Self { is_conflict: false, ..Self::conflict(path, reason) }
    }

    pub(crate) fn lost(path: &Path, gap: Gap) -> Self {
        Self { is_lost: gap.is_risk(), ..Self::beyond_reach(path, format!("the checkpoint does not hold it: {gap}")) }
    }

    /// `repository` is the path that stands for one.
    pub(crate) fn changed_in(repository: &Path, what: String) -> Self {
        Self { part: Some(what.clone()), ..Self::conflict(repository, format!("{what} has been changed since")) }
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
