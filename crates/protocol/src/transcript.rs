//! What a client's transcript says.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::event::{Prompt, Remark};
use crate::tool::ToolCall;

/// Reads one line. `None` means that it is not from a transcript.
pub type RowReader = for<'a> fn(&'a str) -> Option<Row<'a>>;

pub enum Row<'a> {
    /// What goes to the model: the results of calls, or a prompt.
    User {
        results: Vec<CallResult>,
        prompt: Option<Prompt>,
        session: String,
        prompt_id: String,
        time: Timestamp,
    },
    Answer(Answer<'a>),
    /// What became of words that the user typed while the agent worked.
    Aside(Aside),
    /// The client gave up, as after an error of the API.
    Failure,
    /// Bookkeeping, or a subagent's.
    Other,
}

pub enum Aside {
    /// The model has got these.
    Told(String),
    /// These wait. If the turn ends first, they come again as a prompt.
    Queued(String),
    /// The model has got all that waited.
    QueueTold,
    /// The user has taken back all that waited.
    QueueDropped,
}

pub struct CallResult {
    pub id: String,
    pub end: CallEnd,
    /// What the model is told.
    pub text: String,
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallEnd {
    Worked,
    Failed,
    /// By the user, so it never ran.
    Rejected,
}

/// A response, or one of its parts, which each repeat its id and its tokens.
pub struct Answer<'a> {
    pub id: String,
    pub model: Option<String>,
    pub cwd: Option<PathBuf>,
    pub texts: Vec<String>,
    pub calls: Vec<ToolCall<'a>>,
    /// Whether the turn goes on after it.
    pub goes_on: bool,
    /// In and out.
    pub tokens: Option<(u64, u64)>,
}

/// What became of a call whose end no event reported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CallFate {
    Denied,
    Ran { started: Option<Timestamp>, ended: Option<Timestamp> },
}
