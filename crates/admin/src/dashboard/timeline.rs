//! What happened in each conversation: the log's events, joined with their checkpoints.

use std::collections::{HashMap, HashSet};

use alfred_base::activity::{Record, StepStatus, names};
use alfred_base::text;
use alfred_core::checkpoint::{CallReport, CallState, Change};
use alfred_protocol::EventName;
use alfred_router::Run;
use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::stats::{Entry, EntryStep, Filter, Named, Tail};

/// Keeps the page to a size that opens at once and can be sent by mail.
const MOST_MOMENTS: usize = 2000;
const MOST_CHANGES: usize = 50;

#[derive(Serialize)]
pub(super) struct Timeline {
    /// The most recently active first.
    conversations: Vec<Conversation>,
    /// Whether older moments were left out.
    is_cut: bool,
}

#[derive(Serialize)]
struct Conversation {
    id: String,
    moments: Vec<Moment>,
}

#[derive(Serialize)]
struct Moment {
    time: Timestamp,
    event: String,
    tool: String,
    /// The prompt, the command or the file.
    text: Option<String>,
    verdict: Option<String>,
    rule: Option<String>,
    tool_error: Option<String>,
    memories_recalled: f64,
    /// The steps that asked, blocked or failed.
    objections: Vec<EntryStep>,
    faults: Vec<String>,
    /// `None` also if the call was denied, or its checkpoint has been pruned.
    checkpoint: Option<Saved>,
}

/// A checkpoint, and what changed after it. Only names go into the page, never a file's contents.
#[derive(Serialize)]
struct Saved {
    restore: String,
    is_undone: bool,
    changes: Vec<(Change, String)>,
    more_changes: usize,
    /// Moved refs and the like, in words.
    git: Vec<String>,
}

impl Timeline {
    pub(super) fn read(run: &Run, since: Option<Timestamp>, warnings: &mut Vec<String>) -> Result<Self> {
        let filter = Filter { since, ..Filter::default() };
        let entries =
            Tail::open(&run.project)?.read(MOST_MOMENTS + 1, |record| filter.accepts(record) && is_notable(record))?;
        let is_cut = entries.len() > MOST_MOMENTS;
        let mut checkpoints = checkpoints_of(run, &entries).unwrap_or_else(|error| {
            warnings.push(format!("the timeline lacks its checkpoints: {error:#}"));
            HashMap::new()
        });
        let mut newest_first: Named<Vec<Moment>> = Named::default();
        for entry in entries.into_iter().rev().take(MOST_MOMENTS) {
            newest_first.entry(&entry.session).push(Moment::new(entry, &mut checkpoints));
        }
        let conversations = newest_first.entries.into_iter().map(|(id, moments)| {
            moments.into_iter().rfold(Conversation { id, moments: Vec::new() }, Conversation::with)
        });
        Ok(Self { conversations: conversations.collect(), is_cut })
    }
}

impl Conversation {
    /// A call's failure is an event of its own, but belongs in the call's row.
    fn with(mut self, moment: Moment) -> Self {
        let is_its_call = |call: &&mut Moment| {
            is_call(&call.event) && call.tool_error.is_none() && call.tool == moment.tool && call.text == moment.text
        };
        if moment.tool_error.is_some()
            && let Some(call) = self.moments.iter_mut().rfind(is_its_call)
        {
            call.tool_error = moment.tool_error;
            call.objections.extend(moment.objections);
            call.faults.extend(moment.faults);
        } else {
            self.moments.push(moment);
        }
        self
    }
}

/// By id.
fn checkpoints_of(run: &Run, entries: &[Entry]) -> Result<HashMap<String, Saved>> {
    let ids: HashSet<&String> = entries.iter().filter_map(|entry| entry.notes.get(names::CHECKPOINT)).collect();
    let reports = run.checkpoints().list(ids.len(), |checkpoint| ids.contains(&checkpoint.id))?;
    Ok(reports.iter().map(|report| (report.checkpoint.id.clone(), report.into())).collect())
}

impl From<&CallReport> for Saved {
    fn from(report: &CallReport) -> Self {
        let cleared = |text: &str| text::excerpt(text, 300);
        let files = report.files.iter().take(MOST_CHANGES);
        Self {
            restore: format!("alfred-hooks checkpoint restore {}", report.checkpoint.id),
            is_undone: report.state == CallState::Undone,
            changes: files.map(|file| (file.change, cleared(&file.path.to_string_lossy()))).collect(),
            more_changes: report.files.len().saturating_sub(MOST_CHANGES),
            git: report.git.iter().take(MOST_CHANGES).map(|change| cleared(change)).collect(),
        }
    }
}

fn is_notable(record: &Record<'_>) -> bool {
    !record.session_id.is_empty()
        && (is_call(record.event)
            || [names::PROMPT, names::SOURCE, names::TOOL_ERROR].iter().any(|name| record.note(name).is_some())
            || record.has_failure()
            || record.steps().any(|step| is_objection(step.status)))
}

fn is_call(event: &str) -> bool {
    EventName::parse(event).is_some_and(EventName::precedes_tool)
}

fn is_objection(status: StepStatus) -> bool {
    !matches!(status, StepStatus::Passed | StepStatus::Skipped)
}

impl Moment {
    fn new(mut entry: Entry, checkpoints: &mut HashMap<String, Saved>) -> Self {
        let mut note = |name| entry.notes.remove(name);
        entry.steps.retain(|step| is_objection(step.status));
        Self {
            text: note(names::PROMPT).or(note(names::SUBJECT)).or(note(names::SOURCE)),
            verdict: note(names::VERDICT),
            rule: note(names::RULE),
            tool_error: note(names::TOOL_ERROR),
            checkpoint: note(names::CHECKPOINT).and_then(|id| checkpoints.remove(&id)),
            memories_recalled: entry.counts.remove(names::MEMORY_RECALLED).unwrap_or_default(),
            time: entry.time,
            event: entry.event,
            tool: entry.tool,
            objections: entry.steps,
            faults: entry.faults,
        }
    }
}
