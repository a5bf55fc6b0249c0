//! What happened in each conversation: the log's events, joined with their checkpoints.

use std::collections::HashMap;

use alfred_core::activity::{Record, StepStatus, names};
use alfred_protocol::EventName;
use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::Run;
use crate::stats::{Entry, EntryStep, Filter, Tail};

/// Keeps the page to a size that opens at once and can be sent by mail.
const MOST_MOMENTS: usize = 2000;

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
    checkpoint: Option<Saved>,
}

/// A checkpoint, and what changed after it. Only names go into the page, never a file's contents.
#[derive(Serialize)]
struct Saved {
    id: String,
    /// `None` once the checkpoint has been pruned.
    restore: Option<String>,
    changes: Vec<Change>,
    more_changes: usize,
}

#[derive(Serialize)]
struct Change {
    kind: &'static str,
    path: String,
}

impl Timeline {
    pub(super) fn read(run: &Run, since: Option<Timestamp>) -> Result<Self> {
        let filter = Filter {
            since,
            ..Filter::default()
        };
        let entries = Tail::open(&run.project)?.read(MOST_MOMENTS + 1, |record| {
            filter.accepts(record) && is_notable(record)
        })?;
        let is_cut = entries.len() > MOST_MOMENTS;
        let mut conversations: Vec<Conversation> = Vec::new();
        let mut positions = HashMap::new();
        for entry in entries.into_iter().rev().take(MOST_MOMENTS) {
            let position = *positions.entry(entry.session.clone()).or_insert_with(|| {
                conversations.push(Conversation {
                    id: entry.session.clone(),
                    moments: Vec::new(),
                });
                conversations.len() - 1
            });
            conversations[position].moments.push(entry.into());
        }
        conversations
            .iter_mut()
            .for_each(|conversation| conversation.moments.reverse());
        Ok(Self {
            conversations,
            is_cut,
        })
    }
}

fn is_notable(record: &Record<'_>) -> bool {
    let is_call = || EventName::parse(record.event).is_some_and(EventName::precedes_tool);
    !record.session_id.is_empty()
        && (is_call()
            || [names::PROMPT, names::SOURCE, names::TOOL_ERROR]
                .iter()
                .any(|name| record.note(name).is_some())
            || record.has_failure()
            || record.steps().any(|step| is_objection(step.status)))
}

fn is_objection(status: StepStatus) -> bool {
    !matches!(status, StepStatus::Passed | StepStatus::Skipped)
}

impl From<Entry> for Moment {
    fn from(mut entry: Entry) -> Self {
        let mut note = |name| entry.notes.remove(name);
        entry.steps.retain(|step| is_objection(step.status));
        Self {
            text: note(names::PROMPT)
                .or(note(names::SUBJECT))
                .or(note(names::SOURCE)),
            verdict: note(names::VERDICT),
            rule: note(names::RULE),
            tool_error: note(names::TOOL_ERROR),
            checkpoint: note(names::CHECKPOINT).map(|id| Saved {
                id,
                restore: None,
                changes: Vec::new(),
                more_changes: 0,
            }),
            memories_recalled: entry
                .counts
                .remove(names::MEMORY_RECALLED)
                .unwrap_or_default(),
            time: entry.time,
            event: entry.event,
            tool: entry.tool,
            objections: entry.steps,
            faults: entry.faults,
        }
    }
}
