//! Runs chains: `schedule` orders them, `chain` starts and records one, `sequence` walks its entries,
//! `step` gives a step its timeout, retries and breaker, `attempt` runs it once, and `process` starts a script or command.

mod attempt;
mod chain;
mod process;
mod schedule;
mod sequence;
mod step;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use alfred_base::activity::Trace;
use alfred_base::{Environment, text};
use alfred_core::Project;
use alfred_core::changed_files::ChangedFiles;
use alfred_core::log_file::{self, CHAIN_LOG};
use alfred_protocol::{Event, Outcome};
use anyhow::Result;
use once_cell::sync::OnceCell;
use serde_json::{Map, Value};
pub use step::run_own_step;

use crate::catalog::Catalog;
use crate::config::{LogLevel, Webhook};
use crate::payload::Payload;
use crate::report::{ChainReport, Tone};
use crate::script::Scripts;
use crate::store::Runs;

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
    /// `selected` is what the conditions around it leave of the changed files, if they are about those.
    fn run_built_in(
        &self,
        name: &str,
        event: &Event<'_>,
        data: &Map<String, Value>,
        selected: Option<&ChangedFiles>,
        deadline: Instant,
    ) -> Result<Outcome>;

    /// What the agent has changed. It is asked for only where a chain needs it.
    fn changed_files(&self) -> &ChangedFiles;

    /// Runs `work`, which starts `program`, and keeps track of what that does to the changed files.
    fn watch_program(&self, program: &OwnProgram<'_>, work: &mut dyn FnMut());

    /// The keys of the lists that built-in steps pass on for `ALFRED_CONTEXT`.
    fn shared_lists(&self) -> &[&str];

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

/// A script or a command of the user's.
pub struct OwnProgram<'a> {
    pub step: &'a str,
    /// `None` for a script.
    pub command: Option<String>,
    /// Whether the changed files are its arguments.
    pub takes_files: bool,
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

/// Making one costs no system call: each of its files is opened when first needed.
pub struct Engine<'a> {
    host: &'a dyn Host,
    catalog: &'a Catalog<'a>,
    scripts: OnceCell<Vec<Scripts>>,
    /// A log that cannot be written is reported once.
    has_log_failed: AtomicBool,
    /// How many more chains may start beside those that are running.
    spare_threads: AtomicUsize,
    /// Whether an open breaker is ignored, as when a person asks for a replay.
    overrides_breakers: bool,
}

impl<'a> Engine<'a> {
    pub fn new(host: &'a dyn Host, catalog: &'a Catalog<'a>) -> Self {
        let (scripts, has_log_failed) = Default::default();
        let spare_threads = AtomicUsize::new(catalog.settings.max_parallel_chains.saturating_sub(1) as usize);
        Self { host, catalog, scripts, has_log_failed, spare_threads, overrides_breakers: false }
    }

    /// The project's if it is trusted, then the user's.
    fn scripts(&self) -> &[Scripts] {
        self.scripts.get_or_init(|| {
            let own = self.host.trusts_project().then(|| Scripts::of_project(self.host.project()));
            own.into_iter().chain([Scripts::of_user(self.host.environment())]).collect()
        })
    }

    fn runs(&self) -> Runs {
        Runs::new(&self.host.project().state)
    }

    fn log(&self, level: LogLevel, message: fmt::Arguments<'_>) {
        if level >= self.catalog.settings.log_level && !self.has_log_failed.load(Ordering::Relaxed) {
            let line = format!("[chain-executor] {}", text::excerpt(&message.to_string(), 500));
            let written = self.or_report(log_file::append(self.host.project(), CHAIN_LOG, &line));
            self.has_log_failed.fetch_or(written.is_none(), Ordering::Relaxed);
        }
    }

    /// Bookkeeping that fails is reported, and changes no result.
    fn or_report<T>(&self, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            self.host.trace().fault(&format!("chains: {error:#}"));
            self.host.tell(Tone::Warning, format_args!("{error:#}"));
        }
        result.ok()
    }
}

/// Where a chain starts from.
#[derive(Clone, Copy)]
struct Start<'s, 'e> {
    payload: &'s Payload<'e>,
    /// The chains that it is nested in, outermost first.
    parents: &'s [&'s str],
    /// What their conditions leave of the changed files.
    selected: Option<&'s ChangedFiles>,
}
