//! The `library` command.

use std::process::ExitCode;

use alfred_core::library;
use anyhow::Result;

use super::Invocation;
use crate::terminal;

const EXAMPLE: &str = "Example:\n  alfred-hooks library get serde";

/// Look up and remember the versions of the project's libraries
#[derive(clap::Subcommand)]
#[command(after_help = EXAMPLE)]
pub(super) enum Command {
    /// Print a library's version, from `set` or a lock file; nothing if it is unknown
    #[command(after_help = EXAMPLE)]
    Get {
        /// The package's or module's name
        name: String,
    },
    /// Remember a library's version for 24 hours, or until a lock file that has it changes
    #[command(after_help = "Example:\n  alfred-hooks library set fastapi 0.118.3")]
    Set {
        /// The package's or module's name
        name: String,
        /// Its version
        #[arg(id = "library_version", value_name = "VERSION")]
        version: String,
    },
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let project = invocation.project();
        match self {
            Self::Get { name } => match library::get(&project, &invocation.environment.cwd, &name)? {
                found if invocation.json => terminal::json(&found)?,
                Some(found) => terminal::line(found.version)?,
                None => terminal::notice(format_args!("No version of {name} is set or in a lock file.")),
            },
            Self::Set { name, version } => {
                let saved = library::set(&project, &name, &version)?;
                invocation.say(&saved, format!("Saved {} {} for 24 hours.", saved.name, saved.version))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
