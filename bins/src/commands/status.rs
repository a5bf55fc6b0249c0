//! The `status` command.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use alfred_router::Run;
use alfred_router::card::Card;
use alfred_router::settings::Authority;
use anyhow::Result;

use super::Invocation;
use crate::terminal::{self, BOLD, YELLOW, paint};

const TIMEOUT: Duration = Duration::from_secs(60);

/// Show the project card: language, git state, checkpoints, SPEC progress and problems
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks status --json")]
pub(super) struct Arguments {}

impl Arguments {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        // The card itself names what is wrong with the settings, as an event sees them.
        let run = Run::new(invocation.environment.clone(), invocation.project(), Authority::Event);
        let card = terminal::with_spinner("Counting changes", || Card::gather(&run, Instant::now() + TIMEOUT));
        let painted = |(number, line): (usize, &str)| match number {
            0 => paint(BOLD, line),
            _ if line.starts_with("  !") => paint(YELLOW, line),
            _ => line.to_owned(),
        };
        invocation.say(&card, card.for_user().lines().enumerate().map(painted).collect::<Vec<_>>().join("\n"))?;
        Ok(ExitCode::SUCCESS)
    }
}
