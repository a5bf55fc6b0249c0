//! The record of what each event did, behind `stats`, `log` and the dashboard.
//!
//! Steps report to a [`Trace`], which ends as one line ([`Record`]) appended to the project's
//! [`Log`]. Text is cleared of secrets as it enters the trace.

mod log;
pub mod names;
mod record;
mod scrub;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
pub use log::{Log, Segment};
pub use record::{Item, Record, Step, StepStatus, records, records_of};
pub use scrub::scrub;

use crate::text;

/// Characters kept of each text.
const TEXT_LIMIT: usize = 300;
const DEBUG_TEXT_LIMIT: usize = 2000;

/// Collects one event's record while its steps run.
#[derive(Debug, Default)]
pub struct Trace(Mutex<record::Line>);

/// What is known of an event as a whole.
#[derive(Debug)]
pub struct Summary<'a> {
    pub event: &'a str,
    pub session_id: &'a str,
    pub prompt_id: &'a str,
    pub tool: &'a str,
    pub duration: Duration,
}

/// How much is recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Only faults, when performance tracking is off.
    Faults,
    Normal,
    /// Longer texts, and the notes whose names start with [`names::DEBUG_PREFIX`].
    Debug,
}

impl Trace {
    pub fn step(&self, step: Step<'_>) {
        self.add(Item::Step(Step { detail: &cleared(step.detail), ..step }));
    }

    /// A fact in words, such as the guard's verdict.
    pub fn note(&self, name: &'static str, value: &str) {
        self.add(Item::Note(name, &cleared(value)));
    }

    /// Notes a tool call under `name`. The end of its `id` is enough to tell it from the others of its conversation.
    pub fn call(&self, name: &'static str, id: Option<&str>) {
        id.inspect(|id| self.add(Item::Note(name, &id[id.ceil_char_boundary(id.len().saturating_sub(10))..])));
    }

    /// A number for `stats`, such as how many memories were injected.
    pub fn count(&self, name: &'static str, value: f64) {
        self.add(Item::Count(name, value));
    }

    /// Something that went wrong outside any step, as `cause: particulars`.
    pub fn fault(&self, cause: &str) {
        self.add(Item::Fault(&cleared(cause)));
    }

    pub fn is_empty(&self) -> bool {
        self.line().0.is_empty()
    }

    /// Adds the record to the log in a project's `state` folder with one append, and starts afresh.
    pub fn write(&self, state: &Path, summary: &Summary<'_>, detail: Detail) -> io::Result<()> {
        let written = self.write_at(Timestamp::now(), state, summary, detail);
        self.line().0.clear();
        written
    }

    /// [`Self::write`] for an event that ended at `time`.
    pub fn write_at(&self, time: Timestamp, state: &Path, summary: &Summary<'_>, detail: Detail) -> io::Result<()> {
        let gathered = self.line();
        let mut items = record::items(&gathered.0).filter(|item| detail.keeps(item)).peekable();
        if detail == Detail::Faults && items.peek().is_none() {
            return Ok(());
        }
        let limit = if detail == Detail::Debug { DEBUG_TEXT_LIMIT } else { TEXT_LIMIT };
        let line = record::encode(time, summary, items, limit);
        log::append(&log::folder(state), line.as_bytes(), log::LIMITS)
    }

    fn add(&self, item: Item<'_>) {
        self.line().item(item, DEBUG_TEXT_LIMIT);
    }

    fn line(&self) -> MutexGuard<'_, record::Line> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Detail {
    fn keeps(self, item: &Item<'_>) -> bool {
        match item {
            Item::Fault(_) => true,
            Item::Note(name, _) if name.starts_with(names::DEBUG_PREFIX) => self == Self::Debug,
            _ => self != Self::Faults,
        }
    }
}

fn cleared(text: &str) -> String {
    text::excerpt(text, DEBUG_TEXT_LIMIT)
}
