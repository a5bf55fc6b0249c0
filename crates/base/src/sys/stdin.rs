//! Stdin, without blocking for good.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;

/// Appends what comes next and returns its length, which is 0 at the end. `None` if nothing comes within `timeout`.
pub(crate) fn read_more(bytes: &mut Vec<u8>, timeout: Duration) -> io::Result<Option<usize>> {
    let stdin = rustix::stdio::stdin();
    if !is_readable_within(stdin, timeout) {
        return Ok(None);
    }
    bytes.reserve(16 << 10);
    Ok(Some(retry_on_intr(|| rustix::io::read(stdin, spare_capacity(bytes)))?))
}

/// An error counts as readable, and shows in the read.
pub(super) fn is_readable_within(source: impl AsFd, timeout: Duration) -> bool {
    let timeout = Timespec::try_from(timeout).ok();
    retry_on_intr(|| poll(&mut [PollFd::new(&source, PollFlags::IN)], timeout.as_ref())) != Ok(0)
}
