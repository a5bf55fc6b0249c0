//! A thread that answers when the main one cannot: at the deadline, or on SIGTERM or SIGINT.
//!
//! A timer signal would not do, since a thread stuck in a hung file system runs no handler.

use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use alfred_base::Environment;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::Progress;

/// The deadline can move closer once the settings are read, so it is looked at this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(50);

/// How long a last entry in the log may take, after the answer is out.
const LOG_TIME: Duration = Duration::from_millis(100);

/// If the system refuses a thread or a socket, the event is handled without this net.
pub(super) fn start(progress: &Arc<Progress>, environment: &Environment) {
    if let Some(Ok(timeout @ 1..=600_000)) = environment.variable("HOOK_EXECUTION_TIMEOUT").map(str::parse) {
        progress.set_timeout(Duration::from_millis(timeout));
    }
    let Ok((signals, waker)) = UnixStream::pair() else {
        return;
    };
    let (progress, environment) = (Arc::clone(progress), environment.clone());
    let thread = std::thread::Builder::new().spawn(move || {
        let cause = wait(&progress, &signals);
        alfred_base::sys::child::stop_children();
        progress.write_answer(progress.cut_short(&cause));
        std::thread::spawn(|| {
            std::thread::sleep(LOG_TIME);
            Progress::exit()
        });
        progress.write_record(Some(&environment));
        Progress::exit()
    });
    if let (Ok(_), Ok(second)) = (thread, waker.try_clone()) {
        let _ = signal_hook::low_level::pipe::register(SIGTERM, waker);
        let _ = signal_hook::low_level::pipe::register(SIGINT, second);
    }
}

fn wait(progress: &Progress, signals: &UnixStream) -> String {
    while let Some(left) = progress.hard_deadline().checked_duration_since(Instant::now()) {
        let timeout = Timespec::try_from(left.min(LONGEST_SLEEP)).unwrap_or_default();
        let mut watched = [PollFd::new(signals, PollFlags::IN)];
        if poll(&mut watched, Some(&timeout)) == Ok(1) {
            if !watched[0].revents().contains(PollFlags::HUP) {
                return "signal: the event was told to stop".to_owned();
            }
            std::thread::sleep(left.min(LONGEST_SLEEP));
        }
    }
    progress.describe_timeout()
}
