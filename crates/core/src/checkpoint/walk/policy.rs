//! Decides which paths a walk saves.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::checkpoint::entry::{Entry, Gap};
use crate::ignored::{FolderRules, INSTALLED, Rules};

/// The temporary file of a restore, which a kill may leave behind.
pub(crate) const RESTORE_TEMPORARY: &str = ".alfred-restore.tmp";

const IGNORED_FILE_LIMIT: u64 = 1 << 20;

/// Git's objects are linked, and other working trees and submodules have histories of their own.
const NOT_GIT_STATE: [&[u8]; 5] = [b"objects", b"modules", b"worktrees", b"lfs", b"fsmonitor--daemon"];

#[derive(Clone, Copy)]
pub(crate) enum Policy<'a> {
    /// Tracked and untracked files, and small ignored ones outside ignored folders.
    WorkingTree {
        rules: &'a Rules<'a>,
        own_state: Option<&'a Path>,
    },
    GitFolder,
    /// A path that a call names, whether git ignores it or not.
    Named,
}

/// A path up for decision.
pub(super) struct Candidate<'a> {
    pub(super) path: &'a [u8],
    pub(super) name: &'a [u8],
    pub(super) is_folder: bool,
    pub(super) size: u64,
}

impl Policy<'_> {
    /// Whether the path is left out without a trace.
    pub(super) fn omits(self, name: &[u8], is_top_level: bool) -> bool {
        name == RESTORE_TEMPORARY.as_bytes()
            || match self {
                Self::WorkingTree { .. } => is_top_level && name == b".git",
                Self::GitFolder => name.ends_with(b".lock") || is_top_level && NOT_GIT_STATE.contains(&name),
                Self::Named => false,
            }
    }

    /// The flags that say how git sees the path. `matches_rule` is given if it is already known.
    pub(super) fn classify(
        self,
        candidate: &Candidate<'_>,
        folders: Option<&FolderRules<'_>>,
        matches_rule: Option<bool>,
    ) -> u8 {
        let Self::WorkingTree { rules, .. } = self else {
            return 0;
        };
        let Candidate { path, is_folder, .. } = *candidate;
        if !matches_rule.unwrap_or_else(|| rules.matches(folders, path, is_folder)) {
            0
        } else if rules.is_tracked(path, is_folder).unwrap_or(true) {
            Entry::MATCHES_RULE
        } else {
            Entry::MATCHES_RULE | Entry::IGNORED
        }
    }

    /// Why the path is not saved, if it is not.
    pub(super) fn gap(self, candidate: &Candidate<'_>, flags: u8, in_ignored_folder: bool, limit: u64) -> Option<Gap> {
        let Candidate { path, name, is_folder, size } = *candidate;
        if is_folder && name == b".git" {
            return Some(Gap::Repository);
        }
        let is_too_large = match self {
            Self::WorkingTree { own_state: Some(state), .. } if state.as_os_str().as_bytes() == path => {
                return Some(Gap::Special);
            }
            Self::WorkingTree { .. } if flags & Entry::IGNORED != 0 => {
                return (is_folder || in_ignored_folder || size > IGNORED_FILE_LIMIT).then_some(Gap::Ignored);
            }
            Self::Named if is_folder && INSTALLED.iter().any(|installed| installed.as_bytes() == name) => {
                return Some(Gap::Ignored);
            }
            Self::WorkingTree { rules, .. } => {
                size > limit && (size > 10 * limit || !rules.is_tracked(path, false).unwrap_or(true))
            }
            Self::Named => size > limit,
            Self::GitFolder => false,
        };
        (is_too_large && !is_folder).then_some(Gap::TooLarge)
    }
}
