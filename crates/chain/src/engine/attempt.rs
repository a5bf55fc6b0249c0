//! Runs a step once, and reads how it ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Instant;

use alfred_base::activity::StepStatus;
use alfred_base::sys::child::Finished;
use alfred_base::{secrets, text};
use alfred_protocol::{Decision, Outcome, Rejection, TimedOut};
use anyhow::anyhow;
use serde_json::{Map, Value};

use super::StepKind;
use super::process::Own;
use super::sequence::Walk;
use crate::report::Tone;
use crate::script::{answer, variables};

/// How much of a reason, or of a failed script's output, goes to the model.
const REASON_LIMIT: usize = 4000;

pub(super) type Attempt = Result<Outcome, Failure>;

pub(super) enum Program<'a> {
    BuiltIn(StepKind),
    Own(Own<'a>),
}

#[derive(Debug)]
pub(super) struct Failure {
    pub(super) status: StepStatus,
    /// See [`Rejection`].
    pub(super) is_rejection: bool,
    /// A few words with no colon in them, by which `stats` groups failures.
    pub(super) cause: String,
    pub(super) output: String,
    pub(super) data: Box<Map<String, Value>>,
}

impl Failure {
    pub(super) fn new(status: StepStatus, cause: impl Into<String>, output: String) -> Self {
        Self { status, is_rejection: false, cause: cause.into(), output, data: Box::default() }
    }

    /// On one line, cleared of secrets.
    pub(super) fn summary(&self) -> String {
        match text::excerpt(&self.output, 300) {
            output if output.is_empty() => self.cause.clone(),
            output => format!("{}: {output}", self.cause),
        }
    }
}

pub(super) fn attempt_built_in(work: impl FnOnce() -> anyhow::Result<Outcome>) -> Attempt {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("the step panicked")));
    result.map_err(|error| match error.downcast::<Rejection>() {
        Ok(Rejection { reason, data }) => {
            let failure = Failure::new(StepStatus::Failed, "a failed check", clip(&reason));
            Failure { is_rejection: true, data: data.into(), ..failure }
        }
        Err(error) if error.is::<TimedOut>() => Failure::new(StepStatus::TimedOut, "timed out", format!("{error:#}")),
        Err(error) => Failure::new(StepStatus::Failed, "an error", format!("{error:#}")),
    })
}

impl Walk<'_, '_> {
    pub(super) fn attempt(&mut self, step: &str, program: &Program<'_>, number: u32, deadline: Instant) -> Attempt {
        let host = self.engine.host;
        match program {
            Program::BuiltIn(_) => attempt_built_in(|| {
                let (data, selected) = (&self.history.data, self.selected.as_ref());
                self.payload.with_event(|event| host.run_built_in(step, event, data, selected, deadline))
            }),
            Program::Own(own) => self.run_own(step, own, number, deadline),
        }
    }

    pub(super) fn read_result(&mut self, finished: &Finished, script: Option<&Path>) -> Attempt {
        let (stdout, stderr) = (finished.stdout.text(), finished.stderr.text());
        let failure =
            |status, cause: &str| Err(Failure::new(status, cause, clip(&[stdout.trim(), stderr.trim()].join("\n"))));
        let Some(code) = finished.code else {
            return failure(StepStatus::TimedOut, "timed out");
        };
        let mut outcome = answer::read(self.payload.original().name, &stdout, self.payload.text());
        match code {
            2 if script.is_some_and(|script| is_syntax_error(&stderr, script)) => {
                return failure(StepStatus::Failed, "a syntax error");
            }
            2 => {
                let stated = outcome.decision.take().map(|decision| decision.reason().to_owned());
                let reasons: Vec<&str> = stated.iter().map(String::as_str).chain([stderr.trim()]).collect();
                let reason = reasons.join("\n");
                outcome = Outcome {
                    messages: outcome.messages,
                    ..Outcome::deny(if reason.is_empty() { &stdout } else { &reason })
                };
            }
            // As in the client, a denial holds whatever the exit code.
            _ if outcome.is_denied() => {}
            // What was cut off may have been a denial.
            0 if finished.stdout.overflowed() && stdout.trim_start().starts_with('{') => {
                let advice = "it printed more JSON than 1 MB and twice its input".to_owned();
                return Err(Failure::new(StepStatus::Failed, "too much output", advice));
            }
            0 => {}
            _ => return failure(StepStatus::Failed, &format!("exit code {code}")),
        }
        if let Some(Decision::Ask(reason) | Decision::Deny(reason)) = &mut outcome.decision {
            *reason = clip(reason);
        }
        outcome.messages.iter_mut().for_each(|message| *message = clip(message));
        let plain_text = Some(stdout.trim()).filter(|text| !text.is_empty() && !text.starts_with('{'));
        if let Some(text) = plain_text.filter(|_| self.passes_output()) {
            self.previous_output = variables::fitted(&clip(text));
        }
        for text in plain_text.into_iter().chain([stderr.trim()]).filter(|text| code == 0 && !text.is_empty()) {
            self.engine.host.tell(Tone::Output, format_args!("{}", clip(text)));
        }
        Ok(outcome)
    }
}

/// Bash exits 2 when it cannot parse a script, which is no decision to block.
fn is_syntax_error(stderr: &str, script: &Path) -> bool {
    let place = format!("{}: line ", script.display());
    let mut last_lines = stderr.lines().rev().take(2);
    last_lines
        .any(|line| line.starts_with(&place) && (line.contains("syntax error") || line.contains("unexpected EOF")))
}

/// A text that is too long is cleared first, since the cut may take what gives a secret away.
fn clip(text: &str) -> String {
    match text.trim() {
        short if short.len() <= REASON_LIMIT => short.to_owned(),
        long => text::clip(&secrets::redact(long), REASON_LIMIT).into_owned(),
    }
}
