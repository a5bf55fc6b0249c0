//! The `spec` command.

use std::process::ExitCode;

use alfred_core::spec;
use anyhow::Result;

use super::Invocation;
use crate::terminal;

const EXAMPLE: &str = "Example:\n  alfred-hooks spec list --json";

/// Look at the project's SPECs
#[derive(clap::Subcommand)]
#[command(after_help = EXAMPLE)]
pub(super) enum Command {
    /// List each SPEC's id, status and title, and how many are completed
    #[command(after_help = EXAMPLE)]
    List,
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let list = spec::list(&invocation.project())?;
        for spec in &list.specs {
            if let Some(error) = &spec.error {
                terminal::warning(&format!("{}: {error}", spec.path));
            }
        }
        if invocation.json {
            terminal::json(&list)?;
        } else if list.specs.is_empty() {
            terminal::line(format_args!("No SPECs in {}/", spec::FOLDER))?;
        } else {
            let rows = list.specs.into_iter().map(|spec| {
                let unknown = if spec.error.is_some() { "unreadable" } else { "unknown" };
                vec![spec.id, spec.status.unwrap_or_else(|| unknown.to_owned()), spec.title.unwrap_or_default()]
            });
            terminal::table(&["ID", "STATUS", "TITLE"], rows)?;
            terminal::line(format_args!("\n{}", list.progress))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
