//! The step that shows the project card.

use std::time::{Duration, Instant};

use alfred_protocol::Outcome;
use anyhow::Result;

use crate::StepInput;
use crate::card::Card;

/// A huge repository or a cold disk holds up the conversation's start no longer than this.
const TIMEOUT: Duration = Duration::from_millis(500);

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let card = Card::gather(input.run, input.deadline.min(Instant::now() + TIMEOUT));
    Ok(Outcome { context: vec![card.for_model()], ..Outcome::message(card.for_user()) })
}
