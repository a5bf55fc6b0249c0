//! The `mcp` command. The server is a binary of its own, so that hooks never load its runtime.

use std::process::{Command, ExitCode};

use alfred_base::{process, sys};
use anyhow::{Context, Result};

use super::Invocation;

/// Serve memories, checkpoints, SPECs and TAGs to the model over MCP, on stdin and stdout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add alfred -- alfred-hooks mcp")]
pub(super) struct Arguments {}

impl Arguments {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        let server = process::sibling("alfred-hooks-mcp")?;
        Err(sys::exec(&mut Command::new(&server))).with_context(|| {
            format!("cannot start {}; install alfred-hooks again, with all of its binaries", server.display())
        })
    }
}
