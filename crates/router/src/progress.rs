//! How far an event has come, shared with the watchdog so that either thread can answer.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use alfred_base::activity::{Detail, Summary, Trace};
use alfred_base::{Environment, sys};
use alfred_chain::ExecutionSettings;
use alfred_clients::{Asking, Client};
use alfred_core::Project;
use alfred_protocol::{Decision, Event, EventName, Outcome, ToolAction};
use once_cell::sync::OnceCell;
use serde::{Deserialize, Serialize};

pub(crate) struct Progress {
    pub(crate) trace: Trace,
    name: String,
    started: Instant,
    event: OnceCell<&'static Event<'static>>,
    project: OnceCell<Project>,
    state: Mutex<State>,
    answered: Once,
    recorded: Once,
}

struct State {
    client: &'static dyn Client,
    timeout: Duration,
    /// Added to the deadline for steps that have a timeout of their own.
    extension: Duration,
    detail: Detail,
    /// What finished steps have said.
    kept: Outcome,
    /// Whether safety has had its say on the call, where that is not known from the tool alone.
    is_cleared: Option<bool>,
    ended_calls: Vec<EndedCall>,
}

/// A call that the event has closed: its checkpoint, and the working tree whose store has that.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct EndedCall {
    pub(crate) root: PathBuf,
    pub(crate) id: String,
}

impl Progress {
    pub(crate) fn new() -> Self {
        Self::for_event("")
    }

    pub(crate) fn for_event(name: &str) -> Self {
        Self {
            trace: Trace::default(),
            name: name.to_owned(),
            started: Instant::now(),
            event: OnceCell::new(),
            project: OnceCell::new(),
            state: Mutex::new(State {
                client: alfred_clients::DEFAULT,
                timeout: Duration::from_millis(ExecutionSettings::default().timeout_ms.into()),
                extension: Duration::ZERO,
                detail: Detail::Normal,
                kept: Outcome::default(),
                is_cleared: None,
                ended_calls: Vec::new(),
            }),
            answered: Once::new(),
            recorded: Once::new(),
        }
    }

    pub(crate) fn set_event(&self, event: Option<&'static Event<'static>>) {
        event.map(|event| self.event.set(event));
    }

    pub(crate) fn event(&self) -> Option<&'static Event<'static>> {
        self.event.get().copied()
    }

    pub(crate) fn set_client(&self, client: &'static dyn Client) {
        self.state().client = client;
    }

    /// A client may report one event under the name of another.
    fn name(&self) -> &str {
        self.event().map_or(&self.name, |event| event.name.as_str())
    }

    pub(crate) fn set_project(&self, project: &Project) {
        self.project.get_or_init(|| project.clone());
    }

    pub(crate) fn set_detail(&self, settings: &ExecutionSettings) {
        self.state().detail = settings.detail();
    }

    pub(crate) fn set_timeout(&self, timeout: Duration) {
        self.state().timeout = timeout;
    }

    /// A call that may write is asked about unless it has been cleared.
    pub(crate) fn set_cleared(&self, is_cleared: bool) {
        self.state().is_cleared = Some(is_cleared);
    }

    pub(crate) fn note_ended(&self, calls: impl IntoIterator<Item = EndedCall>) {
        self.state().ended_calls.extend(calls);
    }

    pub(crate) fn ended_calls(&self) -> Vec<EndedCall> {
        self.state().ended_calls.clone()
    }

    /// Whether a finished step has objected.
    pub(crate) fn is_asking(&self) -> bool {
        self.state().kept.decision.is_some()
    }

    /// Keeps what a step has said, to be answered even if a later one never returns. A rewritten input is
    /// left out: an answer that is cut short must not carry one that the guard has not seen.
    pub(crate) fn keep(&self, outcome: &Outcome) {
        let Outcome { context, messages, decision, .. } = outcome.clone();
        self.state().kept.merge(Outcome { context, messages, decision, ..Outcome::default() });
    }

    /// When the watchdog answers, early enough for the process to be gone by the timeout.
    pub(crate) fn hard_deadline(&self) -> Instant {
        self.share_of_timeout(0.96)
    }

    pub(crate) fn soft_deadline(&self) -> Instant {
        self.share_of_timeout(0.85)
    }

    fn share_of_timeout(&self, share: f64) -> Instant {
        let state = self.state();
        self.started + state.timeout.mul_f64(share) + state.extension
    }

    /// Stops the clock for a step that has its own `timeout`, until the result is dropped.
    pub(crate) fn pause(&self, timeout: Duration) -> impl Drop + '_ {
        struct Pause<'a>(&'a Progress, Instant);
        impl Drop for Pause<'_> {
            fn drop(&mut self) {
                let mut state = self.0.state();
                state.extension = state.extension.saturating_sub(self.1.saturating_duration_since(Instant::now()));
            }
        }
        self.state().extension += timeout;
        Pause(self, Instant::now() + timeout)
    }

    pub(crate) fn describe_timeout(&self) -> String {
        let timeout = self.state().timeout.as_millis();
        match self.event.get() {
            None => format!("timeout: no complete input arrived on stdin within {timeout} ms"),
            Some(_) => format!("timeout: the event took over {timeout} ms; HOOK_EXECUTION_TIMEOUT raises the limit"),
        }
    }

    pub(crate) fn finish(&self, outcome: Outcome) -> ! {
        self.write_answer(outcome);
        self.write_record(None);
        Self::exit()
    }

    /// Answers nothing and records nothing, because another process handles this event.
    pub(crate) fn step_aside(&self) -> ! {
        self.set_cleared(true);
        self.write_answer(Outcome::default());
        Self::exit()
    }

    pub(crate) fn abandon(&self, cause: &str) -> ! {
        sys::child::stop_children();
        self.finish(self.cut_short(cause))
    }

    /// What finished steps have said, and why the rest did not run.
    pub(crate) fn cut_short(&self, cause: &str) -> Outcome {
        self.trace.fault(cause);
        let mut outcome = self.state().kept.clone();
        outcome.messages.push(format!("alfred-hooks: {cause}"));
        outcome
    }

    /// Only the first call writes, and a second waits for it.
    pub(crate) fn write_answer(&self, mut outcome: Outcome) {
        self.answered.call_once(|| {
            let name = EventName::parse(self.name());
            if name.is_some_and(EventName::precedes_tool) && outcome.decision.is_none() && self.is_at_risk() {
                outcome.merge(Outcome::ask(
                    "This call may write, and alfred-hooks could not finish checking it or saving a checkpoint, \
                     so it could not be undone. Try it again, or run `alfred-hooks doctor`.",
                ));
            }
            let client = self.state().client;
            if let Some(Decision::Ask(reason)) = &outcome.decision
                && name.is_some_and(EventName::precedes_tool)
                && client.abilities().asking_on(self.event()) == Asking::Never
            {
                outcome.decision = Some(Decision::Deny(reason.clone()));
            }
            let _ = std::io::stdout().write_all(&client.answer(name, self.event(), outcome));
        });
    }

    fn is_at_risk(&self) -> bool {
        let tool = self.event.get().and_then(|event| event.tool.as_ref());
        !self.state().is_cleared.unwrap_or(tool.is_none_or(|tool| tool.action == ToolAction::Read))
    }

    /// `environment` finds a project for the record if the event never got that far.
    pub(crate) fn write_record(&self, environment: Option<&Environment>) {
        self.recorded.call_once(|| {
            let guess = || environment.map(|environment| Project::locate(environment, &environment.cwd));
            let Some(project) = self.project.get().cloned().or_else(guess) else {
                return;
            };
            let summary = summary(self.name(), self.event(), self.started);
            let detail = self.state().detail;
            let _ = self.trace.write(&project.state, &summary, detail);
        });
    }

    pub(crate) fn exit() -> ! {
        sys::exit_now(0)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn summary<'a>(name: &'a str, event: Option<&'a Event<'_>>, started: Instant) -> Summary<'a> {
    Summary {
        event: name,
        session_id: event.map_or("", |event| &event.session_id),
        prompt_id: event.and_then(|event| event.prompt_id.as_deref()).unwrap_or_default(),
        tool: event.map_or("", Event::tool_name),
        duration: started.elapsed(),
    }
}
