//! What a client's transcript says.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::event::{Prompt, Remark};
use crate::tool::ToolCall;

/// Reads the lines of one transcript in order, from any line on.
pub trait RowReader {
    /// Gives `take` the rows of `line`. Returns whether that is from a transcript.
    fn read(&mut self, line: &str, take: &mut dyn FnMut(Row<'_>)) -> bool;
}

/// Makes the reader for the transcript at a path.
pub type NewRowReader = fn(&Path) -> Box<dyn RowReader>;

/// A file to import.
pub struct Transcript {
    pub path: PathBuf,
    /// What stands for its lines, if it is a database.
    pub lines: Option<String>,
}

impl From<PathBuf> for Transcript {
    fn from(path: PathBuf) -> Self {
        Self { path, lines: None }
    }
}

/// The id of a prompt whose client gives it none, after the `earlier` ones of its conversation. Hooks and transcripts
/// come to the same id, which is too short to give a text away.
pub fn prompt_id<'a>(prompt: &str, earlier: impl Iterator<Item = &'a str>) -> String {
    let digest = format!("{:04x}-", crc32fast::hash(prompt.trim().as_bytes()) as u16);
    format!("{digest}{}", earlier.filter(|id| id.starts_with(&digest)).count() + 1)
}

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
#[derive(Default)]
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
