//! `init`, `sync`, `uninstall` and `trust`.

mod slash;

use std::process::ExitCode;

use alfred_admin::setup::{self, Action, Mode, Report, Scope};
use alfred_core::Project;
use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use dialoguer::Confirm;
use serde_json::json;

pub(super) use self::slash::Slash;
use super::Invocation;
use crate::terminal::{self, DIM, GREEN, paint};

#[derive(Clone, Copy, clap::ValueEnum)]
enum ScopeArgument {
    /// This project, for you alone; nothing shows in `git status`
    Local,
    /// This project, in files to commit; replaces the Python Alfred
    Project,
    /// All your projects
    User,
}

impl From<ScopeArgument> for Scope {
    fn from(argument: ScopeArgument) -> Self {
        match argument {
            ScopeArgument::Local => Self::Local,
            ScopeArgument::Project => Self::Project,
            ScopeArgument::User => Self::User,
        }
    }
}

#[derive(clap::Args)]
struct Preview {
    /// List the files that would change, and change none
    #[arg(long)]
    dry_run: bool,
}

/// Register the hooks, the MCP server and the slash commands, and trust this project
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks init --scope project")]
pub(super) struct Init {
    /// Where to register
    #[arg(long, value_enum, default_value = "local")]
    scope: ScopeArgument,
    /// Set up this client; repeat it for several [default: Claude Code, and the others that are installed]
    #[arg(long = "client", value_name = "NAME", value_delimiter = ',', ignore_case = true, value_parser = client_names())]
    clients: Vec<String>,
    #[command(flatten)]
    preview: Preview,
}

fn client_names() -> PossibleValuesParser {
    PossibleValuesParser::new(alfred_clients::ALL.iter().map(|client| client.name()))
}

impl Init {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let scope = self.scope.into();
        let named = Vec::from_iter(self.clients.iter().map(|name| alfred_clients::named(&name.to_lowercase()).name()));
        let report = terminal::with_spinner("Setting up", || {
            setup::init(&invocation.environment, &invocation.project(), scope, &named, self.preview.mode())
        })?;
        let clients =
            Vec::from_iter(report.clients.iter().map(|name| alfred_clients::named(name).title())).join(" or ");
        let done = format!("Set up in {scope} scope. Start a new {clients} session to use it.");
        self.preview.print(invocation, &report, &done, "Already set up; nothing changed.")
    }
}

/// Rewrite .claude/hooks/alfred from the templates, and register what the bound chains need
///
/// A checkpoint is taken first. Outside that folder only our own entries in the client's settings
/// change, and a missing slash command or `_lib/common.sh` is created.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks sync")]
pub(super) struct Sync {
    #[command(flatten)]
    preview: Preview,
}

impl Sync {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let report = terminal::with_spinner("Syncing", || {
            setup::sync(&invocation.environment, &invocation.project(), self.preview.mode())
        })?;
        self.preview.print(invocation, &report, "Synced.", "Already up to date.")
    }
}

/// Remove what `init` added, and put back what it replaced
///
/// Checkpoints and memories are kept, and the logs in .claude/logs move to the state folder.
/// On a terminal and with no --scope, it asks before it removes project or user scope.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks uninstall")]
pub(super) struct Uninstall {
    /// Remove this scope alone [default: this project's scopes, or user scope if it has none]
    #[arg(long, value_enum)]
    scope: Option<ScopeArgument>,
    #[command(flatten)]
    preview: Preview,
}

impl Uninstall {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let scope = self.scope.map(Scope::from);
        let uninstall = |mode| setup::uninstall(&invocation.environment, &invocation.project(), scope, mode);
        if !self.preview.dry_run && !invocation.json && terminal::is_interactive() {
            let cautions = uninstall(Mode::DryRun)?.cautions;
            cautions.iter().for_each(terminal::notice);
            let question = Confirm::new().with_prompt("Uninstall?").default(false).wait_for_newline(true);
            ensure!(cautions.is_empty() || question.interact()?, "nothing was changed");
        }
        let report = uninstall(self.preview.mode())?;
        let (done, unchanged) = if report.still_runs {
            (
                "Uninstalled in part: some hooks still run, as listed above.",
                "Nothing was removed, and the hooks listed above still run.",
            )
        } else {
            ("Uninstalled.", "Nothing to remove.")
        };
        self.preview.print(invocation, &report, done, unchanged)
    }
}

/// Let this project's own files run commands, call webhooks and loosen protections on events
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks trust")]
pub(super) struct Trust {
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

impl Trust {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let project = invocation.project();
        setup::trust(&project, !self.revoke)?;
        let root = project.root.display().to_string();
        if invocation.json {
            terminal::json(&json!({"project": root, "trusted": !self.revoke}))?;
        } else {
            terminal::line(format_args!("{} {root}", if self.revoke { "No longer trusting" } else { "Trusted" }))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Preview {
    fn mode(&self) -> Mode {
        if self.dry_run { Mode::DryRun } else { Mode::Apply }
    }

    fn print(&self, invocation: &Invocation, report: &Report, done: &str, unchanged: &str) -> Result<ExitCode> {
        if invocation.json {
            let mut value = serde_json::to_value(report)?;
            value["dry_run"] = self.dry_run.into();
            terminal::json(&value)?;
            return Ok(ExitCode::SUCCESS);
        }
        print_changes(&invocation.project(), report, self.dry_run)?;
        if report.changes.is_empty() && !report.is_newly_trusted {
            terminal::line(unchanged)?;
        } else if !self.dry_run {
            terminal::line(paint(GREEN, done))?;
        }
        report.warnings.iter().for_each(|warning| terminal::warning(warning));
        Ok(ExitCode::SUCCESS)
    }
}

pub(super) fn print_changes(project: &Project, report: &Report, is_dry_run: bool) -> Result<()> {
    if let Some(checkpoint) = &report.checkpoint {
        terminal::line(format_args!("{} {checkpoint}", paint(DIM, "Saved")))?;
    }
    for change in &report.changes {
        let verb = match (change.action, is_dry_run) {
            (Action::Write, false) => "Wrote",
            (Action::Write, true) => "Would write",
            (Action::Remove, false) => "Removed",
            (Action::Remove, true) => "Would remove",
        };
        terminal::line(format_args!("{} {}", paint(DIM, verb), project.relative(&change.path).display()))?;
    }
    Ok(report.notes.iter().try_for_each(terminal::line)?)
}
