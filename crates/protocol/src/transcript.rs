//! What a client's transcript says.

use std::path::PathBuf;

use jiff::Timestamp;

use crate::tool::ToolCall;

/// Reads one line. `None` means that it is not from a transcript.
pub type RowReader = for<'a> fn(&'a str) -> Option<Row<'a>>;

pub enum Row<'a> {
    /// What goes to the model: the results of calls, then what the user typed, which may be empty.
    User {
        results: Vec<CallResult>,
        prompt: String,
        session: String,
        prompt_id: String,
        time: Timestamp,
    },
    Answer(Answer<'a>),
    /// The client gave up, as after an error of the API.
    Failure,
    /// Bookkeeping, or a subagent's.
    Other,
}

pub struct CallResult {
    pub id: String,
    pub error: Option<String>,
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
