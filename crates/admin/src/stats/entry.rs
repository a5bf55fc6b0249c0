//! Single events: the latest ones, and new ones as they come.

use std::collections::BTreeMap;

use alfred_base::activity::{Item, Log, Record, StepStatus, names, records};
use alfred_core::Project;
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Serialize;

use super::fate::CallKey;
use super::tally::open_log;

/// One event, in the shape of `log --json`.
#[derive(Debug, Serialize)]
pub struct Entry {
    pub time: Timestamp,
    pub event: String,
    pub session: String,
    pub prompt_id: String,
    pub tool: String,
    pub duration_ms: f64,
    pub steps: Vec<EntryStep>,
    /// Several values under one name are joined by commas.
    pub notes: BTreeMap<String, String>,
    pub counts: BTreeMap<String, f64>,
    pub faults: Vec<String>,
    /// The call that is about to run.
    #[serde(skip)]
    pub(crate) call: Option<CallKey>,
    /// The calls that have run.
    #[serde(skip)]
    pub(crate) ran: Vec<CallKey>,
}

#[derive(Debug, Serialize)]
pub struct EntryStep {
    pub chain: String,
    pub step: String,
    pub status: StepStatus,
    pub duration_ms: f64,
    pub detail: String,
}

impl From<Record<'_>> for Entry {
    fn from(record: Record<'_>) -> Self {
        let milliseconds = |duration: std::time::Duration| duration.as_micros() as f64 / 1e3;
        // Forgotten text leaves padding behind.
        let owned = |text: &str| text.trim_end().to_owned();
        let mut entry = Self {
            time: record.time,
            event: owned(record.event),
            session: owned(record.session_id),
            prompt_id: owned(record.prompt_id),
            tool: owned(record.tool),
            duration_ms: milliseconds(record.duration),
            steps: Vec::new(),
            notes: BTreeMap::new(),
            counts: BTreeMap::new(),
            faults: Vec::new(),
            call: None,
            ran: Vec::new(),
        };
        for item in record.items() {
            match item {
                Item::Step(step) => entry.steps.push(EntryStep {
                    chain: owned(step.chain),
                    step: owned(step.name),
                    status: step.status,
                    duration_ms: milliseconds(step.duration),
                    detail: owned(step.detail),
                }),
                Item::Note(names::CALL, call) => entry.call = Some(CallKey::new(record.session_id, call)),
                Item::Note(names::RAN, call) => entry.ran.push(CallKey::new(record.session_id, call)),
                Item::Note(name, text) => {
                    let note = entry.notes.entry(owned(name)).or_default();
                    *note += if note.is_empty() { "" } else { ", " };
                    *note += text.trim_end();
                }
                Item::Count(name, number) => *entry.counts.entry(owned(name)).or_default() += number,
                Item::Fault(cause) => entry.faults.push(owned(cause)),
            }
        }
        entry
    }
}

/// Which events are wanted. The default is all.
#[derive(Debug, Default)]
pub struct Filter {
    pub since: Option<Timestamp>,
    pub event: Option<String>,
    /// The start of a conversation's id.
    pub session: Option<String>,
    pub only_failures: bool,
}

impl Filter {
    pub fn accepts(&self, record: &Record<'_>) -> bool {
        self.since.is_none_or(|since| record.time >= since)
            && self.event.as_ref().is_none_or(|event| record.event.eq_ignore_ascii_case(event))
            && self.session.as_ref().is_none_or(|session| record.session_id.starts_with(session))
            && (!self.only_failures || record.has_failure())
    }
}

/// The end of a project's log.
pub struct Tail {
    log: Log,
    bytes: Vec<u8>,
}

impl Tail {
    pub fn open(project: &Project) -> Result<Self> {
        Ok(Self { log: open_log(project)?, bytes: Vec::new() })
    }

    pub fn newer_version_notice(&self) -> Option<String> {
        self.log.newer_version_notice()
    }

    /// The last `limit` wanted events among those that no earlier call saw, oldest first.
    pub fn read(&mut self, limit: usize, mut is_wanted: impl FnMut(&Record<'_>) -> bool) -> Result<Vec<Entry>> {
        const FAILURE: &str = "cannot read the activity log";
        self.log.refresh().context(FAILURE)?;
        let mut entries = Vec::new();
        for segment in self.log.segments.iter_mut().rev() {
            let missing = limit - entries.len();
            if missing == 0 {
                segment.skip();
                continue;
            }
            segment.read_new(&mut self.bytes).context(FAILURE)?;
            entries.extend(records(&self.bytes).rev().flatten().filter(&mut is_wanted).take(missing).map(Entry::from));
        }
        entries.reverse();
        Ok(entries)
    }
}
