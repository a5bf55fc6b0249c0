//! Registers the hooks with the clients, and removes them.
//!
//! What is ours whichever the client is planned here. Each client plans the changes to its own files.

mod clients;
pub(crate) mod exclude;
mod install;
pub(crate) mod own_files;
mod project_files;
mod receipt;
mod uninstall;
mod work;

use alfred_base::Environment;
pub use alfred_clients::Scope;
pub use alfred_clients::edit::plan::{Action, FileChange};
use alfred_clients::registrar::LAUNCHER;
use alfred_core::Project;
use anyhow::{Context, Result};
pub(crate) use clients::Clients;
use serde::Serialize;
use work::Work;

/// Whether a command changes anything, or only says what it would change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Apply,
    DryRun,
}

/// What a command did.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub changes: Vec<FileChange>,
    /// The names of those that `init` has set up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clients: Vec<&'static str>,
    /// The checkpoint that was taken first.
    pub checkpoint: Option<String>,
    /// Whether `init` granted the project trust.
    pub is_newly_trusted: bool,
    /// Whether `uninstall` left a registration that still runs the hooks here.
    pub still_runs: bool,
    /// The notes which say that `uninstall`, given no scope, reaches other people or other projects.
    #[serde(skip)]
    pub cautions: Vec<String>,
    pub notes: Vec<String>,
    /// What may keep the hooks from running, or was left undone.
    pub warnings: Vec<String>,
}

/// Registers the hooks, the MCP server and the slash commands in `scope`, and trusts the project. With no
/// `clients`, it does that for those that it finds.
pub fn init(
    environment: &Environment,
    project: &Project,
    scope: Scope,
    clients: &[&str],
    mode: Mode,
) -> Result<Report> {
    let mut report = Work::run(environment, project, mode, |work| work.init(scope, clients))?;
    if mode == Mode::Apply && scope == Scope::Project {
        report.warnings.extend(match exclude::is_ignored(environment, project, LAUNCHER) {
            Ok(false) => None,
            Ok(true) => {
                Some(format!("git ignores {LAUNCHER}, which the hooks run: commit its folder with `git add --force`"))
            }
            Err(error) => Some(format!("cannot tell whether git ignores {LAUNCHER}: {error}")),
        });
    }
    // User scope can be set up from anywhere, and a folder such as Downloads is nobody's project.
    let is_project = !environment.is_home_or_above(&project.root)
        && (project.git.is_some() || project.root.join(".claude").exists());
    if mode == Mode::Apply && is_project && !project.is_trusted() {
        trust(project, true)?;
        report.is_newly_trusted = true;
        report.notes.push("This project is now trusted: its own chains and scripts run on events.".into());
    }
    Ok(report)
}

/// [`init`] of one client in `scope`, or with none [`sync`], granting no trust and removing nobody's files.
pub(crate) fn repair(environment: &Environment, project: &Project, scope: Option<(Scope, &str)>) -> Result<Report> {
    Work::run(environment, project, Mode::Apply, |work| {
        work.keeps_strays = true;
        match scope {
            Some((scope, client)) => work.init(scope, &[client]),
            None => work.sync(),
        }
    })
}

/// Rewrites `.claude/hooks/alfred`, and brings our entries in every scope up to date.
pub fn sync(environment: &Environment, project: &Project, mode: Mode) -> Result<Report> {
    Work::run(environment, project, mode, |work| work.sync())
}

/// Takes back `init` in `scope`; with none, in this project, or in user scope if only that is set up.
pub fn uninstall(environment: &Environment, project: &Project, scope: Option<Scope>, mode: Mode) -> Result<Report> {
    let report = Work::run(environment, project, mode, |work| work.uninstall(scope))?;
    let is_linked = project.git.as_ref().is_some_and(|git| git.is_linked());
    if mode == Mode::Apply && !report.still_runs && !is_linked {
        trust(project, false)?;
    }
    Ok(report)
}

pub fn trust(project: &Project, trusted: bool) -> Result<()> {
    let cannot_record = || format!("cannot record trust in {}", project.workspace_state.display());
    project.set_trusted(trusted).with_context(cannot_record)
}
