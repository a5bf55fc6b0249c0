//! What steps share while one event, or one typed command, is handled.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use alfred_base::Environment;
use alfred_base::activity::Trace;
use alfred_core::Project;
use alfred_core::checkpoint::Checkpoints;
use alfred_core::session::Session;
use alfred_guard::Analysis;
use alfred_protocol::{CONTEXT_LIMIT, Event, Outcome};
use serde_json::{Map, Value};

use crate::hook::Progress;
use crate::settings::{Authority, Configuration, Settings};

/// A token is taken to be this many bytes of UTF-8, which also holds roughly for Chinese, Japanese
/// and Korean.
const BYTES_PER_TOKEN: usize = 4;

/// One project, its configuration, and what steps have found out so far.
pub struct Run {
    pub environment: Environment,
    pub project: Project,
    pub configuration: Configuration,
    /// Set by the guard step for the checkpoint step.
    pub(crate) analysis: OnceLock<Analysis>,
    pub(crate) progress: Arc<Progress>,
    context_spent: AtomicUsize,
}

/// What a built-in step is given.
#[derive(Clone, Copy)]
pub struct StepInput<'a> {
    pub run: &'a Run,
    pub event: &'a Event<'a>,
    /// What earlier steps passed on.
    pub data: &'a Map<String, Value>,
    /// A built-in step cannot be interrupted, so it gives up by itself at this time.
    pub deadline: Instant,
}

impl Run {
    /// For a typed command or a background job, which no watchdog cuts short.
    pub fn new(environment: Environment, project: Project, authority: Authority) -> Self {
        Self::watched(environment, project, authority, Arc::new(Progress::new()))
    }

    pub(crate) fn watched(
        environment: Environment,
        project: Project,
        authority: Authority,
        progress: Arc<Progress>,
    ) -> Self {
        let configuration = Configuration::load(&environment, &project, authority);
        progress.set_timeout(Duration::from_millis(configuration.settings.execution_settings.timeout_ms.into()));
        Self {
            environment,
            project,
            configuration,
            analysis: OnceLock::new(),
            progress,
            context_spent: AtomicUsize::new(0),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.configuration.settings
    }

    pub fn checkpoints(&self) -> Checkpoints<'_> {
        Checkpoints::new(&self.environment, &self.project, &self.settings().checkpoints)
            .knowing_ends_by(crate::steps::checkpoint::unreported)
    }

    pub fn trace(&self) -> &Trace {
        &self.progress.trace
    }

    /// When the default chains have to be done: a little before the watchdog steps in.
    pub fn deadline(&self) -> Instant {
        self.progress.soft_deadline()
    }

    /// Stops the default chains' clock for a script or stock hook that has its own `timeout`.
    /// The clock runs on, with the time that it had left, when the result is dropped.
    pub fn pause_deadline(&self, timeout: Duration) -> impl Drop + '_ {
        self.progress.pause(timeout)
    }

    /// Keeps a finished step's outcome, to be answered even if a later step never returns.
    pub fn keep_for_timeout(&self, outcome: &Outcome) {
        self.progress.keep(outcome);
    }

    /// How many bytes documents and memories may still add to this prompt.
    pub fn context_left(&self) -> usize {
        const KEPT_FOR_NOTICES: usize = 1000;
        let budget = self.settings().context.max_tokens.saturating_mul(BYTES_PER_TOKEN);
        budget.min(CONTEXT_LIMIT - KEPT_FOR_NOTICES).saturating_sub(self.context_spent.load(Ordering::Relaxed))
    }

    pub fn spend_context(&self, text: &str) {
        self.context_spent.fetch_add(text.len(), Ordering::Relaxed);
    }
}

impl StepInput<'_> {
    pub fn session(&self) -> Session {
        Session::new(&self.run.project, &self.event.session_id)
    }

    /// The folder that the event's relative paths start from.
    pub fn cwd(&self) -> PathBuf {
        match &self.event.cwd {
            Some(cwd) => self.run.environment.cwd.join(cwd),
            None => self.run.project.root.clone(),
        }
    }
}
