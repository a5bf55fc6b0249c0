//! The steps of a conversation's start and end.

use std::time::{Duration, Instant};

use alfred_core::context::Phases;
use alfred_protocol::Outcome;
use anyhow::Result;

use super::StepInput;
use crate::card::Card;
use crate::run::Job;

/// A huge repository or a cold disk holds up the conversation's start no longer than this.
const CARD_TIMEOUT: Duration = Duration::from_millis(500);

/// A client may give all of SessionEnd 1.5 s. What is left over goes at the next conversation's end.
const CLEAN_UP_TIMEOUT: Duration = Duration::from_millis(200);

pub(super) fn show_card(input: &StepInput<'_>) -> Result<Outcome> {
    let card = Card::gather(input.run, input.deadline.min(Instant::now() + CARD_TIMEOUT));
    // After a compaction the model has lost its lines, and the user still has the card.
    let messages = Vec::from_iter((!input.event.is_compaction).then(|| card.for_user()));
    Ok(Outcome { messages, ..Outcome::context(card.for_model()) })
}

/// Starts the first snapshot and pruning, which the conversation does not wait for.
pub(super) fn prepare_checkpoints(input: &StepInput<'_>) -> Result<Outcome> {
    let checkpoints = input.run.checkpoints();
    if !input.run.settings().checkpoints.enabled {
        return Ok(Outcome::default());
    }
    if checkpoints.is_maintenance_due() {
        input.run.start(Job::Checkpoints, &[])?;
    }
    Ok(checkpoints
        .refusal()
        .filter(|_| !input.event.is_compaction)
        .map_or_else(Outcome::default, |refusal| Outcome::message(format!("alfred-hooks: {refusal}."))))
}

pub(super) fn clean_up(input: &StepInput<'_>) -> Result<Outcome> {
    let deadline = input.deadline.min(Instant::now() + CLEAN_UP_TIMEOUT);
    input.run.session(input.event).clean_up(deadline);
    Phases::of(&input.run.project).sweep(deadline);
    Ok(Outcome::default())
}
