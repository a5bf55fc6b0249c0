//! Why a checkpoint does not hold a path, and what changes that.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Why a checkpoint does not hold a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    /// Format 1 left out ignored folders, and ignored files over 1 MB.
    Ignored,
    /// Format 1 left out files over a size.
    TooLarge,
    /// A git folder. It is saved beside the tree, and its history only if that can be linked.
    Repository,
    Unreadable,
    NoRoom,
    /// The deadline came first.
    NoTime,
    /// A FIFO, a socket, a device, our own state, or a file that is saved as part of a database.
    Special,
    /// The checkpoint is of other files only.
    OutOfScope,
    Rebuildable,
    Excluded,
    /// It has more ignored paths than a hook can look at.
    Crowded,
    OtherMount,
    /// A database that was being written each time it was read.
    Busy,
    /// Where git-lfs or git-annex keeps the contents of files.
    ContentStore,
    /// Only a hard link holds it, which survives deletion and replacement but not a write in place.
    Linked,
    /// Its content was dropped to keep the store within its size.
    Pruned,
}

impl Gap {
    /// Whether destroying the path would lose somebody's work.
    pub fn is_risk(self) -> bool {
        !matches!(self, Self::Rebuildable | Self::Special | Self::OutOfScope)
    }

    /// What the user can do to have such a path held, if it will not be held soon anyway.
    pub fn remedy(self) -> Option<&'static str> {
        Some(match self {
            Self::NoRoom | Self::Linked => "raise checkpoints.max_store_mb and max_total_mb, or free some disk space",
            Self::Crowded => "raise checkpoints.max_ignored_files",
            Self::OtherMount => "add it to checkpoints.include",
            Self::Unreadable => "make it readable, or add it to checkpoints.exclude",
            Self::Repository => "set ALFRED_HOME to a folder on the project's file system",
            Self::Excluded => "take it out of checkpoints.exclude",
            _ => return None,
        })
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Ignored => "ignored by git",
            Self::TooLarge => "too large",
            Self::Repository => "a repository's history",
            Self::Unreadable => "unreadable",
            Self::NoRoom => "no room in the store",
            Self::NoTime => "not saved in time",
            Self::Special => "not a regular file",
            Self::OutOfScope => "outside the checkpoint",
            Self::Rebuildable => "a build or an install makes it again",
            Self::Excluded => "excluded by the settings",
            Self::Crowded => "too many files",
            Self::OtherMount => "on another mount",
            Self::Busy => "a database in the middle of a write",
            Self::ContentStore => "the store of git-lfs or git-annex",
            Self::Linked => "only hard-linked, so a write in place loses it",
            Self::Pruned => "pruned to make room",
        })
    }
}

/// A path that a checkpoint does not hold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unheld {
    /// From the project's root, if it is inside.
    #[serde(with = "super::journal::stored_path")]
    pub path: PathBuf,
    pub reason: Gap,
}

impl fmt::Display for Unheld {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.path.display(), self.reason)
    }
}

/// The paths that a checkpoint leaves out for one reason, as the user is told of them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortfall {
    pub reason: Gap,
    pub examples: Vec<String>,
    pub count: usize,
}

impl Shortfall {
    /// One for each reason that has a remedy. `unheld` is in order.
    pub(super) fn summarize<'a>(unheld: impl Iterator<Item = &'a Unheld>) -> Vec<Self> {
        const EXAMPLES: usize = 3;
        let mut all: Vec<Self> = Vec::new();
        for Unheld { path, reason } in unheld.filter(|unheld| unheld.reason.remedy().is_some()) {
            let known = all.iter().position(|shortfall| shortfall.reason == *reason).unwrap_or_else(|| {
                all.push(Self { reason: *reason, examples: Vec::new(), count: 0 });
                all.len() - 1
            });
            let Self { examples, count, .. } = &mut all[known];
            examples.extend((*count < EXAMPLES).then(|| alfred_base::text::one_line(&path.to_string_lossy(), 120)));
            *count += 1;
        }
        all
    }

    pub fn problem(&self) -> String {
        let more = self.count - self.examples.len();
        let more = if more == 0 { String::new() } else { format!(" and {more} more") };
        let verb = if self.reason == Gap::Linked { "hold no copy of" } else { "leave out" };
        format!("checkpoints {verb} {}{more} ({})", self.examples.join(", "), self.reason)
    }

    pub fn remedy(&self) -> &'static str {
        self.reason.remedy().unwrap_or_default()
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; to change that, {}", self.problem(), self.remedy())
    }
}
