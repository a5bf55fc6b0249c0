//! The `context` command.

use std::io::{IsTerminal, Read};
use std::process::ExitCode;
use std::time::Duration;

use alfred_base::{json_file, text};
use alfred_core::context::{Document, Phases, Selection};
use alfred_router::settings::Authority;
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::Invocation;
use crate::terminal::{self, DIM, paint};

/// See which documents a prompt brings, and hand values from one workflow phase to the next
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  alfred-hooks context docs '/alfred:2-run SPEC-AUTH-001'")]
pub(super) enum Command {
    /// Show the documents that a prompt would add, and why
    #[command(after_help = "Example:\n  alfred-hooks context docs '/alfred:2-run SPEC-AUTH-001'")]
    Docs {
        /// The prompt's text
        #[arg(required = true)]
        prompt: Vec<String>,
    },
    /// Save a JSON value under a phase's name, replacing the last
    #[command(after_help = "Example:\n  alfred-hooks context save plan '{\"spec\": \"AUTH-001\"}'")]
    Save {
        /// Any name, such as plan
        phase: String,
        /// The value [default: standard input]
        #[arg(value_name = "JSON", allow_negative_numbers = true)]
        value: Option<String>,
        /// How long it lasts
        #[arg(long, value_name = "SECONDS", default_value_t = Phases::DEFAULT_SECONDS)]
        ttl: u64,
    },
    /// Print a phase's value, or nothing if it has none or that has expired
    #[command(after_help = "Example:\n  alfred-hooks context load plan")]
    Load {
        /// The name that it was saved under
        phase: String,
    },
    /// Clear one phase's value, or all
    #[command(after_help = "Example:\n  alfred-hooks context clear")]
    Clear {
        /// The name that it was saved under [default: every phase]
        phase: Option<String>,
    },
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let phases = || Phases::of(&invocation.project());
        match self {
            Self::Docs { prompt } => documents(invocation, &prompt.join(" "))?,
            Self::Save { phase, value, ttl } => {
                if phases().save(&phase, &read_value(value)?, Duration::from_secs(ttl))? {
                    terminal::warning("secrets in the value were replaced with [REDACTED]");
                }
                invocation.say(&json!({"phase": phase, "ttl_seconds": ttl}), format!("Saved {phase} for {ttl} s."))?;
            }
            Self::Load { phase } => match phases().load(&phase)? {
                None if !invocation.json => {
                    terminal::notice(format_args!("Nothing is saved for {phase}, or it has expired."))
                }
                value => terminal::json(&value)?,
            },
            Self::Clear { phase } => {
                let cleared = phases().clear(phase.as_deref())?;
                invocation.say(&json!({"cleared": cleared}), format!("Cleared {}.", text::count(cleared, "phase")))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn documents(invocation: &Invocation, prompt: &str) -> Result<()> {
    let run = invocation.open(Authority::Event);
    let Selection { mut documents, errors } = terminal::with_spinner("Looking", || {
        Selection::for_prompt(&run.environment, &run.project, &run.settings().context, prompt)
    });
    errors.iter().for_each(|error| terminal::warning(&format!("ignoring {error}")));
    let matched = documents.len();
    Document::fit(&mut documents, run.context_left());
    if documents.len() < matched {
        terminal::warning(&format!("{} more would not fit in context.max_tokens", matched - documents.len()));
    }
    if invocation.json {
        return Ok(terminal::json(&documents)?);
    }
    if matched == 0 {
        terminal::line("No document fits this prompt.")?;
    }
    for document in documents {
        terminal::line(format_args!(
            "{}\n   {}",
            document.line(),
            paint(DIM, format_args!("because {}", document.reason))
        ))?;
    }
    Ok(())
}

fn read_value(argument: Option<String>) -> Result<Value> {
    let text = match argument {
        Some(text) if text != "-" => text,
        argument => {
            ensure!(
                argument.is_some() || !std::io::stdin().is_terminal(),
                "give the JSON value as an argument or on standard input"
            );
            let mut bytes = Vec::new();
            let read = std::io::stdin().take(Phases::LARGEST_VALUE as u64 + 4).read_to_end(&mut bytes);
            let text = read
                .and_then(|_| std::io::read_to_string(text::without_mark(&bytes)))
                .context("cannot read standard input")?;
            Phases::ensure_fits(&text)?;
            text
        }
    };
    let value = serde_json::from_str(&text).context("the value is not JSON (a string needs its double quotes)")?;
    if let Some(number) = json_file::oversized_integer(&text) {
        bail!("{} is too large to keep exactly; put it in double quotes", text::one_line(&number, 40));
    }
    Ok(value)
}
