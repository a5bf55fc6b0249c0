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
pub use record::{Item, Record, Step, StepStatus, records};
pub use scrub::scrub;

use crate::text;

/// Characters kept of each text.
const TEXT_LIMIT: usize = 300;
const DEBUG_TEXT_LIMIT: usize = 2000;

/// Collects one event's record while its steps run.
#[derive(Debug, Default)]
pub struct Trace(Mutex<Vec<Report>>);

#[derive(Debug)]
enum Report {
    Step(StepRecord),
    Note(&'static str, String),
    Count(&'static str, f64),
    Fault(String),
}

#[derive(Clone, Debug)]
pub struct StepRecord {
    pub chain: String,
    pub step: String,
    pub status: StepStatus,
    pub duration: Duration,
    /// The reason for a decision, a failure or a skip. Failures are grouped by what precedes its
    /// first colon.
    pub detail: String,
}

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
    pub fn step(&self, mut step: StepRecord) {
        step.detail = cleared(&step.detail);
        self.reports().push(Report::Step(step));
    }

    /// A fact in words, such as the guard's verdict.
    pub fn note(&self, name: &'static str, value: &str) {
        let value = cleared(value);
        self.reports().push(Report::Note(name, value));
    }

    /// A number for `stats`, such as how many memories were injected.
    pub fn count(&self, name: &'static str, value: f64) {
        self.reports().push(Report::Count(name, value));
    }

    /// Something that went wrong outside any step, as `cause: particulars`.
    pub fn fault(&self, cause: &str) {
        let cause = cleared(cause);
        self.reports().push(Report::Fault(cause));
    }

    pub fn is_empty(&self) -> bool {
        self.reports().is_empty()
    }

    /// Adds the record to the log in a project's `state` folder with one append, and starts afresh.
    pub fn write(&self, state: &Path, summary: &Summary<'_>, detail: Detail) -> io::Result<()> {
        let written = self.write_at(Timestamp::now(), state, summary, detail);
        self.reports().clear();
        written
    }

    /// [`Self::write`] for an event that ended at `time`.
    pub fn write_at(&self, time: Timestamp, state: &Path, summary: &Summary<'_>, detail: Detail) -> io::Result<()> {
        let reports = self.reports();
        let mut items = reports.iter().filter(|report| report.is_kept_at(detail)).map(Report::item).peekable();
        if detail == Detail::Faults && items.peek().is_none() {
            return Ok(());
        }
        let limit = if detail == Detail::Debug { DEBUG_TEXT_LIMIT } else { TEXT_LIMIT };
        let line = record::encode(time, summary, items, limit);
        log::append(&log::folder(state), line.as_bytes(), log::LIMITS)
    }

    fn reports(&self) -> MutexGuard<'_, Vec<Report>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Report {
    fn is_kept_at(&self, detail: Detail) -> bool {
        match self {
            Self::Fault(_) => true,
            Self::Note(name, _) if name.starts_with(names::DEBUG_PREFIX) => detail == Detail::Debug,
            _ => detail != Detail::Faults,
        }
    }

    fn item(&self) -> Item<'_> {
        match self {
            Self::Step(step) => Item::Step(Step {
                chain: &step.chain,
                name: &step.step,
                status: step.status,
                duration: step.duration,
                detail: &step.detail,
            }),
            Self::Note(name, value) => Item::Note(name, value),
            Self::Count(name, value) => Item::Count(name, *value),
            Self::Fault(cause) => Item::Fault(cause),
        }
    }
}

fn cleared(text: &str) -> String {
    text::excerpt(text, DEBUG_TEXT_LIMIT)
}
