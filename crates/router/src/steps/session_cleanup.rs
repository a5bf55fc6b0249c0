//! The step that cleans up when a conversation ends.

use std::time::{Duration, Instant};

use alfred_core::context::Phases;
use alfred_protocol::Outcome;
use anyhow::Result;

use crate::StepInput;

/// The client gives all of SessionEnd 1.5 s. What is left over goes at the next conversation's end.
const TIMEOUT: Duration = Duration::from_millis(200);

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let deadline = input.deadline.min(Instant::now() + TIMEOUT);
    input.session().clean_up(deadline);
    Phases::of(&input.run.project).sweep(deadline);
    Ok(Outcome::default())
}
