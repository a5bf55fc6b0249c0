//! What the engine gets from the router.

use std::fmt;
use std::time::{Duration, Instant};

use alfred_base::Environment;
use alfred_base::activity::Trace;
use alfred_chain::{ChainReport, Host, OwnProgram, StepKind, Tone, Webhook};
use alfred_core::Project;
use alfred_core::changed_files::ChangedFiles;
use alfred_protocol::{Event, Outcome};
use anyhow::Result;
use serde_json::{Map, Value};

use super::jobs;
use crate::catalog::step_kind;
use crate::run::Run;
use crate::safety::Changes;
use crate::steps::{self, StepInput};

/// Is given each line of progress.
pub type Watcher<'a> = &'a (dyn Fn(Tone, &str) + Sync);

pub(super) struct Router<'a> {
    run: &'a Run,
    watcher: Option<Watcher<'a>>,
    changes: Changes<'a>,
}

impl<'a> Router<'a> {
    pub(super) fn new(run: &'a Run, event: &'a Event<'a>, watcher: Option<Watcher<'a>>) -> Self {
        Self { run, watcher, changes: Changes::new(run, event) }
    }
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
        selected: Option<&ChangedFiles>,
        deadline: Instant,
    ) -> Result<Outcome> {
        let changed = &|| selected.unwrap_or_else(|| self.changes.files()).clone();
        let run = || steps::run(name, &StepInput { run: self.run, event, data, changed, deadline });
        if name != alfred_stock::FORMAT {
            return run();
        }
        let mut result = Ok(Outcome::default());
        self.changes.watch(&OwnProgram { step: name, command: None, takes_files: true }, &mut || result = run());
        result
    }

    fn changed_files(&self) -> &ChangedFiles {
        self.changes.files()
    }

    fn watch_program(&self, program: &OwnProgram<'_>, work: &mut dyn FnMut()) {
        self.changes.watch(program, work);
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
