//! The kinds of operation that a checkpoint is named after.

use serde::{Deserialize, Serialize};

/// What was about to happen when a checkpoint was taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    /// A recursive removal, `git rm` or `git clean`.
    Delete,
    /// A merge, a rebase or a hard reset.
    Merge,
    /// An interpreter runs a script.
    Script,
    /// An edit of a file that steers the agent, such as `CLAUDE.md`.
    CriticalFile,
    /// Ten or more edits in one call.
    Refactor,
    /// Any other shell command.
    Command,
    /// Any other edit.
    Edit,
    /// An MCP tool, or one that we do not know.
    Tool,
    /// `checkpoint create`.
    #[default]
    Manual,
    Sync,
    Undo,
    Redo,
    Restore,
}

impl Operation {
    /// Whether a tool call, and not a typed command, follows the checkpoint.
    pub fn is_agents(self) -> bool {
        !matches!(self, Self::Manual | Self::Sync | Self::Undo | Self::Redo | Self::Restore)
    }

    /// Whether the user is told the checkpoint's name when it is taken.
    pub fn is_announced(self) -> bool {
        matches!(self, Self::Delete | Self::Merge | Self::CriticalFile | Self::Refactor)
    }
}

/// Its stored name.
impl std::fmt::Display for Operation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
