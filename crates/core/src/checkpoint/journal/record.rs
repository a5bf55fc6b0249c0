//! What the journal records. These types are its stored format.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::StoredPath;
use crate::checkpoint::snapshot::Snapshot;
use crate::checkpoint::{Operation, Unheld};

/// A checkpoint, and the occasion for it. [`super::Heading`] relies on the order of the fields.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Eight hexadecimal digits.
    pub id: String,
    /// `checkpoint/before-{operation}-{time}`.
    pub name: String,
    pub time: Timestamp,
    pub operation: Operation,
    /// For an undo or a redo, these and the summary are those of its call.
    pub session: String,
    pub prompt: String,
    pub tool: String,
    /// The command or the file, cleared of secrets.
    pub summary: String,
    /// The client that made the call. It is empty for the default one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub client: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Open(Open),
    Close(Close),
    Look(Look),
}

/// The project as it was while the user was being asked about a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Look {
    pub(crate) id: String,
    /// From after the last file was looked at.
    pub(crate) time: Timestamp,
    /// When the project had last been looked at before, whether or not that left a record.
    pub(crate) since: Timestamp,
    pub(crate) state: Snapshot,
}

impl Record {
    /// That of the checkpoint which it belongs to.
    pub(crate) fn id(&self) -> &str {
        match self {
            Self::Open(open) => &open.checkpoint.id,
            Self::Close(Close { id, .. }) | Self::Look(Look { id, .. }) => id,
        }
    }

    pub(crate) fn time(&self) -> Timestamp {
        match self {
            Self::Open(open) => open.checkpoint.time,
            Self::Close(Close { time, .. }) | Self::Look(Look { time, .. }) => *time,
        }
    }

    pub(crate) fn into_snapshot(self) -> Option<Snapshot> {
        match self {
            Self::Open(open) => Some(open.before),
            Self::Close(close) => close.after,
            Self::Look(look) => Some(look.state),
        }
    }
}

/// A checkpoint is taken.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Open {
    pub(crate) checkpoint: Checkpoint,
    pub(crate) before: Snapshot,
    /// The paths that the call named. Ignored files among them are the agent's work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) named: Vec<StoredPath>,
    /// The folders that it moves or writes in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) named_folders: Vec<StoredPath>,
    /// The calls that were open at the time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) beside: Vec<String>,
    /// The folders that a written file was going to need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) missing_folders: Vec<StoredPath>,
    /// The snapshot holds something less well than by a copy, so the call's end has to look for losses.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_exposed: bool,
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub(crate) facts: Facts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) subagent: Option<Subagent>,
}

/// The subagent that made a call.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subagent {
    pub id: String,
    /// Such as `general-purpose`. It is empty if the client does not say.
    pub kind: String,
}

/// What could be told of a call before it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// It runs a git command that may write.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub runs_git: bool,
    /// It only tests, builds or lints, and so is not meant to change source files.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_checks: bool,
    /// It changes no file of the working tree but at and beneath the paths that it names.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub names_all: bool,
    /// It leaves a job running when it returns.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub detaches: bool,
    /// What it does that no checkpoint holds, each with what to run about it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lasting: Vec<String>,
    #[serde(skip_serializing_if = "Overlap::is_never")]
    pub overlap: Overlap,
}

/// Which other calls may run during a call, and be as much its agent's work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Overlap {
    #[default]
    Never,
    /// Its agent runs several at once.
    Siblings,
    /// It is a whole run of a program, which may have hooks after all.
    Any,
}

impl Overlap {
    fn is_never(&self) -> bool {
        *self == Self::Never
    }
}

impl Facts {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The call that followed a checkpoint has ended. A later record for the same id replaces it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Close {
    pub(crate) id: String,
    pub(crate) time: Timestamp,
    /// Nothing told when the call ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_presumed: bool,
    /// `None` if the call was denied.
    pub(crate) after: Option<Snapshot>,
    /// When the call began, if it had waited for permission.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) started: Option<Timestamp>,
    /// It waited, and nothing says when it was approved, or whether.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) may_not_have_run: bool,
    /// Nobody looked at the project for the last part of that wait, or nobody knows which part that was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) was_unwatched: bool,
    /// Its command was still running.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) goes_on: bool,
    /// When it returned, if a formatter or its background work came after that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) returned: Option<Timestamp>,
    /// When it was over at the latest, if no event told of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ended: Option<Timestamp>,
    /// Paths that changed too close to its start or end to tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unsure: Vec<StoredPath>,
    /// Paths that changed while the call was open but not running. Git's files are among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) foreign: Vec<StoredPath>,
    /// What was changed or removed although the checkpoint does not hold it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) lost: Vec<Unheld>,
    /// The folders that the checkpoint had no time to list, nor the call's end to look through.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unchecked: Vec<StoredPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reverted: Option<Reverted>,
}

/// What an undo or a redo has taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reverted {
    #[serde(rename = "steps")]
    pub(crate) calls: Vec<String>,
    /// The paths that it was limited to, if it was.
    pub(crate) only: Vec<StoredPath>,
    /// The paths that it left because of a conflict.
    pub(crate) except: Vec<StoredPath>,
    /// The one hunk that it was limited to. Its file is then among those that it left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) hunk: Option<String>,
    /// The working tree in which it was asked for, if that was another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) asked_in: Option<StoredPath>,
}
