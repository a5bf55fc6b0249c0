//! One step of a chain: what runs for its name, its breaker, its retries and its record.

use std::time::{Duration, Instant};

use alfred_base::activity::{self, StepStatus, Trace, names};
use alfred_base::text;
use alfred_protocol::{Decision, Outcome};

use super::attempt::{Attempt, Failure, Program, attempt_built_in};
use super::process::Own;
use super::sequence::Walk;
use super::{Engine, StepKind};
use crate::catalog::{Policy, STOPPING_TIME};
use crate::config::LogLevel;
use crate::report::{StepReport, milliseconds};
use crate::script;
use crate::script::Scripts;
use crate::script::command_line::CommandLine;
use crate::store::{Admission, BreakerState, Breakers};

pub(super) struct Step<'a> {
    pub(super) name: &'a str,
    pub(super) position: &'a str,
    pub(super) policy: &'a Policy,
    pub(super) timeout: Duration,
}

/// Does `work` of the product's own, and records it as a step. If it fails or panics, the outcome says so.
pub fn run_own_step(
    trace: &Trace,
    chain: &str,
    step: &str,
    work: impl FnOnce() -> anyhow::Result<Outcome>,
) -> (Outcome, StepReport) {
    let started = Instant::now();
    let result = attempt_built_in(work);
    let report = report(trace, chain, step, &result, started);
    let said = |failure: Failure| Outcome::message(format!("alfred-hooks: {step} failed: {}", failure.output));
    (result.unwrap_or_else(said), report)
}

fn report(trace: &Trace, chain: &str, step: &str, result: &Attempt, started: Instant) -> StepReport {
    let (status, detail) = match result {
        Ok(Outcome { decision: None, .. }) => (StepStatus::Passed, String::new()),
        Ok(Outcome { decision: Some(Decision::Ask(reason)), .. }) => (StepStatus::Asked, text::excerpt(reason, 300)),
        Ok(Outcome { decision: Some(Decision::Deny(reason)), .. }) => (StepStatus::Blocked, text::excerpt(reason, 300)),
        Err(failure) => (failure.status, failure.summary()),
    };
    let duration = started.elapsed();
    trace.step(activity::Step { chain, name: step, status, duration, detail: &detail });
    let (chain, step, duration_ms) = (chain.to_owned(), step.to_owned(), milliseconds(duration));
    StepReport { chain, step, position: String::new(), status, attempts: 1, duration_ms, detail }
}

impl Engine<'_> {
    fn program<'a>(&self, step: &Step<'a>) -> Result<Program<'a>, Failure> {
        let built_in = self.host.built_in(step.name);
        if built_in == Some(StepKind::Reserved) {
            return Ok(Program::BuiltIn(StepKind::Reserved));
        }
        if let Some((command, arguments)) = &step.policy.command {
            let command = CommandLine::new(command, arguments.as_deref()).map(|line| Program::Own(Own::Command(line)));
            return command.map_err(|error| Failure::new(StepStatus::Failed, "a bad command", error.to_string()));
        }
        let Some(path) = self.scripts().iter().find_map(|scripts| scripts.find(step.name)) else {
            return built_in.map(Program::BuiltIn).ok_or_else(|| {
                self.log(LogLevel::Warn, format_args!("Hook script not found: {}", step.name));
                let advice = if self.host.trusts_project() {
                    Scripts::describe_missing(step.name) + "; see `alfred-hooks chain validate`"
                } else {
                    "this project's scripts run only after `alfred-hooks trust`".to_owned()
                };
                Failure::new(StepStatus::Failed, "script not found", advice)
            });
        };
        match script::line_ending_fault(&path, self.host.project().relative(&path)) {
            Some(fault) => Err(Failure::new(StepStatus::Failed, "CRLF", fault)),
            None => Ok(Program::Own(Own::Script(path))),
        }
    }

    fn note_breaker(&self, step: &str, state: BreakerState) {
        self.host.trace().note(names::BREAKER, &format!("{step} {}", state.as_str()));
        self.log(LogLevel::Warn, format_args!("Circuit breaker {}: {step}", state.as_str()));
    }
}

impl Walk<'_, '_> {
    pub(super) fn run_step(&mut self, step: &Step<'_>) -> Attempt {
        let (engine, started) = (self.engine, Instant::now());
        let mut attempts = 0;
        let result = engine.program(step).and_then(|program| self.run_behind_breaker(step, &program, &mut attempts));
        if attempts > 1 {
            engine.host.trace().count(names::RETRIES, f64::from(attempts - 1));
        }
        let report = report(engine.host.trace(), self.name, step.name, &result, started);
        self.history.steps.push(StepReport { position: step.position.to_owned(), attempts, ..report });
        result
    }

    fn run_behind_breaker(&mut self, step: &Step<'_>, program: &Program<'_>, attempts: &mut u32) -> Attempt {
        let engine = self.engine;
        let breakers = Breakers::new(&engine.host.project().state, engine.catalog.settings);
        let admission =
            if engine.overrides_breakers { Ok(Admission::Closed) } else { breakers.admit(step.name, step.timeout) };
        let most_attempts = match engine.or_report(admission) {
            // Breakers that cannot be read cannot be written either.
            None => return self.run_attempts(step, program, step.policy.attempts, attempts),
            Some(Admission::Closed) => step.policy.attempts,
            Some(Admission::Trial) => {
                engine.note_breaker(step.name, BreakerState::HalfOpen);
                1
            }
            Some(Admission::Refused(breaker)) => {
                engine.log(LogLevel::Warn, format_args!("Hook {} skipped: its circuit breaker is open", step.name));
                let advice = format!(
                    "it failed {} in a row, and is tried again in {} s or after `alfred-hooks chain reset`. Last: {}",
                    text::count(breaker.failures as usize, "time"),
                    breaker.retry_in_seconds.unwrap_or(0),
                    breaker.cause,
                );
                return Err(Failure::new(StepStatus::Skipped, "breaker open", advice));
            }
        };
        let result = self.run_attempts(step, program, most_attempts, attempts);
        let fault = result.as_ref().err().filter(|failure| !failure.is_rejection).map(Failure::summary);
        if let Some(state) = engine.or_report(breakers.record(step.name, fault.as_deref())).flatten() {
            engine.note_breaker(step.name, state);
        }
        result
    }

    fn run_attempts(&mut self, step: &Step<'_>, program: &Program<'_>, most: u32, attempts: &mut u32) -> Attempt {
        let (engine, host, name) = (self.engine, self.engine.host, step.name);
        loop {
            *attempts += 1;
            engine.log(LogLevel::Info, format_args!("Executing hook: {name} (attempt {attempts}/{most})"));
            let mut result = Ok(Outcome::default());
            match program {
                Program::BuiltIn(StepKind::Reserved | StepKind::Core) => {
                    result = self.attempt(name, program, *attempts, host.shared_deadline());
                }
                _ => host.outside_deadline(step.timeout + STOPPING_TIME, &mut || {
                    result = self.attempt(name, program, *attempts, Instant::now() + step.timeout);
                }),
            }
            match &mut result {
                Ok(Outcome { decision: Some(Decision::Deny(reason)), .. }) => {
                    engine.log(LogLevel::Warn, format_args!("Hook {name} blocked: {reason}"));
                }
                Ok(_) => engine.log(LogLevel::Info, format_args!("Hook {name} completed successfully")),
                Err(failure) if failure.status == StepStatus::TimedOut => {
                    let seconds = step.timeout.as_secs();
                    failure.cause = format!("timed out after {seconds}s, exit code 124");
                    engine.log(LogLevel::Warn, format_args!("Hook {name} timed out ({seconds}s)"));
                }
                Err(failure) => {
                    engine.log(LogLevel::Warn, format_args!("Hook {name} failed with {}", failure.summary()))
                }
            }
            if result.is_ok() || *attempts >= most {
                return result;
            }
            engine.log(LogLevel::Warn, format_args!("Retrying hook {name}..."));
        }
    }
}
