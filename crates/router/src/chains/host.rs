//! What the engine gets from the router.

use std::fmt;
use std::time::{Duration, Instant};

use alfred_base::Environment;
use alfred_base::activity::Trace;
use alfred_chain::{ChainReport, Host, StepKind, Tone, Webhook};
use alfred_core::Project;
use alfred_protocol::{Event, Outcome};
use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::{PROTECTED_STEPS, Watcher, jobs, step_kind};
use crate::{Run, StepInput, steps};

pub(super) struct Router<'a> {
    pub(super) run: &'a Run,
    /// On an event the protected steps have their own turn, so elsewhere they pass without running.
    pub(super) runs_protected_steps: bool,
    pub(super) watcher: Option<Watcher<'a>>,
}

impl Host for Router<'_> {
    fn environment(&self) -> &Environment {
        &self.run.environment
    }

    fn project(&self) -> &Project {
        &self.run.project
    }

    fn trace(&self) -> &Trace {
        self.run.trace()
    }

    fn trusts_project(&self) -> bool {
        self.run.configuration.trusts(&self.run.project)
    }

    fn built_in(&self, name: &str) -> Option<StepKind> {
        step_kind(name)
    }

    fn run_built_in(
        &self,
        name: &str,
        event: &Event<'_>,
        data: &Map<String, Value>,
        deadline: Instant,
    ) -> Result<Outcome> {
        if !self.runs_protected_steps && PROTECTED_STEPS.contains(&name) {
            return Ok(Outcome::default());
        }
        let step = steps::find(name).context("there is no such built-in step")?;
        (step.run)(&StepInput { run: self.run, event, data, deadline })
    }

    fn shared_deadline(&self) -> Instant {
        self.run.deadline()
    }

    fn outside_deadline(&self, limit: Duration, work: &mut dyn FnMut()) {
        let _paused = self.run.pause_deadline(limit);
        work();
    }

    fn step_ended(&self, outcome: &Outcome) {
        // A rewritten input is left out: an answer that is cut short must not carry one that the
        // guard has not seen.
        self.run.keep_for_timeout(&Outcome {
            context: outcome.context.clone(),
            messages: outcome.messages.clone(),
            decision: outcome.decision.clone(),
            ..Outcome::default()
        });
    }

    fn tell(&self, tone: Tone, text: fmt::Arguments<'_>) {
        if let Some(watcher) = self.watcher {
            watcher(tone, &text.to_string());
        }
    }

    fn post(&self, webhook: &Webhook, report: &ChainReport, event: &Event<'_>) -> Result<()> {
        jobs::start_webhook(self.run, webhook, report, event)
    }
}
