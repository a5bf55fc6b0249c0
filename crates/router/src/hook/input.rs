//! Reads the payload from stdin.

use std::fmt;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{read as read_into, retry_on_intr};
use serde::de::{Deserializer as _, IgnoredAny, MapAccess, Visitor};

const SIZE_LIMIT: usize = 64 << 20;

/// After this long without input, a payload that is complete is taken, although stdin is still open.
const IDLE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// What came on stdin.
pub(super) struct Input {
    text: String,
    /// An error if the rest could not be read or is past the limit.
    ending: Result<()>,
}

impl Input {
    /// With a `deadline`, it stops waiting then, and takes what has come.
    pub(super) fn read(deadline: Option<Instant>) -> Self {
        let mut bytes = Vec::new();
        let ending = fill(&mut bytes, deadline);
        let text =
            String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        Self { text, ending }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The text of one of the payload's members, even if what follows it is broken or was not read:
    /// a call that is too large to check still has to be known for one, and asked about.
    pub(super) fn member(&self, key: &str) -> Option<String> {
        struct Finder<'a>(&'a str, &'a mut Option<String>);
        impl<'de> Visitor<'de> for Finder<'_> {
            type Value = ();

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<Members: MapAccess<'de>>(self, mut members: Members) -> Result<(), Members::Error> {
                while let Some(key) = members.next_key::<String>()? {
                    if key == self.0 {
                        *self.1 = Some(members.next_value()?);
                        break;
                    }
                    members.next_value::<IgnoredAny>()?;
                }
                Ok(())
            }
        }
        let mut text = None;
        // Stopping at the member is an error to serde. Real ones are reported when the event is parsed.
        let _ = serde_json::Deserializer::from_str(without_mark(&self.text)).deserialize_map(Finder(key, &mut text));
        text
    }

    /// The whole payload, which lasts as long as the process.
    pub(super) fn into_payload(self) -> Result<&'static str> {
        self.ending.map(|()| without_mark(self.text.leak()))
    }
}

fn without_mark(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

fn fill(bytes: &mut Vec<u8>, deadline: Option<Instant>) -> Result<()> {
    let stdin = rustix::stdio::stdin();
    let mut tried = 0;
    while deadline.is_none_or(|deadline| Instant::now() < deadline) {
        if retry_on_intr(|| poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&IDLE))) == Ok(0) {
            let is_new = std::mem::replace(&mut tried, bytes.len()) < bytes.len();
            if is_new && serde_json::from_slice::<IgnoredAny>(bytes).is_ok() {
                break;
            }
            continue;
        }
        bytes.reserve(16 << 10);
        if retry_on_intr(|| read_into(stdin, spare_capacity(bytes))).context("cannot read stdin")? == 0 {
            break;
        }
        ensure!(bytes.len() <= SIZE_LIMIT, "the input is over the limit of {} MB", SIZE_LIMIT >> 20);
    }
    Ok(())
}
