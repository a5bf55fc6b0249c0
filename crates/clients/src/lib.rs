//! All that is particular to one coding agent, behind [`Client`].

mod claude;
mod client;
pub mod edit;
pub mod registrar;

use alfred_base::Environment;
use alfred_protocol::Parser;
pub use client::{Abilities, Addressee, Client};
pub use registrar::{Need, Registrar, Scope};

/// The clients that setup registers with, and that `doctor` checks.
pub const ALL: &[&dyn Client] = &[&claude::ClaudeCode];

/// Scripts get Claude Code's JSON, whichever client runs them.
pub const PARSE_SCRIPT_INPUT: Parser = claude::parse;

/// The tools' names in that JSON.
pub fn script_tool_names() -> Vec<&'static str> {
    claude::tool_names().collect()
}

/// The client that this process works for.
pub fn current() -> &'static dyn Client {
    &claude::ClaudeCode
}

/// This process's environment, with what the client says of itself.
pub fn environment() -> anyhow::Result<Environment> {
    let mut environment = Environment::capture()?;
    environment.agent = current().agent(&environment);
    Ok(environment)
}
