//! One row of the timeline: an event of the log, a step of the history, or both.

use alfred_base::activity::{Record, StepStatus, names};
use alfred_base::text;
use alfred_core::checkpoint::{Change, LineCounts, Undone};
use alfred_router::history::{Status, Step};
use jiff::Timestamp;
use serde::Serialize;

use crate::stats::{CallKey, Entry, EntryStep, Fate, is_call};

const MOST_CHANGES: usize = 200;
const LONGEST_TEXT: usize = 300;

#[derive(Default, Serialize)]
pub(super) struct Moment {
    pub(super) time: Timestamp,
    event: String,
    tool: String,
    /// The prompt, the command or the file.
    text: Option<String>,
    /// `None` unless it is a call.
    fate: Option<Fate>,
    verdict: Option<String>,
    rule: Option<String>,
    tool_error: Option<String>,
    memories_recalled: f64,
    /// The steps of chains that asked, blocked or failed.
    objections: Vec<EntryStep>,
    faults: Vec<String>,
    /// The id of the checkpoint that was taken.
    pub(super) checkpoint: Option<String>,
    /// Why none was taken, although the call may have written.
    unsaved: Option<String>,
    /// `None` also if the call was denied, or its checkpoint has been pruned.
    work: Option<Work>,
    #[serde(skip)]
    call: Option<CallKey>,
}

/// What a step or a turn changed.
#[derive(Serialize)]
pub(super) struct Work {
    /// The command that takes it back, if anything of it stands.
    undo: Option<String>,
    state: Undone,
    has_ended: bool,
    changes: Vec<File>,
    more_changes: usize,
    /// What may have been somebody else's change.
    doubtful: Vec<File>,
    /// Moved refs and the like, in words.
    git: Vec<String>,
    /// What no undo reverses, in words.
    lasting: Vec<String>,
}

#[derive(Serialize)]
struct File {
    status: Change,
    path: String,
    #[serde(flatten)]
    lines: Option<LineCounts>,
}

pub(super) fn is_notable(record: &Record<'_>) -> bool {
    is_call(record.event)
        || record.note(names::PROMPT).or(record.note(names::TOOL_ERROR)).is_some()
        || record.note(names::SOURCE).is_some_and(|source| matches!(source, "compact" | "resume"))
        || record.has_failure()
        || record.steps().any(|step| step.status.is_objection())
}

impl Moment {
    pub(super) fn new(mut entry: Entry, has_run: impl FnOnce(&CallKey) -> bool) -> Self {
        let mut note = |name| entry.notes.remove(name);
        entry.steps.retain(|step| step.status.is_objection() || step.status.is_failure());
        let is_blocked = entry.steps.iter().any(|step| step.status == StepStatus::Blocked);
        Self {
            text: note(names::PROMPT).or(note(names::SUBJECT)).or(note(names::SOURCE)),
            verdict: note(names::VERDICT),
            rule: note(names::RULE),
            tool_error: note(names::TOOL_ERROR),
            checkpoint: note(names::CHECKPOINT),
            unsaved: note(names::UNSAVED),
            memories_recalled: entry.counts.remove(names::MEMORY_RECALLED).unwrap_or_default(),
            fate: is_call(&entry.event).then(|| Fate::of(entry.call, is_blocked, has_run)),
            call: entry.call,
            time: entry.time,
            event: entry.event,
            tool: entry.tool,
            objections: entry.steps,
            faults: entry.faults,
            work: None,
        }
    }

    /// For a step that the log does not have, as one made in another worktree.
    pub(super) fn of_step(step: &Step) -> Self {
        let (tool, text) = (step.tool.clone(), Some(step.summary.clone()));
        Self {
            time: step.time,
            tool,
            text,
            fate: Some(Fate::Unknown),
            checkpoint: Some(step.id.clone()),
            ..Self::default()
        }
    }

    pub(super) fn set_step(&mut self, step: &Step) {
        // The history has no step for a call that was refused.
        if step.has_ended {
            self.fate = Some(Fate::Ran);
        }
        self.work = Some(Work {
            has_ended: step.has_ended,
            doubtful: files(&step.doubtful),
            git: sentences(&step.git),
            lasting: sentences(&step.lasting),
            ..Work::new(&step.id, step.state, step.has_changes(), &step.changes)
        });
    }

    /// Whether `end`, an event after which the calls `ran` are known to have run, is the end of this call.
    pub(super) fn is_ended_by(&self, end: &Self, ran: &[CallKey]) -> bool {
        match self.call {
            _ if self.fate.is_none() || end.fate.is_some() || self.tool != end.tool => false,
            Some(call) => ran.contains(&call),
            None => end.tool_error.is_some() && self.tool_error.is_none() && self.text == end.text,
        }
    }

    pub(super) fn end_with(&mut self, end: Self) {
        self.tool_error = end.tool_error;
        self.objections.extend(end.objections);
        self.faults.extend(end.faults);
    }
}

impl Work {
    pub(super) fn new(id: &str, state: Undone, has_changes: bool, changes: &[Status]) -> Self {
        Self {
            undo: (has_changes && state != Undone::Wholly).then(|| format!("alfred-hooks undo {id}")),
            state,
            has_ended: true,
            changes: files(changes),
            more_changes: changes.len().saturating_sub(MOST_CHANGES),
            doubtful: Vec::new(),
            git: Vec::new(),
            lasting: Vec::new(),
        }
    }
}

fn files(changes: &[Status]) -> Vec<File> {
    let file = |file: &Status| {
        let path = std::path::Path::new(file.worktree.as_deref().unwrap_or_default()).join(&file.path);
        File { status: file.status, path: cleared(&path.to_string_lossy()), lines: file.lines }
    };
    changes.iter().take(MOST_CHANGES).map(file).collect()
}

fn sentences(texts: &[String]) -> Vec<String> {
    texts.iter().take(MOST_CHANGES).map(|text| cleared(text)).collect()
}

pub(super) fn cleared(text: &str) -> String {
    text::excerpt(text, LONGEST_TEXT)
}
