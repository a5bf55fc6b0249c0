//! The `status` command.

use std::process::ExitCode;

use anyhow::Result;

use super::Invocation;

#[derive(clap::Args)]
pub(super) struct Arguments {}

impl Arguments {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        anyhow::bail!("not available yet")
    }
}
