//! `run`: makes the work of an agent without hooks undoable.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use alfred_base::{sys, text};
use alfred_router::safety::whole_run::WholeRun;
use alfred_router::settings::Authority;
use anyhow::{Context, Result};

use super::Invocation;
use crate::terminal;

/// Run a program between two checkpoints, as one turn that `undo` takes back
///
/// It is for agents that have no hooks. The guard sees nothing of what the program does, and
/// whatever changes in the project while it runs counts as its work. Exits as the program does.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks run -- aider --yes-always")]
pub(super) struct Arguments {
    /// The program, and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
}

impl Arguments {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let words = Vec::from_iter(self.words.iter().map(|word| word.to_string_lossy()));
        let line = shlex::try_join(words.iter().map(|word| &**word))?;
        let whole = terminal::with_spinner("Saving the project", || WholeRun::begin(&run, line));
        let mut whole =
            whole.with_context(|| format!("{} was not started, because it could not be undone", words[0]))?;
        whole.shortfalls.iter().for_each(|shortfall| terminal::warning(&shortfall.to_string()));
        let code = sys::run_in_foreground(Command::new(&self.words[0]).args(&self.words[1..]), || {
            whole.keep_up().unwrap_or_else(|error| terminal::warning(&format!("{error:#}")));
        });
        let (turn, lost) = terminal::with_spinner("Saving what changed", || whole.end())?;
        let code = code.with_context(|| format!("cannot start {}", words[0]))?;
        if !lost.is_empty() {
            let lost = text::list(&Vec::from_iter(lost.iter().map(ToString::to_string)), 5);
            terminal::warning(&format!("it changed or removed what no checkpoint holds: {lost}"));
        }
        terminal::notice(format_args!(
            "`alfred-hooks diff {turn}` shows what it changed, and `alfred-hooks undo {turn}` takes that back."
        ));
        Ok(ExitCode::from(code))
    }
}
