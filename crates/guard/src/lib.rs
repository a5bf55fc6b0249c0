//! What a shell command will touch, and whether that can be undone. Nothing here runs a command.
//!
//! `syntax` parses the text. `shell` follows it, and asks `programs` and `rules` what each program
//! does. `judge` weighs the resulting `effects` against the project and the file system.

mod arguments;
mod effects;
mod judge;
mod keywords;
mod limits;
mod programs;
mod rules;
mod search;
mod settings;
mod shell;
mod syntax;
mod value;

use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_core::checkpoint::{Facts, Operation};
pub use alfred_protocol::GitCall;

use crate::effects::{Effects, Stop};
pub use crate::keywords::may_be_destructive;
pub use crate::limits::MAX_COMMAND_BYTES;
pub use crate::rules::built_in_rules;
pub use crate::settings::{Decision, Rule, Settings};
use crate::shell::{Machine, Shell, State};

/// The rule for a command that destroys something which its checkpoint could not hold.
pub const NOT_IN_CHECKPOINT: &str = "not-in-checkpoint";

/// Where a call would run.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub environment: &'a Environment,
    pub settings: &'a Settings,
    /// The project's root, with no symlink in it.
    pub project: &'a Path,
    pub cwd: &'a Path,
}

/// What a call will do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    /// It provably only reads, or only runs our own commands.
    pub only_reads: bool,
    pub operation: Option<Operation>,
    /// It destroys something in the project, whether or not that has a path.
    pub destructive: bool,
    /// Paths in the project that it deletes or overwrites, each with all beneath it.
    pub destroys: Vec<PathBuf>,
    /// Those of them that it may write in place.
    pub overwrites: Vec<PathBuf>,
    /// It also destroys things in the project that have no path here, as `git reset --hard` does.
    pub destroys_unnamed: bool,
    /// Paths in the project that it creates, appends to or moves.
    pub writes: Vec<PathBuf>,
    /// Paths outside the project that it destroys.
    pub elsewhere: Vec<PathBuf>,
    /// Paths outside the project that it changes in any way, and that are worth saving.
    pub outside: Vec<PathBuf>,
    pub facts: Facts,
    /// Why no checkpoint can undo it.
    pub objection: Option<Objection>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub rule: String,

    pub decision: Decision,
    /// One line for the user and the model alike.
    pub reason: String,
}

impl Context<'_> {
    /// Analyses a shell command.
    pub fn command(&self, command: &str) -> Analysis {
        judge::judge(&effects_of(command, self.cwd, self.environment, self.settings), self)
    }

    /// Analyses SQL that a tool sends to a database.
    pub fn sql(&self, sql: &str) -> Option<Objection> {
        programs::sql::loss([sql].into_iter()).map(|stop| Objection::new(&stop, "This query", self.settings))
    }

    /// What stands after an undo of that SQL, if the database is a server's.
    pub fn lasting_sql(&self, sql: &str) -> Option<String> {
        (programs::sql::writes(&[sql]) || self.sql(sql).is_some()).then(|| programs::sql::WRITTEN.to_owned())
    }

    /// Analyses a tool's removal of a worktree and its branch. With `discards`, work that is nowhere else goes too.
    pub fn remove_worktree(&self, root: &Path, discards: bool) -> Analysis {
        let (destroys, outside): (Vec<_>, Vec<_>) =
            [root.to_owned()].into_iter().partition(|root| root.starts_with(self.project));
        let does = "deletes this worktree with its uncommitted files and unmerged commits";
        let stop = Stop::new("outside-project", does, "Keep the worktree, or commit and merge its work first.");
        Analysis {
            destructive: true,
            destroys,
            elsewhere: outside.clone(),
            outside,
            facts: Facts { runs_git: true, ..Facts::default() },
            objection: discards.then(|| Objection::new(&stop, "This call", self.settings)),
            ..Analysis::default()
        }
    }

    /// Analyses an editing tool's change to `path`. `new_contents` gives the whole file afterwards.
    pub fn edit(&self, path: &Path, new_contents: &dyn Fn() -> Option<String>) -> Option<Objection> {
        judge::judge_edit(&self.cwd.join(path), new_contents, self)
    }
}

impl Analysis {
    /// `safe`, `undoable` or `irreversible`, provided that a checkpoint holds what it destroys.
    pub fn verdict(&self) -> &'static str {
        match self.objection {
            Some(_) => "irreversible",
            None if self.destructive => "undoable",
            None => "safe",
        }
    }
}

impl Objection {
    fn new(stop: &Stop, subject: &str, settings: &Settings) -> Self {
        let Stop { rule, does, instead } = stop;
        let instead = settings.rules.get(rule).and_then(|rule| rule.reason.as_ref()).unwrap_or(instead);
        let reason =
            alfred_base::text::excerpt(&format!("{subject} {does}. {instead} (alfred-hooks guard: {rule})"), 700);
        Self { rule: rule.clone(), decision: settings.decision_for(rule), reason }
    }
}

/// Every run of git in `command`, in order.
pub fn git_calls(command: &str, cwd: &Path, environment: &Environment) -> Vec<GitCall> {
    effects_of(command, cwd, environment, &Settings::default()).git_calls
}

fn effects_of(command: &str, cwd: &Path, environment: &Environment, settings: &Settings) -> Effects {
    let mut shell = Shell::new(environment, settings, command);
    shell.run_script(command, State::new(value::normalised(&cwd.to_string_lossy()), Machine::Local));
    shell.finish(command)
}

#[cfg(test)]
mod tests;
