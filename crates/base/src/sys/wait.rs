//! Waiting, but not for good: for stdin, for a request to stop, and for processes that are no children of ours.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

/// Appends what comes next and returns its length, which is 0 at the end. `None` if nothing comes within `timeout`.
pub(crate) fn read_stdin(bytes: &mut Vec<u8>, timeout: Duration) -> io::Result<Option<usize>> {
    let stdin = rustix::stdio::stdin();
    if !is_readable_within(stdin, timeout) {
        return Ok(None);
    }
    bytes.reserve(16 << 10);
    Ok(Some(retry_on_intr(|| rustix::io::read(stdin, spare_capacity(bytes)))?))
}

/// An error counts as readable, and shows in the read.
fn is_readable_within(source: impl AsFd, timeout: Duration) -> bool {
    let timeout = Timespec::try_from(timeout).ok();
    retry_on_intr(|| poll(&mut [PollFd::new(&source, PollFlags::IN)], timeout.as_ref())) != Ok(0)
}

/// From its making on, SIGTERM, SIGINT and SIGHUP no longer end the process.
pub struct StopSignals(SignalDelivery<UnixStream, SignalOnly>);

impl StopSignals {
    pub fn catch() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        SignalDelivery::with_pipe(reader, writer, SignalOnly, [SIGTERM, SIGINT, SIGHUP]).map(Self)
    }

    /// The exit code that a shell would report for the signal, if one comes within `timeout`.
    pub fn wait(&mut self, timeout: Duration) -> Option<i32> {
        is_readable_within(self.0.get_read(), timeout).then(|| self.0.pending().next())?.map(|signal| 128 + signal)
    }
}

/// Runs `command` on our terminal, calling `meanwhile` often, and returns the exit code that a shell would report.
/// A signal to stop ends the command and not this process.
pub fn run_in_foreground(command: &mut std::process::Command, mut meanwhile: impl FnMut()) -> io::Result<u8> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGQUIT};

    let (reader, writer) = UnixStream::pair()?;
    let mut signals =
        SignalDelivery::with_pipe(reader, writer, SignalOnly, [SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGCHLD])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8);
        }
        is_readable_within(signals.get_read(), Duration::from_secs(10));
        // The terminal sends its own to both.
        for signal in
            signals.pending().filter(|signal| [SIGTERM, SIGHUP].contains(signal)).filter_map(Signal::from_named_raw)
        {
            let _ = kill_process(Pid::from_child(&child), signal);
        }
        meanwhile();
    }
}

/// Every process that is started while this exists, and all that those start, detached or not.
pub struct Descendants(PipeReader, PipeWriter);

impl Descendants {
    pub fn watch() -> io::Result<Self> {
        // Each of them inherits the writing end, so the pipe closes with the last.
        let (reader, writer) = io::pipe()?;
        rustix::io::fcntl_setfd(&writer, rustix::io::FdFlags::empty())?;
        Ok(Self(reader, writer))
    }

    pub fn wait(self, timeout: Duration) {
        drop(self.1);
        is_readable_within(self.0, timeout);
    }
}
