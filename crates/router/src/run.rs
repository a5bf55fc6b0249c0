//! What steps share while one event, or one typed command, is handled.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use alfred_base::activity::{Trace, names};
use alfred_base::{Environment, process};
use alfred_clients::{CLIENT_VARIABLE, Client};
use alfred_core::Project;
use alfred_core::checkpoint::{Call, Checkpoints, Ending, Facts, OpenCall, Overlap};
use alfred_core::session::Session;
use alfred_memory::Memories;
use alfred_protocol::Event;
use alfred_protocol::transcript::CallFate;
use anyhow::{Context, Result};
use jiff::SignedDuration;
use once_cell::sync::OnceCell;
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
    /// The files that decide whether any client runs our hooks.
    pub(crate) clients_files: OnceCell<Vec<(&'static dyn Client, PathBuf)>>,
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
            client: alfred_clients::named(environment.agent.client.unwrap_or_default()),
            environment,
            project,
            configuration,
            clients_files: OnceCell::new(),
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
        Memories::new(&self.environment, &self.project, &self.settings().memory, alfred_clients::row_reader)
            .with_shell(self)
    }

    /// The client as the stores name it, where the default one has no name.
    pub(crate) fn stored_client(&self) -> &'static str {
        Some(self.client.name()).filter(|name| *name != alfred_clients::DEFAULT.name()).unwrap_or_default()
    }

    /// A call that is made on `event`, with nothing said of what it is.
    pub(crate) fn call_on<'a>(&self, event: &'a Event<'_>, facts: Facts) -> Call<'a> {
        let overlap = if self.client.abilities().runs_calls_at_once { Overlap::Siblings } else { Overlap::Never };
        Call {
            client: self.stored_client(),
            session: &event.session_id,
            prompt: event.prompt_id.as_deref().unwrap_or_default(),
            agent: event.agent_id.as_deref(),
            agent_kind: event.agent_kind.as_deref().unwrap_or_default(),
            transcript: event.agent_transcript.clone(),
            facts: Facts { overlap, ..facts },
            ..Call::default()
        }
    }

    pub(crate) fn note_client(&self) {
        if !self.stored_client().is_empty() {
            self.trace().note(names::CLIENT, self.stored_client());
        }
    }

    /// Has a process of ours work for the same client, from the same start.
    pub(crate) fn pass_client_to<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let start = self.environment.agent.project_folder.as_ref().map(|start| ("CLAUDE_PROJECT_DIR", start));
        command.env(CLIENT_VARIABLE, self.client.name()).envs(start)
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
        process::spawn_detached(self.pass_client_to(&mut command).env("ALFRED_HOME", &self.environment.state_home))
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
    Some(match fate(call)? {
        CallFate::Denied => Ending::Denied,
        CallFate::Ran { .. } if was_left_alone(call) => Ending::Denied,
        CallFate::Ran { started, ended } => Ending::Unreported {
            started: started.filter(|_| call.waited),
            ended: ended.and_then(|time| time.checked_add(CLOCK_SLACK).ok()),
        },
    })
}

pub(crate) fn fate(call: &OpenCall) -> Option<CallFate> {
    alfred_clients::named(&call.client).call_fate(
        Path::new(call.transcript.as_ref()?),
        call.call.as_deref()?,
        call.opened_at,
    )
}

/// Whether the model has typed into a running command since `call` was opened.
pub(crate) fn was_typed_into(call: &OpenCall) -> bool {
    let typed =
        call.transcript.as_ref().and_then(|path| alfred_clients::named(&call.client).last_typed(Path::new(path)));
    typed > Some(call.opened_at)
}

/// Whether `call` is a command of an earlier turn that has not been typed into, and so answers for nothing.
pub(crate) fn was_left_alone(call: &OpenCall) -> bool {
    call.is_resumed && !was_typed_into(call)
}

/// The name of the client that a store has as `stored`.
pub fn client_name(stored: &str) -> &str {
    if stored.is_empty() { alfred_clients::DEFAULT.name() } else { stored }
}
