//! The record of what each event did, behind `stats` and `log`.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde::Serialize;

use crate::{Project, files, text};

/// Collects one event's record while its steps run.
#[derive(Debug, Default)]
pub struct Trace(Mutex<Record>);

#[derive(Debug, Default, Serialize)]
struct Record {
    steps: Vec<StepRecord>,
    notes: Vec<(&'static str, String)>,
    counters: Vec<(&'static str, f64)>,
    faults: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct StepRecord {
    pub chain: String,
    pub step: String,
    pub status: StepStatus,
    pub duration: Duration,
    /// The reason for a decision, a failure or a skip. It is cleared of secrets when recorded.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum StepStatus {
    Passed,
    Asked,
    Blocked,
    Failed,
    TimedOut,
    Skipped,
}

/// What is known of an event as a whole.
#[derive(Debug, Serialize)]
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
    /// Only events with a fault, when performance tracking is off.
    Faults,
    Normal,
    Debug,
}

impl Trace {
    pub fn step(&self, mut step: StepRecord) {
        step.detail = text::excerpt(&step.detail, 300);
        self.record().steps.push(step);
    }

    /// A fact in words, such as the guard's verdict. It is shortened and cleared of secrets.
    pub fn note(&self, name: &'static str, value: &str) {
        self.record().notes.push((name, text::excerpt(value, 300)));
    }

    /// A number for `stats`, such as how many memories were injected.
    pub fn count(&self, name: &'static str, value: f64) {
        self.record().counters.push((name, value));
    }

    /// Something that went wrong outside any step: bad input, a timeout, a signal.
    pub fn fault(&self, cause: &str) {
        self.record().faults.push(text::excerpt(cause, 300));
    }

    /// Writes the record with one append.
    pub fn write(
        &self,
        project: &Project,
        summary: &Summary<'_>,
        detail: Detail,
    ) -> io::Result<()> {
        let record = self.record();
        if detail == Detail::Faults && record.faults.is_empty() {
            return Ok(());
        }
        let mut line = serde_json::to_vec(&(summary, &*record))?;
        line.push(b'\n');
        files::append_private(&project.state.join("activity.log"), &line).map(drop)
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
