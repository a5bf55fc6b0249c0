//! Runs the chains that are bound to an event.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use alfred_core::activity::{StepRecord, StepStatus};
use alfred_protocol::{Decision, Event, Outcome};
use anyhow::{Result, anyhow};

use crate::{Run, StepInput, steps};

/// The merged outcome of every chain bound to `event`.
pub(crate) fn run_event(run: &Run, event: &Event<'_>) -> Outcome {
    let mut merged = Outcome::default();
    let chains = run.settings().chains.iter();
    for (name, chain) in
        chains.filter(|(_, chain)| chain.on.iter().any(|on| on.event == event.name.as_str()))
    {
        for builtin in chain.sequence.iter().filter_map(|step| steps::find(step)) {
            if merged.is_denied() {
                break;
            }
            let started = Instant::now();
            let input = StepInput {
                run,
                event,
                data: &merged.data,
                deadline: run.deadline(),
            };
            let result = catch_unwind(AssertUnwindSafe(|| (builtin.run)(&input)))
                .unwrap_or_else(|_| Err(anyhow!("the step panicked")));
            let (status, detail, outcome) = match result {
                Ok(outcome) => match &outcome.decision {
                    None => (StepStatus::Passed, String::new(), outcome),
                    Some(Decision::Ask(reason)) => (StepStatus::Asked, reason.clone(), outcome),
                    Some(Decision::Deny(reason)) => (StepStatus::Blocked, reason.clone(), outcome),
                },
                Err(error) => {
                    let message = format!("alfred-hooks: {} failed: {error:#}", builtin.name);
                    (
                        StepStatus::Failed,
                        format!("{error:#}"),
                        Outcome::message(message),
                    )
                }
            };
            let (chain, step) = (name.clone(), builtin.name.to_owned());
            run.trace().step(StepRecord {
                chain,
                step,
                status,
                duration: started.elapsed(),
                detail,
            });
            run.keep_for_timeout(&outcome);
            merged.merge(outcome);
        }
    }
    merged
}

/// The `chains` background job.
pub(crate) fn background(_run: &Run, _arguments: &[OsString]) -> Result<()> {
    Ok(())
}
