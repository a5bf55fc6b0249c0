//! The checkpoint steps.

use alfred_protocol::Outcome;
use anyhow::Result;

use crate::StepInput;

pub(super) fn take(input: &StepInput<'_>) -> Result<Outcome> {
    input.run.progress.settle_call();
    Ok(Outcome::default())
}

pub(super) fn close(_input: &StepInput<'_>) -> Result<Outcome> {
    Ok(Outcome::default())
}

pub(super) fn prepare(_input: &StepInput<'_>) -> Result<Outcome> {
    Ok(Outcome::default())
}

pub(super) fn undo_notice(_input: &StepInput<'_>) -> Result<Outcome> {
    Ok(Outcome::default())
}

pub(crate) fn background(_run: &crate::Run) -> Result<()> {
    Ok(())
}
