//! Runs chains: `schedule` orders them, `chain` starts and records one, `sequence` walks its entries,
//! `step` gives a step its timeout, retries and breaker, and `attempt` runs it once.

mod attempt;
mod chain;
mod logging;
mod schedule;
mod sequence;
mod step;

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant};

use alfred_base::Environment;
use alfred_base::activity::Trace;
use alfred_core::Project;
use alfred_protocol::{Event, Outcome};
use anyhow::Result;
use logging::Logger;
use once_cell::sync::OnceCell;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use step::run_own_step;

use crate::{Breakers, Catalog, ChainReport, ChainStatus, Payload, Runs, Scripts, StepReport, Webhook};

/// What the engine needs from the program around it.
pub trait Host: Sync {
    fn environment(&self) -> &Environment;
    fn project(&self) -> &Project;
    fn trace(&self) -> &Trace;

    /// Whether the project's own scripts may run.
    fn trusts_project(&self) -> bool;

    /// The built-in step of this name, if there is one.
    fn built_in(&self, name: &str) -> Option<StepKind>;

    /// Runs a built-in step. `Rejection` and `TimedOut` are errors with a meaning of their own.
    fn run_built_in(
        &self,
        name: &str,
        event: &Event<'_>,
        data: &Map<String, Value>,
        deadline: Instant,
    ) -> Result<Outcome>;

    /// The deadline that the product's own steps share.
    fn shared_deadline(&self) -> Instant;

    /// Runs `work`, which may take up to `limit`, without spending the shared deadline.
    fn outside_deadline(&self, limit: Duration, work: &mut dyn FnMut());

    /// Called with each step's outcome as soon as it is known.
    fn step_ended(&self, outcome: &Outcome);

    /// A line of progress, for someone who is watching.
    fn tell(&self, tone: Tone, text: fmt::Arguments<'_>);

    /// Has `report` posted, without waiting.
    fn post(&self, webhook: &Webhook, report: &ChainReport, event: &Event<'_>) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// A name under which the host logs work of its own. No script takes it, and in a chain it does nothing.
    Reserved,
    /// A step of the default chains. It runs within the shared deadline.
    Core,
    /// A stock hook. It is treated as a script is.
    Stock,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// What a step itself printed.
    Output,
    Progress,
    Success,
    Warning,
    Failure,
}

/// What has run so far on one event, which later steps and conditions can see.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct History {
    /// What steps have passed on, whether or not their chain adds it to the input.
    pub data: Map<String, Value>,
    pub steps: Vec<StepReport>,
    /// The user's chains, in the order in which they ended.
    pub chains: Vec<ChainReport>,
}

impl History {
    pub fn report_of(&self, chain: &str) -> Option<&ChainReport> {
        self.chains.iter().rfind(|report| report.chain == chain)
    }

    fn status_of(&self, chain: &str) -> Option<ChainStatus> {
        self.report_of(chain).map(|report| report.status)
    }
}

/// Making one costs no system call: each of its files is opened when first needed.
pub struct Engine<'a> {
    host: &'a dyn Host,
    catalog: &'a Catalog<'a>,
    logger: Logger<'a>,
    files: OnceCell<Files>,
    /// How many more chains may start beside those that are running.
    spare_threads: AtomicUsize,
    /// Whether an open breaker is ignored, as when a person asks for a replay.
    overrides_breakers: bool,
}

/// What only the user's chains use.
struct Files {
    /// The project's if it is trusted, then the user's.
    scripts: Vec<Scripts>,
    breakers: Breakers,
    runs: Runs,
    binary: Option<PathBuf>,
    bash: OnceCell<PathBuf>,
}

impl<'a> Engine<'a> {
    pub fn new(host: &'a dyn Host, catalog: &'a Catalog<'a>) -> Self {
        let logger = Logger::new(host, catalog.settings.log_level);
        let spare_threads = AtomicUsize::new(catalog.settings.max_parallel_chains.saturating_sub(1) as usize);
        Self { host, catalog, logger, files: OnceCell::new(), spare_threads, overrides_breakers: false }
    }

    fn files(&self) -> &Files {
        self.files.get_or_init(|| {
            let project = self.host.project();
            let own = self.host.trusts_project().then(|| Scripts::of_project(project));
            Files {
                scripts: own.into_iter().chain([Scripts::of_user(self.host.environment())]).collect(),
                breakers: Breakers::new(&project.state, self.catalog.settings),
                runs: Runs::new(&project.state),
                binary: alfred_base::process::sibling("alfred-hooks").ok(),
                bash: OnceCell::new(),
            }
        })
    }

    /// Bookkeeping that fails is logged, and changes no result.
    fn or_report<T>(&self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.logger.fault(&format!("{error:#}"))).ok()
    }
}

/// Where a chain starts from.
#[derive(Clone, Copy)]
struct Start<'s, 'e> {
    payload: &'s Payload<'e>,
    /// The chains that it is nested in, outermost first.
    parents: &'s [&'s str],
}
