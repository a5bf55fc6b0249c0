//! Reads stdin, which a client or a script may leave open.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::de::IgnoredAny;

use crate::{sys, text};

const SIZE_LIMIT: usize = 64 << 20;

/// How long input that nothing has announced is waited for.
pub const TIMEOUT: Duration = Duration::from_secs(2);

/// After this long without more, JSON that is complete is taken.
const PAUSE: Duration = Duration::from_millis(50);

/// All of it, up to a silence of [`TIMEOUT`]; nothing if it is a terminal.
pub fn text() -> Result<String> {
    let mut bytes = Vec::new();
    while !std::io::stdin().is_terminal() && read_more(&mut bytes, TIMEOUT)?.is_some_and(|length| length > 0) {}
    Ok(text::decode(&bytes).into_owned())
}

/// One JSON value, or what has come of it by `deadline`. With an error, the text is its start.
pub fn json(deadline: Option<Instant>) -> (String, Result<()>) {
    let (mut bytes, mut tried) = (Vec::new(), 0);
    let ending = loop {
        match read_more(&mut bytes, PAUSE) {
            Err(error) => break Err(error),
            Ok(Some(0)) => break Ok(()),
            Ok(_) if deadline.is_some_and(|deadline| Instant::now() >= deadline) => break Ok(()),
            Ok(None) if tried < bytes.len() && serde_json::from_slice::<IgnoredAny>(&bytes).is_ok() => break Ok(()),
            Ok(None) => tried = bytes.len(),
            Ok(Some(_)) => {}
        }
    };
    (text::decode(&bytes).into_owned(), ending)
}

fn read_more(bytes: &mut Vec<u8>, timeout: Duration) -> Result<Option<usize>> {
    let length = sys::read_stdin(bytes, timeout).context("cannot read stdin")?;
    ensure!(bytes.len() <= SIZE_LIMIT, "the input is over the limit of {} MB", SIZE_LIMIT >> 20);
    Ok(length)
}
