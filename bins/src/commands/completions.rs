//! What is generated from the commands' definitions: completions and man pages.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::{Cli, Invocation};
use crate::terminal;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  alfred-hooks completions bash > ~/.local/share/bash-completion/completions/alfred-hooks"
)]
pub(super) struct Arguments {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

impl Arguments {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        // The generator panics on a closed pipe, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "alfred-hooks", &mut script);
        // For bash it spells a hyphenated program name in two ways, and then completes no subcommand.
        let script = String::from_utf8(script)?.replace("alfred__subcmd__hooks", "alfred__hooks");
        terminal::raw(script.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Write a man page for each command into a folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks manual ~/.local/share/man/man1")]
pub(super) struct Manual {
    /// Where the pages go
    folder: PathBuf,
}

impl Manual {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .with_context(|| format!("cannot write man pages to {}", self.folder.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}
