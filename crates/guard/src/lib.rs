//! What a shell command will touch, and whether that can be undone. Nothing here runs a command.
//!
//! `syntax` parses the text. `shell` follows it, and knows what each program does from its own code,
//! from `rules` and from `sql`. `judge` weighs the resulting `effects` against the project and the file system.

mod analysis;
mod arguments;
mod context;
mod credentials;
mod effects;
mod grep;
mod judge;
mod keywords;
mod limits;
mod rules;
mod search;
mod settings;
mod shell;
mod sql;
mod syntax;
mod tools;
mod value;

use std::path::Path;

use alfred_base::Environment;
use alfred_core::checkpoint::Facts;
pub use alfred_protocol::GitCall;

pub use crate::analysis::{Analysis, Notes, Objection};
pub use crate::context::{Context, Conversation, Protected};
use crate::effects::Hazard;
pub use crate::keywords::may_be_destructive;
pub use crate::limits::MAX_COMMAND_BYTES;
pub use crate::rules::built_in_rules;
pub use crate::settings::{Decision, Rule, Settings};
use crate::shell::effects_of;
use crate::sql::Dialect;
pub use crate::tools::{NamedTool, Verb, runs_queries};

/// The rule for a command that destroys something which its checkpoint could not hold.
pub const NOT_IN_CHECKPOINT: &str = "not-in-checkpoint";

impl Context<'_> {
    /// Analyses a shell command that nothing came before.
    pub fn command(&self, command: &str) -> Analysis {
        self.command_in(&(), command)
    }

    /// Analyses the next shell command of a conversation.
    pub fn command_in(&self, conversation: &dyn Conversation, command: &str) -> Analysis {
        judge::judge(&effects_of(command, self.cwd, self.environment, self.settings), self, conversation)
    }

    /// Analyses SQL that a tool sends to a database.
    pub fn sql(&self, sql: &[String]) -> Option<Objection> {
        Dialect::Unknown.loss(sql).map(|hazard| Objection::new(&hazard, "This query", self.settings))
    }

    /// What stands after an undo of that SQL, if the database is a server's.
    pub fn lasting_sql(&self, sql: &[String]) -> Option<String> {
        (sql::writes(sql) || self.sql(sql).is_some()).then(|| sql::WRITTEN.to_owned())
    }

    /// Analyses a tool's removal of a worktree and its branch. With `discards`, work that is nowhere else goes too.
    pub fn remove_worktree(&self, root: &Path, discards: bool) -> Analysis {
        let (destroys, outside): (Vec<_>, Vec<_>) =
            [root.to_owned()].into_iter().partition(|root| root.starts_with(self.project));
        let does = "deletes this worktree with its uncommitted files and unmerged commits";
        let hazard = Hazard::new("outside-project", does, "Keep the worktree, or commit and merge its work first.");
        Analysis {
            destructive: true,
            destroys,
            elsewhere: outside.clone(),
            outside,
            facts: Facts { runs_git: true, ..Facts::default() },
            objection: discards.then(|| Objection::new(&hazard, "This call", self.settings)),
            ..Analysis::default()
        }
    }
}

/// Every run of git in `command`, in order.
pub fn git_calls(command: &str, cwd: &Path, environment: &Environment) -> Vec<GitCall> {
    effects_of(command, cwd, environment, &Settings::default()).git_calls
}

#[cfg(test)]
mod tests;
