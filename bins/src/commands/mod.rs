//! The commands that people type. A new one is a module and a variant of [`Command`].

mod chain;
mod checkpoint;
mod completions;
mod config;
mod context;
mod doctor;
mod guard;
mod history;
mod library;
mod log;
mod mcp;
mod memory;
mod patches;
mod run;
mod setup;
mod spec;
mod stats;
mod status;
mod tag;
mod undo;

use std::fmt::Display;
use std::io::ErrorKind;
use std::process::ExitCode;

use alfred_base::Environment;
use alfred_core::Project;
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::terminal;

const AFTER_HELP: &str = "\
Hook events:
  alfred-hooks <Event>  Answer SessionStart, PreToolUse, Stop or any other event; payload on stdin

Example:
  alfred-hooks init";

const IN_SANDBOX: &str = "The agent's sandbox keeps commands from writing to alfred-hooks' state, as it should. \
    Ask the user to type /alfred:undo or /alfred:checkpoints, or to run this command in a terminal.";

/// Undo, a guard, memory, project context and hook chains for coding agents
#[derive(Parser)]
#[command(name = "alfred-hooks", version, after_help = AFTER_HELP)]
pub(crate) struct Cli {
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

/// Each command's help is on its arguments' type.
#[derive(Subcommand)]
enum Command {
    Init(setup::Init),
    Sync(setup::Sync),
    Uninstall(setup::Uninstall),
    Trust(setup::Trust),
    Status(status::Arguments),
    Doctor(doctor::Arguments),
    History(history::History),
    Diff(history::Diff),
    Blame(history::Blame),
    Review(history::Review),
    Undo(undo::Undo),
    Redo(undo::Redo),
    Run(run::Arguments),
    #[command(subcommand)]
    Checkpoint(checkpoint::Command),
    #[command(subcommand)]
    Guard(guard::Command),
    #[command(subcommand)]
    Chain(chain::Command),
    #[command(subcommand)]
    Memory(memory::Command),
    Mcp(mcp::Arguments),
    #[command(subcommand)]
    Spec(spec::Command),
    #[command(subcommand)]
    Tag(tag::Command),
    #[command(subcommand)]
    Context(context::Command),
    #[command(subcommand)]
    Library(library::Command),
    Stats(stats::Arguments),
    Log(log::Arguments),
    #[command(subcommand)]
    Config(config::Command),
    Completions(completions::Arguments),
    #[command(hide = true)]
    Manual(completions::Manual),
    #[command(hide = true)]
    Slash(setup::Slash),
}

/// What every command is given.
pub(crate) struct Invocation {
    pub(crate) environment: Environment,
    pub(crate) json: bool,
}

impl Invocation {
    pub(crate) fn project(&self) -> Project {
        Project::locate(&self.environment, &self.environment.cwd)
    }

    /// Prints a result: as JSON if that was asked for, or else `text`.
    pub(crate) fn say(&self, value: &impl serde::Serialize, text: impl Display) -> Result<()> {
        Ok(if self.json { terminal::json(value) } else { terminal::line(text) }?)
    }

    /// The project with its settings. Layers that had to be left out are reported on stderr.
    pub(crate) fn open(&self, authority: Authority) -> Run {
        let run = Run::new(self.environment.clone(), self.project(), authority);
        for error in &run.configuration.errors {
            terminal::warning(&format!("ignoring {error}"));
        }
        run
    }
}

impl Cli {
    pub(crate) fn run(self) -> Result<ExitCode> {
        let invocation = &Invocation { environment: alfred_clients::environment()?, json: self.json };
        let result = match self.command {
            Command::Init(command) => command.run(invocation),
            Command::Sync(command) => command.run(invocation),
            Command::Uninstall(command) => command.run(invocation),
            Command::Trust(command) => command.run(invocation),
            Command::Status(command) => command.run(invocation),
            Command::Doctor(command) => command.run(invocation),
            Command::History(command) => command.run(invocation),
            Command::Diff(command) => command.run(invocation),
            Command::Blame(command) => command.run(invocation),
            Command::Review(command) => command.run(invocation),
            Command::Undo(command) => command.run(invocation),
            Command::Redo(command) => command.run(invocation),
            Command::Run(command) => command.run(invocation),
            Command::Checkpoint(command) => command.run(invocation),
            Command::Guard(command) => command.run(invocation),
            Command::Chain(command) => command.run(invocation),
            Command::Memory(command) => command.run(invocation),
            Command::Mcp(command) => command.run(invocation),
            Command::Spec(command) => command.run(invocation),
            Command::Tag(command) => command.run(invocation),
            Command::Context(command) => command.run(invocation),
            Command::Library(command) => command.run(invocation),
            Command::Stats(command) => command.run(invocation),
            Command::Log(command) => command.run(invocation),
            Command::Config(command) => command.run(invocation),
            Command::Completions(command) => command.run(invocation),
            Command::Manual(command) => command.run(invocation),
            Command::Slash(command) => command.run(),
        };
        result.map_err(|error| match invocation.environment.agent.is_sandboxed && is_write_refused(&error) {
            true => anyhow::anyhow!("{error:#}\n{IN_SANDBOX}"),
            false => error,
        })
    }
}

fn is_write_refused(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>());
    causes.any(|cause| matches!(cause.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::PermissionDenied))
}

#[cfg(test)]
mod tests;
