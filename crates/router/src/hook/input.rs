//! Reads the payload from stdin.

use anyhow::{Context, Result, ensure};
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{read as read_into, retry_on_intr};

const SIZE_LIMIT: usize = 64 << 20;

/// After this long without input, a payload that is complete is taken, although stdin is still open.
const IDLE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// The payload, or an error if it cannot be read or is past the limit.
pub(super) fn read() -> Result<String> {
    let stdin = rustix::stdio::stdin();
    let mut bytes = Vec::new();
    let mut tried = 0;
    loop {
        if retry_on_intr(|| poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&IDLE))) == Ok(0) {
            let is_new = std::mem::replace(&mut tried, bytes.len()) < bytes.len();
            if is_new && serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok() {
                break;
            }
            continue;
        }
        bytes.reserve(16 << 10);
        if retry_on_intr(|| read_into(stdin, spare_capacity(&mut bytes))).context("cannot read stdin")? == 0 {
            break;
        }
        ensure!(bytes.len() <= SIZE_LIMIT, "the input is over the limit of {} MB", SIZE_LIMIT >> 20);
    }
    Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}
