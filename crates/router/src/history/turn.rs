//! A turn and its steps, as `history --json` prints them.

use std::path::{Path, PathBuf};

use alfred_base::text;
use alfred_core::checkpoint::{
    CallReport, CallState, Change, FileChange, LineCounts, Subagent, TurnReport, Undone, turn_id,
};
use jiff::Timestamp;
use serde::{Serialize, Serializer};

#[derive(Clone, Debug, Serialize)]
pub struct Turn {
    pub id: String,
    pub session: String,
    pub client: String,
    /// When it began.
    pub time: Timestamp,
    /// Its start, cleared of secrets. It is empty if none was recorded.
    pub prompt: String,
    /// The client's own id for it.
    pub prompt_id: String,
    pub state: Undone,
    pub subagents: Vec<Subagent>,
    #[serde(flatten)]
    pub lines: LineCounts,
    /// All told.
    pub changes: Vec<Status>,
    pub recalled: Vec<Recalled>,
    /// Oldest first.
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub id: String,
    pub time: Timestamp,
    pub tool: String,
    /// The command or the file, cleared of secrets.
    pub summary: String,
    pub state: Undone,
    /// Until it has, it shows no changes.
    pub has_ended: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subagent: Option<Subagent>,
    pub changes: Vec<Status>,
    /// What may have changed by its doing or by somebody else's.
    pub doubtful: Vec<Status>,
    /// The refs and other parts of git's state, in words.
    pub git: Vec<String>,
    /// What it did that no undo reverses, in words.
    pub lasting: Vec<String>,
}

/// What became of one path.
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    /// From the root of its working tree, if it is inside.
    #[serde(serialize_with = "displayed")]
    pub path: PathBuf,
    pub status: Change,
    /// That tree's root, if it is not the project's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    #[serde(flatten)]
    pub lines: Option<LineCounts>,
}

/// A memory that the model was given during a turn.
#[derive(Clone, Debug, Serialize)]
pub struct Recalled {
    pub id: String,
    pub summary: String,
}

fn displayed<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

impl Status {
    pub fn file(&self) -> FileChange {
        FileChange { path: self.path.clone(), change: self.status }
    }
}

impl Step {
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty() || !self.git.is_empty()
    }
}

impl Turn {
    /// `client` is as a store has it.
    pub(super) fn new(client: &str, session: &str, prompt_id: &str, time: Timestamp) -> Self {
        Self {
            id: turn_id(session, prompt_id),
            session: session.to_owned(),
            client: crate::run::client_name(client).to_owned(),
            time,
            prompt: String::new(),
            prompt_id: prompt_id.to_owned(),
            state: Undone::No,
            subagents: Vec::new(),
            lines: LineCounts::default(),
            changes: Vec::new(),
            recalled: Vec::new(),
            steps: Vec::new(),
        }
    }

    /// Adds what it did in one working tree.
    pub(super) fn add(&mut self, report: TurnReport, worktree: Option<&Path>) {
        let status = |file: FileChange, lines| Status {
            path: file.path,
            status: file.change,
            worktree: worktree.map(|root| root.display().to_string()),
            lines,
        };
        let statuses = |files: Vec<FileChange>| files.into_iter().map(|file| status(file, None)).collect();
        let step = |call: CallReport| Step {
            id: call.checkpoint.id,
            time: call.checkpoint.time,
            tool: call.checkpoint.tool,
            summary: call.checkpoint.summary,
            state: call.undone,
            has_ended: call.state != CallState::Open,
            subagent: call.subagent,
            changes: statuses(call.files),
            doubtful: statuses(call.doubtful),
            git: call.git,
            lasting: call.lost.iter().map(|lost| format!("not held: {lost}")).chain(call.lasting).collect(),
        };
        self.steps.extend(report.calls.into_iter().map(step));
        self.steps.sort_by_key(|step| step.time);
        self.changes.extend(report.changes.into_iter().map(|(file, lines)| status(file, lines)));
        self.time = self.time.min(self.steps[0].time);
        self.lines = self.changes.iter().filter_map(|file| file.lines).sum();
        self.state = Undone::of_all(self.steps.iter().filter(|step| step.has_changes()).map(|step| step.state));
        self.subagents = self.steps.iter().filter_map(|step| step.subagent.clone()).collect();
        self.subagents.sort();
        self.subagents.dedup();
    }

    /// What the prompt was, in words if none is known.
    pub fn title(&self) -> &str {
        if self.prompt.is_empty() { "(no prompt recorded)" } else { &self.prompt }
    }
}

/// The start of a conversation's id, which `--session` takes.
pub fn short_session(session: &str) -> String {
    // Ids that are not random may differ only in their ends.
    let length = if session.len() > 20 { 8 } else { session.len() };
    text::one_line(&String::from_iter(session.chars().take(length)), length)
}
