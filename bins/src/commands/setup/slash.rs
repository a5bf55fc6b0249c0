//! What the slash commands run.
//!
//! The arguments come on stdin, as they were typed. The client takes any exit code but 0 from a
//! command's shell text for a crash and gives the model no turn, so a refusal is only printed.

use std::io;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::terminal;

/// Run a command for a slash command, with all output on stdout and exit code 0
#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo --turn | alfred-hooks slash undo")]
pub(crate) struct Slash {
    /// The slash command; `undo` reads its arguments from stdin
    #[arg(value_enum)]
    name: Name,
}

/// A closed list, because the guard does not look behind `slash`.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    Undo,
    Checkpoints,
    Status,
}

impl Slash {
    pub(crate) fn run(self) -> Result<ExitCode> {
        if let Err(error) = self.forward() {
            terminal::line(format_args!("error: {error:#}"))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn forward(&self) -> Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        match self.name {
            Name::Undo => command.arg("undo").args(typed_arguments()?),
            Name::Checkpoints => command.args(["checkpoint", "list"]),
            Name::Status => command.arg("status"),
        };
        command.stderr(io::stdout()).status()?;
        Ok(())
    }
}

fn typed_arguments() -> Result<Vec<String>> {
    let text = alfred_base::stdin::text()?;
    // As a comment, `#draft#` would vanish, and the whole step would be undone.
    ensure!(
        !text.split_whitespace().any(|word| word.starts_with('#')),
        "nothing was undone; write a path that starts with # as ./#name"
    );
    shlex::split(&text)
        .context("nothing was undone, because a quote is not closed; /alfred:undo takes only an id, options and paths")
}
