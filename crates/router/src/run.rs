//! What steps share while one event, or one typed command, is handled.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use alfred_base::activity::Trace;
use alfred_base::{Environment, process};
use alfred_clients::Client;
use alfred_core::Project;
use alfred_core::checkpoint::{Checkpoints, Ending, OpenCall};
use alfred_core::session::Session;
use alfred_memory::Memories;
use alfred_protocol::Event;
use alfred_protocol::transcript::CallFate;
use anyhow::{Context, Result};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::progress::{Progress, summary};
use crate::settings::{Authority, Configuration, Settings};

/// A token is taken to be this many bytes of UTF-8, which also holds roughly for Chinese, Japanese
/// and Korean.
const BYTES_PER_TOKEN: usize = 4;

/// Allows for the time that an interrupted command takes to stop.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_millis(500);

/// One project, its configuration, and the client.
pub struct Run {
    pub environment: Environment,
    pub project: Project,
    pub configuration: Configuration,
    pub client: &'static dyn Client,
    pub(crate) progress: Arc<Progress>,
    context_spent: AtomicUsize,
}

/// The first argument of a background job.
pub(crate) const BACKGROUND_FLAG: &str = "--background";

/// Work that a hook does not wait for.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Job {
    Checkpoints,
    /// Watches the project while a permission prompt waits.
    Prompt,
    Chains,
    Webhook,
    Memory,
    Tags,
}

impl Job {
    /// Its word on the command line.
    fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    pub(crate) fn named(name: &OsStr) -> Option<Self> {
        serde_json::from_value(name.to_str()?.into()).ok()
    }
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
            client: alfred_clients::current(),
            progress,
            context_spent: AtomicUsize::new(0),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.configuration.settings
    }

    pub fn checkpoints(&self) -> Checkpoints<'_> {
        self.checkpoints_in(&self.project)
    }

    /// Those of another working tree, under this one's settings.
    pub(crate) fn checkpoints_in<'a>(&'a self, project: &'a Project) -> Checkpoints<'a> {
        Checkpoints::new(&self.environment, project, &self.settings().checkpoints).knowing_ends_by(unreported_ending)
    }

    /// The memories of the project's workspace.
    pub fn memories(&self) -> Memories<'_> {
        Memories::new(&self.environment, &self.project, &self.settings().memory, self.client.row_reader())
            .with_shell(self)
    }

    pub(crate) fn session(&self, event: &Event<'_>) -> Session {
        Session::new(&self.project, &event.session_id)
    }

    /// The folder that the event's relative paths start from.
    pub(crate) fn cwd(&self, event: &Event<'_>) -> PathBuf {
        event.cwd.as_ref().map_or_else(|| self.project.root.clone(), |cwd| self.environment.cwd.join(cwd))
    }

    /// Leaves `job` to a process that has its own session and no stdio, so that the client neither waits for
    /// it nor kills it.
    pub(crate) fn start(&self, job: Job, arguments: &[&OsStr]) -> Result<()> {
        // `alfred-hooks` may be linked statically, and would then crash in the lookup of some hosts.
        let program = if job == Job::Webhook { process::sibling("alfred-hooks-mcp") } else { std::env::current_exe() };
        let mut command = Command::new(program?);
        command.args([BACKGROUND_FLAG, &job.name()]).arg(&self.project.root).args(arguments);
        process::spawn_detached(command.env("ALFRED_HOME", &self.environment.state_home))
            .context("cannot start a background job")
    }

    /// Adds what has been traced to the activity log, for work that is no hook event.
    pub(crate) fn record(&self, name: &str, event: Option<&Event<'_>>, started: Instant) {
        let detail = self.settings().execution_settings.detail();
        let _ = self.trace().write(&self.project.state, &summary(name, event, started), detail);
    }

    pub fn trace(&self) -> &Trace {
        &self.progress.trace
    }

    /// When the default chains have to be done: a little before the watchdog steps in.
    pub fn deadline(&self) -> Instant {
        self.progress.soft_deadline()
    }

    /// How many bytes documents and memories may still add to this prompt.
    pub fn context_left(&self) -> usize {
        const KEPT_FOR_NOTICES: usize = 1000;
        let budget = self.settings().context.max_tokens.saturating_mul(BYTES_PER_TOKEN);
        budget
            .min(self.client.abilities().context_limit - KEPT_FOR_NOTICES)
            .saturating_sub(self.context_spent.load(Ordering::Relaxed))
    }

    pub fn spend_context(&self, text: &str) {
        self.context_spent.fetch_add(text.len(), Ordering::Relaxed);
    }
}

/// What the transcript says of a call that had no event for its end.
pub(crate) fn unreported_ending(call: &OpenCall) -> Option<Ending> {
    Some(match alfred_clients::current().call_fate(Path::new(call.transcript.as_ref()?), call.call.as_deref()?)? {
        CallFate::Denied => Ending::Denied,
        CallFate::Ran { started, ended } => Ending::Unreported {
            started: started.filter(|_| call.waited),
            ended: ended.and_then(|time| time.checked_add(CLOCK_SLACK).ok()),
        },
    })
}
