//! The four memory steps.

use alfred_protocol::Outcome;
use anyhow::Result;

use crate::StepInput;

pub(super) fn prompt(_input: &StepInput<'_>) -> Result<Outcome> {
    Ok(Outcome::default())
}

pub(super) fn recall(_input: &StepInput<'_>) -> Result<Outcome> {
    Ok(Outcome::default())
}

pub(super) fn stream(_input: &StepInput<'_>) -> Result<Outcome> {
    Ok(Outcome::default())
}

pub(super) fn store(_input: &StepInput<'_>) -> Result<Outcome> {
    Ok(Outcome::default())
}

/// The `memory` background job.
pub(crate) fn background(_run: &crate::Run, _arguments: &[std::ffi::OsString]) -> Result<()> {
    Ok(())
}
