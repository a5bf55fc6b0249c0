//! The `undo` command.

use std::process::ExitCode;

use anyhow::Result;

use super::Invocation;

#[derive(clap::Args)]
pub(super) struct Undo {}

impl Undo {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        anyhow::bail!("not available yet")
    }
}

#[derive(clap::Args)]
pub(super) struct Redo {}

impl Redo {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        anyhow::bail!("not available yet")
    }
}
