//! How far an event has come, shared with the watchdog so that either thread can answer.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use alfred_base::Environment;
use alfred_base::activity::{Detail, Summary, Trace};
use alfred_chain::ExecutionSettings;
use alfred_core::Project;
use alfred_protocol::{Answer, Event, EventName, Outcome};

pub(crate) struct Progress {
    pub(crate) trace: Trace,
    name: String,
    started: Instant,
    event: OnceLock<&'static Event<'static>>,
    project: OnceLock<Project>,
    state: Mutex<State>,
    answered: Once,
    recorded: Once,
}

struct State {
    timeout: Duration,
    /// Added to the deadline for steps that have a timeout of their own.
    extension: Duration,
    detail: Detail,
    /// What finished steps have said.
    kept: Outcome,
    safety: Safety,
}

/// Whether the tool call may go ahead unasked if the event ends now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Safety {
    Unknown,
    AtRisk,
    /// It has its checkpoint, but the guard has not seen it.
    Saved,
    Settled,
}

impl Progress {
    pub(crate) fn new() -> Self {
        Self::for_event("")
    }

    pub(super) fn for_event(name: &str) -> Self {
        Self {
            trace: Trace::default(),
            name: name.to_owned(),
            started: Instant::now(),
            event: OnceLock::new(),
            project: OnceLock::new(),
            state: Mutex::new(State {
                timeout: Duration::from_millis(ExecutionSettings::default().timeout_ms.into()),
                extension: Duration::ZERO,
                detail: Detail::Normal,
                kept: Outcome::default(),
                safety: Safety::Unknown,
            }),
            answered: Once::new(),
            recorded: Once::new(),
        }
    }

    pub(super) fn set_event(&self, event: Option<&'static Event<'static>>) {
        event.map(|event| self.event.set(event));
    }

    pub(super) fn set_project(&self, project: &Project) {
        self.project.get_or_init(|| project.clone());
    }

    pub(super) fn set_detail(&self, settings: &ExecutionSettings) {
        self.state().detail = settings.detail();
    }

    pub(crate) fn set_timeout(&self, timeout: Duration) {
        self.state().timeout = timeout;
    }

    /// From now on the call is asked about, unless [`Self::settle_call`] follows.
    pub(crate) fn distrust_call(&self) {
        self.state().safety = Safety::AtRisk;
    }

    /// The call needs no checkpoint, or has it.
    pub(crate) fn settle_call(&self, is_analysed: bool) {
        let mut state = self.state();
        state.safety = match state.safety {
            _ if is_analysed => Safety::Settled,
            Safety::AtRisk => Safety::AtRisk,
            _ => Safety::Saved,
        };
    }

    /// Whether a finished step has objected.
    pub(crate) fn is_asking(&self) -> bool {
        self.state().kept.decision.is_some()
    }

    pub(crate) fn keep(&self, outcome: &Outcome) {
        self.state().kept.merge(outcome.clone());
    }

    /// When the watchdog answers, early enough for the process to be gone by the timeout.
    pub(super) fn hard_deadline(&self) -> Instant {
        self.share_of_timeout(0.96)
    }

    pub(crate) fn soft_deadline(&self) -> Instant {
        self.share_of_timeout(0.85)
    }

    fn share_of_timeout(&self, share: f64) -> Instant {
        let state = self.state();
        self.started + state.timeout.mul_f64(share) + state.extension
    }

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

    pub(super) fn describe_timeout(&self) -> String {
        let timeout = self.state().timeout.as_millis();
        match self.event.get() {
            None => format!("timeout: no complete input arrived on stdin within {timeout} ms"),
            Some(_) => format!("timeout: the event took over {timeout} ms; HOOK_EXECUTION_TIMEOUT raises the limit"),
        }
    }

    pub(super) fn finish(&self, outcome: Outcome) -> ! {
        self.write_answer(outcome);
        self.write_record(None);
        Self::exit()
    }

    /// Answers nothing and records nothing, because another process handles this event.
    pub(super) fn step_aside(&self) -> ! {
        self.settle_call(true);
        self.write_answer(Outcome::default());
        Self::exit()
    }

    pub(super) fn abandon(&self, cause: &str) -> ! {
        alfred_base::sys::child::stop_children();
        self.finish(self.cut_short(cause))
    }

    /// What finished steps have said, and why the rest did not run.
    pub(super) fn cut_short(&self, cause: &str) -> Outcome {
        self.trace.fault(cause);
        let mut outcome = self.state().kept.clone();
        outcome.messages.push(format!("alfred-hooks: {cause}"));
        outcome
    }

    /// Only the first call writes, and a second waits for it.
    pub(super) fn write_answer(&self, mut outcome: Outcome) {
        self.answered.call_once(|| {
            let name = EventName::parse(&self.name);
            if name.is_some_and(EventName::precedes_tool) && outcome.decision.is_none() && self.is_at_risk() {
                outcome.merge(Outcome::ask(
                    "This call may write, and alfred-hooks could not finish checking it or saving a checkpoint, \
                     so it could not be undone. Try it again, or run `alfred-hooks doctor`.",
                ));
            }
            let _ = std::io::stdout().write_all(&Answer::new(name, outcome).to_bytes());
        });
    }

    fn is_at_risk(&self) -> bool {
        let safety = self.state().safety;
        let tool = self.event.get().and_then(|event| event.tool.as_ref());
        match safety {
            Safety::Unknown => tool.is_some_and(|tool| !tool.only_reads()),
            Safety::AtRisk => true,
            Safety::Saved => {
                tool.and_then(|tool| tool.command()).is_some_and(|command| alfred_guard::may_be_destructive(&command))
            }
            Safety::Settled => false,
        }
    }

    /// `environment` finds a project for the record if the event never got that far.
    pub(super) fn write_record(&self, environment: Option<&Environment>) {
        self.recorded.call_once(|| {
            let guess = || environment.map(|environment| Project::locate(environment, &environment.cwd));
            let Some(project) = self.project.get().cloned().or_else(guess) else {
                return;
            };
            let event = self.event.get();
            let summary = Summary {
                event: &self.name,
                session_id: event.map_or("", |event| &event.session_id),
                prompt_id: event.and_then(|event| event.prompt_id.as_deref()).unwrap_or_default(),
                tool: event.and_then(|event| event.tool.as_ref()).map_or("", |tool| &tool.name),
                duration: self.started.elapsed(),
            };
            let detail = self.state().detail;
            let _ = self.trace.write(&project.state, &summary, detail);
        });
    }

    pub(super) fn exit() -> ! {
        signal_hook::low_level::exit(0)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
