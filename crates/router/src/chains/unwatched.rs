//! What the hook path does for an event, for chains that run where no watchdog stands by.

use std::time::{Duration, Instant};

use alfred_base::sys::{self, StopSignals};
use alfred_protocol::{Event, Outcome};

use crate::run::Run;

/// Moves this process to the folder where a chain was first started, or else to the project's root.
pub(super) fn run_in(run: &Run, cwd: Option<&str>) -> Run {
    let mut environment = run.environment.clone();
    let folders = [cwd.map(Into::into), Some(run.project.root.clone())];
    if let Some(entered) = folders.into_iter().flatten().find(|folder| std::env::set_current_dir(folder).is_ok()) {
        environment.cwd = entered;
    }
    Run::new(environment, run.project.clone(), run.configuration.authority)
}

/// Does `work` and records it. A signal ends its steps.
pub(super) fn recorded(run: &Run, event: &Event<'_>, work: impl FnOnce() -> Outcome) -> Outcome {
    if let Ok(mut signals) = StopSignals::catch() {
        let _ = std::thread::Builder::new().spawn(move || {
            loop {
                if let Some(code) = signals.wait(Duration::MAX) {
                    sys::child::stop_children();
                    sys::exit_now(code);
                }
            }
        });
    }
    let started = Instant::now();
    let outcome = work();
    run.record("chain", Some(event), started);
    outcome
}
