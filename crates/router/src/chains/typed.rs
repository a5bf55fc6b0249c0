//! Runs a chain for `chain execute` and `chain replay`, where no watchdog stands by.

use std::time::Instant;

use alfred_base::activity::Summary;
use alfred_chain::{ChainReport, Engine, FailedRun, History, Payload, Tone};
use alfred_protocol::{Event, EventName, Fields, Outcome};
use anyhow::{Context, Result, ensure};
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::catalog;
use super::host::Router;
use crate::Run;

const INPUT_LIMIT: usize = 64 << 20;

/// How long a stdin that stays open and silent is waited for.
const INPUT_WAIT: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };

/// Is given each line of progress.
pub type Watcher<'a> = &'a (dyn Fn(Tone, &str) + Sync);

pub struct Execution {
    pub outcome: Outcome,
    pub report: ChainReport,
}

/// Stdin, or nothing if it is a terminal.
pub fn read_input() -> Result<String> {
    let stdin = rustix::stdio::stdin();
    let mut bytes = Vec::new();
    let is_terminal = rustix::termios::isatty(stdin);
    while !is_terminal && retry_on_intr(|| poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&INPUT_WAIT)))? > 0 {
        bytes.reserve(16 << 10);
        if retry_on_intr(|| rustix::io::read(stdin, spare_capacity(&mut bytes))).context("cannot read stdin")? == 0 {
            break;
        }
        ensure!(bytes.len() <= INPUT_LIMIT, "the input is over the limit of {} MB", INPUT_LIMIT >> 20);
    }
    Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// Runs a chain or a template on `input`, which need not be JSON.
pub fn execute(run: &Run, name: &str, input: &str, watcher: Watcher<'_>) -> Result<Execution> {
    let catalog = catalog(&run.configuration);
    ensure!(catalog.get(name).is_some(), catalog.describe_unknown(name));
    ensure!(!catalog.is_default(name), "`{name}` is a default chain, which runs only on its events");
    let event = event_of(input, None);
    let (host, mut history) = (Router { run, runs_protected_steps: true, watcher: Some(watcher) }, History::default());
    let outcome =
        unwatched(run, &event, || Engine::new(&host, &catalog).run(&[name], &Payload::new(&event), &mut history));
    finish(name, outcome, &history)
}

pub fn replay(run: &Run, failed: FailedRun, from_failure: bool, watcher: Watcher<'_>) -> Result<Execution> {
    let run = &run_in(run, failed.cwd.as_deref());
    let name = failed.chain.clone();
    let input = if from_failure { failed.input_at_failure() } else { &failed.input }.to_owned();
    let event = event_of(&input, EventName::parse(&failed.event));
    // The call is long past, so there is nothing to guard or to take a checkpoint of.
    let (host, mut history) = (Router { run, runs_protected_steps: false, watcher: Some(watcher) }, History::default());
    let outcome = unwatched(run, &event, || {
        Engine::new(&host, &catalog(&run.configuration)).replay(
            failed,
            from_failure,
            &Payload::new(&event),
            &mut history,
        )
    });
    finish(&name, outcome, &history)
}

fn finish(name: &str, outcome: Outcome, history: &History) -> Result<Execution> {
    // A chain that never started has the reason in its outcome alone.
    let reason = || outcome.decision.as_ref().map_or("the chain did not run", |decision| decision.reason()).to_owned();
    Ok(Execution { report: history.report_of(name).cloned().with_context(reason)?, outcome })
}

/// Input that names no event is taken for a tool call: past if it has a result, otherwise to come.
fn event_of(input: &str, name: Option<EventName>) -> Event<'_> {
    let input = input.trim_start_matches('\u{feff}');
    let fields = Fields::parse(input).unwrap_or_default();
    let guess = if fields.raw("tool_response").is_some() { EventName::PostToolUse } else { EventName::PreToolUse };
    let name = name.or_else(|| EventName::parse(&fields.text("hook_event_name")?)).unwrap_or(guess);
    Event::parse(name, input)
        .unwrap_or_else(|_| Event { raw: input, ..Event::parse(name, "{}").expect("it is an object") })
}

/// Moves this process to the folder where a chain was first started, or else to the project's root.
pub(super) fn run_in(run: &Run, cwd: Option<&str>) -> Run {
    let mut environment = run.environment.clone();
    let folders = [cwd.map(Into::into), Some(run.project.root.clone())];
    if let Some(entered) = folders.into_iter().flatten().find(|folder| std::env::set_current_dir(folder).is_ok()) {
        environment.cwd = entered;
    }
    Run::new(environment, run.project.clone(), run.configuration.authority)
}

/// Does for `work` what the hook path does for an event: a signal ends its steps, and it is recorded.
pub(super) fn unwatched(run: &Run, event: &Event<'_>, work: impl FnOnce() -> Outcome) -> Outcome {
    if let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP]) {
        let _ = std::thread::Builder::new().spawn(move || {
            if let Some(signal) = signals.forever().next() {
                alfred_base::sys::child::stop_children();
                signal_hook::low_level::exit(128 + signal);
            }
        });
    }
    let started = Instant::now();
    let outcome = work();

    let summary = Summary {
        event: "chain",
        session_id: &event.session_id,
        prompt_id: event.prompt_id.as_deref().unwrap_or_default(),
        tool: event.tool.as_ref().map_or("", |tool| &tool.name),
        duration: started.elapsed(),
    };
    let _ = run.trace().write(&run.project.state, &summary, run.settings().execution_settings.detail());
    outcome
}
