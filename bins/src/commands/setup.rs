//! The `setup` command.

use std::process::ExitCode;

use anyhow::Result;

use super::Invocation;

#[derive(clap::Args)]
pub(super) struct Init {}

impl Init {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        anyhow::bail!("not available yet")
    }
}

#[derive(clap::Args)]
pub(super) struct Sync {}

impl Sync {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        anyhow::bail!("not available yet")
    }
}

#[derive(clap::Args)]
pub(super) struct Uninstall {}

impl Uninstall {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        anyhow::bail!("not available yet")
    }
}

#[derive(clap::Args)]
pub(super) struct Trust {}

impl Trust {
    pub(super) fn run(self, _invocation: &Invocation) -> Result<ExitCode> {
        anyhow::bail!("not available yet")
    }
}
