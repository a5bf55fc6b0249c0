//! Waiting for processes that are no children of ours any more.

use std::io::{self, PipeReader, PipeWriter};
use std::time::Duration;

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
        super::stdin::is_readable_within(self.0, timeout);
    }
}
