//! The `chain` command.

mod execute;
mod helper;
mod report;

use std::process::ExitCode;

use alfred_chain::Tone;
use anyhow::Result;

use super::Invocation;
use crate::terminal::{self, CYAN, GREEN, RED, YELLOW};

/// Run, check and inspect chains of hooks
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  alfred-hooks chain validate")]
pub(super) enum Command {
    /// Run a chain on the input from stdin
    ///
    /// Exits 0 if the chain completed or is disabled, 1 if it failed, and 2 if a step blocked.
    #[command(
        after_help = "Example:\n  echo '{\"tool_input\": {\"file_path\": \".env\"}}' | alfred-hooks chain execute security_validation"
    )]
    Execute {
        /// A configured chain, or a template
        chain: String,
    },
    /// List the configured chains
    #[command(after_help = "Example:\n  alfred-hooks chain list --all")]
    List {
        /// Add the templates and the default chains
        #[arg(long)]
        all: bool,
    },
    /// Check the configuration, and the scripts that it names
    #[command(after_help = "Example:\n  alfred-hooks chain validate")]
    Validate,
    /// Draw a chain's flow, with the results and times of its last run
    #[command(after_help = "Example:\n  alfred-hooks chain show test_workflow --mermaid")]
    Show {
        /// The chain to draw [default: every configured one]
        chain: Option<String>,
        /// Print a Mermaid flowchart
        #[arg(long)]
        mermaid: bool,
    },
    /// Show each chain's last run, and each step's circuit breaker
    #[command(after_help = "Example:\n  alfred-hooks chain status")]
    Status {
        /// The chain to report on [default: every configured one]
        chain: Option<String>,
    },
    /// Run a failed chain again, with the input that it had
    #[command(after_help = "Example:\n  alfred-hooks chain replay test_workflow --from-failed")]
    Replay {
        /// The chain whose last failed run to repeat [default: the one that failed last]
        chain: Option<String>,
        /// Start at the step that failed, with what the steps before it had passed on
        #[arg(long)]
        from_failed: bool,
    },
    /// Close circuit breakers
    #[command(after_help = "Example:\n  alfred-hooks chain reset lint")]
    Reset {
        /// The step whose breaker to close [default: all]
        step: Option<String>,
    },
    /// The work behind the shell library's functions
    #[command(hide = true, subcommand)]
    Helper(helper::Helper),
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        match self {
            Self::Execute { chain } => execute::execute(invocation, &chain),
            Self::Replay { chain, from_failed } => execute::replay(invocation, chain.as_deref(), from_failed),
            Self::List { all } => report::list(invocation, all),
            Self::Validate => report::validate(invocation),
            Self::Show { chain, mermaid } => report::show(invocation, chain.as_deref(), mermaid),
            Self::Status { chain } => report::status(invocation, chain.as_deref()),
            Self::Reset { step } => report::reset(invocation, step.as_deref()),
            Self::Helper(helper) => helper.run(invocation),
        }
    }
}

fn paint(tone: Tone, text: &str) -> String {
    let style = match tone {
        Tone::Output => return text.to_owned(),
        Tone::Progress => CYAN,
        Tone::Success => GREEN,
        Tone::Warning => YELLOW,
        Tone::Failure => RED,
    };
    terminal::paint(style, text)
}

/// A line on stderr, after the symbol that the shell executor gives it.
fn tell(tone: Tone, text: &str) {
    let symbol = match tone {
        Tone::Output => return terminal::notice(text),
        Tone::Progress => "⛓ ",
        Tone::Success => "✓",
        Tone::Warning => "⚠",
        Tone::Failure => "✗",
    };
    terminal::notice(format!("{} {text}", paint(tone, symbol)));
}
