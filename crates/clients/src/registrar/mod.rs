//! The part of a client that is about its settings files.

mod finding;
mod receipt;
pub(crate) mod server;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use alfred_base::Environment;
use alfred_core::Project;
use alfred_protocol::EventName;
use anyhow::Result;
pub use finding::{Finding, Repair, Status, or_ok};
pub use receipt::{DisplacedFile, Found, Receipt};
use serde::Serialize;

use crate::edit::plan::Plan;

pub const PROGRAM: &str = "alfred-hooks";
/// Ours, from the project's root, whichever the client.
pub const HOOKS_FOLDER: &str = ".claude/hooks/alfred";
/// The script through which files that are shared between machines run the program.
pub const LAUNCHER: &str = ".claude/hooks/alfred/alfred-hooks";

pub trait Registrar {
    fn registration<'a>(&'a self, environment: &'a Environment, project: &'a Project) -> Box<dyn Registration + 'a>;

    /// Whether it seems to be installed.
    fn is_found(&self, environment: &Environment) -> bool;

    /// The files that decide whether our hooks run for the project at `root`.
    fn settings_files(&self, environment: &Environment, root: &Path) -> Vec<PathBuf>;

    /// The project's files without which our hooks would not run in it.
    fn files_in_project(&self, environment: &Environment, project: &Project) -> Vec<PathBuf>;

    /// Whether a settings `file` runs less of us once it holds `after`, which is `None` if unknown. `command` makes the change.
    fn is_protection_lowered(&self, file: &Path, before: &str, after: Option<&str>, command: &str) -> bool;

    /// Whether this process was started for an event that a stronger registration answers too, or that none should.
    fn is_superseded(&self, environment: &Environment, project: &Project, event: EventName, route: Route) -> bool;

    /// Whether `event` may run a hook that is not ours.
    fn has_other_hooks(&self, environment: &Environment, project: &Project, event: EventName) -> bool;

    /// Whether an older or an edited copy of our slash command `name` carries it out by itself.
    fn runs_command_itself(&self, _environment: &Environment, _project: &Project, _name: &str) -> bool {
        false
    }

    /// The events whose needs are no longer covered. There are none where the hooks were wired by hand.
    fn stale_events(&self, environment: &Environment, project: &Project, needs: &[Need]) -> Vec<EventName>;
}

/// The entry by which a hook was started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// One of the default client's, which some others run too, with or without its arguments.
    Default { has_arguments: bool },
    /// One that names its client, and its scope unless it was wired by hand.
    Own(Option<Scope>),
}

/// What one client's files register for a project, kept up to date with the edits that it plans.
pub trait Registration {
    fn summary(&self) -> Summary;

    /// `environment` as hooks get it by the files up to `strongest`, which the user's shell may not.
    fn hook_environment(&self, environment: Environment, _strongest: Scope) -> Environment {
        environment
    }

    /// The path and text of each slash command of `scope` that it leaves to setup to write.
    fn commands(&self, _scope: Scope, _program: &str) -> Vec<(PathBuf, String)> {
        Vec::new()
    }

    /// Plans the hooks and the MCP server, so that each event runs once however many scopes have it.
    fn register(&mut self, request: &Request<'_>, draft: &mut Draft) -> Result<()>;

    fn unregister(&mut self, scope: Scope, draft: &mut Draft) -> Result<()>;

    /// Each check's name and findings.
    fn diagnose(&self, needs: &[Need]) -> Vec<(&'static str, Vec<Finding>)>;

    /// The command and payload by which the client would send `event` from a project in `folder`, if it
    /// has that event. The command has no variables but the client's own.
    fn sample_call(&self, event: EventName, folder: &Path) -> Result<Option<(Command, String)>>;

    fn is_answer(&self, event: EventName, stdout: &str) -> bool;
}

/// What is registered.
pub struct Summary {
    /// Whether anything runs our hooks here, whoever registered it.
    pub is_wired: bool,
    /// Whether `init` or a plugin has.
    pub is_set_up: bool,
    /// Those that `init` set up for this working tree.
    pub scopes: Vec<Scope>,
    /// Whether what it set up in the main checkout runs in this linked worktree.
    pub inherits: bool,
    /// Why one of the files does not parse.
    pub unreadable: Option<String>,
    /// The files in [`HOOKS_FOLDER`] that anybody's hooks run, from that folder.
    pub scripts: Vec<String>,
    /// The file of local scope, which git should not show.
    pub local_file: Option<PathBuf>,
    /// For each thing that runs our hooks, a sentence on how to remove it.
    pub remains: Vec<String>,
}

/// What to register.
pub struct Request<'a> {
    /// `None` brings the scopes that are set up to date.
    pub scope: Option<Scope>,
    pub program: &'a str,
    pub needs: &'a [Need],
    /// The same without one person's settings, for project scope.
    pub team_needs: &'a [Need],
    /// One project's chains are no reason to run in all of them, so user scope has needs of its own.
    pub user_needs: &'a [Need],
    pub is_tracked: &'a dyn Fn(&Path) -> bool,
}

/// What a command is about to do and say.
#[derive(Default)]
pub struct Draft {
    pub plan: Plan,
    pub receipts: BTreeMap<Scope, Receipt>,
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Draft {
    pub fn receipt(&mut self, scope: Scope) -> &mut Receipt {
        self.receipts.entry(scope).or_default()
    }
}

/// What the bound chains need of a client on one event.
#[derive(Clone, Debug)]
pub struct Need {
    pub event: EventName,
    pub wants_writing_tools: bool,
    /// What is wanted besides. `None` is everything.
    pub matchers: Vec<Option<String>>,
    pub longest_run: Duration,
}

impl Need {
    /// The router answers before its own deadline; the client's timeout is only the backstop.
    pub(crate) fn timeout_seconds(&self) -> u64 {
        self.longest_run.as_secs() + 5
    }
}

/// Which of the client's settings files holds the hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    User,
    Project,
    Local,
}

impl Scope {
    /// From the weakest to the strongest.
    pub const ALL: [Self; 3] = [Self::User, Self::Project, Self::Local];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scope| scope.to_string() == name)
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(["user", "project", "local"][*self as usize])
    }
}
