//! `config`: the merged settings, and their schema.

use std::process::ExitCode;

use alfred_router::settings::{Authority, Settings};
use anyhow::{Context, Result};
use serde_json::Value;

use super::Invocation;
use crate::terminal;

/// Show the merged settings, or their JSON schema
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  alfred-hooks config show")]
pub(super) enum Command {
    /// Print the settings that events run with, as JSON
    ///
    /// The files that went into them, and anything that was left out, are named on stderr.
    #[command(after_help = "Example:\n  alfred-hooks config show memory.ttl_days")]
    Show {
        /// Print only this part, with dots between keys
        key: Option<String>,
    },
    /// Print the JSON schema of the settings files, for completion in editors
    #[command(after_help = "Example:\n  alfred-hooks config schema > .claude/alfred.schema.json")]
    Schema,
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        match self {
            Self::Show { key } => show(invocation, key.as_deref().unwrap_or_default())?,
            Self::Schema => terminal::json(&schemars::schema_for!(Settings))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show(invocation: &Invocation, key: &str) -> Result<()> {
    let configuration = invocation.open(Authority::Event).configuration;
    configuration.warnings.iter().for_each(|warning| terminal::warning(warning));
    if !configuration.untrusted.is_empty() {
        terminal::warning(&format!(
            "left out until you run `alfred-hooks trust`: {}",
            configuration.untrusted.join(", ")
        ));
    }
    if !invocation.json {
        for file in &configuration.files {
            terminal::notice(format_args!("Read {}", file.path.display()));
        }
    }
    // Through text, so that a 32-bit 0.4 is not widened to 0.4000000059604645.
    let settings: Value = serde_json::from_str(&serde_json::to_string(&configuration.settings)?)?;
    let mut keys = key.split('.').filter(|name| !name.is_empty());
    let part = keys.try_fold(&settings, |value, name| value.get(name));
    Ok(terminal::json(
        part.with_context(|| format!("there is no setting `{key}`; `alfred-hooks config show` prints them all"))?,
    )?)
}
