//! Requests to stop.

use std::io;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use super::stdin::is_readable_within;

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
