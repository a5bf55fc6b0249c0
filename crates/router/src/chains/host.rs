//! What the engine gets from the router.

use std::fmt;
use std::time::{Duration, Instant};

use alfred_base::Environment;
use alfred_base::activity::Trace;
use alfred_chain::{ChainReport, Host, StepKind, Tone, Webhook};
use alfred_core::Project;
use alfred_protocol::{Event, Outcome};
use anyhow::Result;
use serde_json::{Map, Value};

use super::jobs;
use crate::catalog::step_kind;
use crate::run::Run;
use crate::steps::{self, StepInput};

/// Is given each line of progress.
pub type Watcher<'a> = &'a (dyn Fn(Tone, &str) + Sync);

pub(super) struct Router<'a> {
    pub(super) run: &'a Run,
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
        steps::run(name, &StepInput { run: self.run, event, data, deadline })
    }

    fn shared_lists(&self) -> &[&str] {
        &[steps::memory::CAPTURED, steps::memory::INJECTED]
    }

    fn shared_deadline(&self) -> Instant {
        self.run.deadline()
    }

    fn outside_deadline(&self, limit: Duration, work: &mut dyn FnMut()) {
        let _paused = self.run.progress.pause(limit);
        work();
    }

    fn step_ended(&self, outcome: &Outcome) {
        self.run.progress.keep(outcome);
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
