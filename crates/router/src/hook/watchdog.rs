//! A thread that answers when the main one cannot: at the deadline, or when told to stop.
//!
//! A timer signal would not do, since a thread stuck in a hung file system runs no handler.

use std::sync::Arc;
use std::time::{Duration, Instant};

use alfred_base::Environment;
use alfred_base::sys::{StopSignals, child};

use crate::progress::Progress;

/// The deadline can move closer once the settings are read, so it is looked at this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

/// How long a last entry in the log may take, after the answer is out.
const LOG_TIME: Duration = Duration::from_millis(100);

/// If the system refuses a thread or a socket, the event is handled without this net.
pub(super) fn start(progress: &Arc<Progress>, environment: &Environment) {
    if let Some(Ok(timeout @ 1..=600_000)) = environment.variable("HOOK_EXECUTION_TIMEOUT").map(str::parse) {
        progress.set_timeout(Duration::from_millis(timeout));
    }
    let Ok(mut signals) = StopSignals::catch() else {
        return;
    };
    let (progress, environment) = (Arc::clone(progress), environment.clone());
    let _ = std::thread::Builder::new().spawn(move || {
        let cause = wait(&progress, &mut signals);
        child::stop_children();
        progress.write_answer(progress.cut_short(&cause));
        std::thread::spawn(|| {
            std::thread::sleep(LOG_TIME);
            Progress::exit()
        });
        progress.write_record(Some(&environment));
        Progress::exit()
    });
}

fn wait(progress: &Progress, signals: &mut StopSignals) -> String {
    while let Some(left) = progress.hard_deadline().checked_duration_since(Instant::now()) {
        if signals.wait(left.min(LONGEST_SLEEP)).is_some() {
            return "signal: the event was told to stop".to_owned();
        }
    }
    progress.describe_timeout()
}
