//! The notification step.

use alfred_protocol::Outcome;
use anyhow::Result;

use crate::StepInput;

pub(super) fn run(_input: &StepInput<'_>) -> Result<Outcome> {
    Ok(Outcome::default())
}
