//! Something that a client reports.

use std::path::{Path, PathBuf};

use crate::event_name::EventName;
use crate::tool::{ToolCall, ToolFile, ToolResult};

/// Reads a payload in the form that scripts get, which steps may have changed or a person typed.
pub type Parser = for<'a> fn(EventName, &'a str) -> serde_json::Result<Event<'a>>;

/// What an event does not have, or its client does not say, is empty.
#[derive(Clone, Debug, Default)]
pub struct Event<'a> {
    pub name: EventName,
    /// The JSON that scripts get.
    pub raw: &'a str,
    pub session_id: String,
    pub prompt_id: Option<String>,
    /// Set inside a subagent.
    pub agent_id: Option<String>,
    /// Which kind of subagent that is.
    pub agent_kind: Option<String>,
    pub cwd: Option<PathBuf>,
    /// The conversation's transcript.
    pub transcript: Option<PathBuf>,
    /// The one that has this agent's calls, which for a subagent is another.
    pub agent_transcript: Option<PathBuf>,
    /// The text that a `matcher` is tested against: a tool's name, or why a conversation starts.
    pub subject: Option<String>,
    /// Whether the client sends it because it has compacted the conversation.
    pub is_compaction: bool,
    pub prompt: Option<Prompt>,
    pub tool: Option<ToolCall<'a>>,
    pub result: ToolResult<'a>,
    /// Whether the call stands for one file of a patch.
    pub is_part: bool,
    /// The ids of all calls of one response, denied ones included.
    pub batch: Vec<String>,
    /// What the user said on those calls, or on this one.
    pub remarks: Vec<(ToolCall<'a>, Remark)>,
    pub chunk: Option<Chunk>,
    /// The text that ended the turn.
    pub answer: Option<String>,
    pub model: Option<String>,
    /// Whether a hook has already sent the agent back to work in this turn.
    pub was_sent_back: bool,
    pub notification: Option<Notification>,
    /// If the client is in a mode in which it may run a call that it was told to ask about: why that is refused.
    pub cannot_ask: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Prompt {
    Typed(String),
    /// One of our own slash commands, on its way to the model. It is no request for work.
    OwnCommand,
    /// A slash command that the user typed.
    Command {
        name: String,
        arguments: String,
    },
    /// What the client or another agent says in the user's place, such as news of a call's background work.
    Notice {
        call_id: Option<String>,
    },
}

/// The user's own words on a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    Rejection(String),
    /// To a question that the call asks or, without one, to whether the call may run.
    Answer {
        question: Option<String>,
        text: String,
    },
}

/// A piece of the answer, as it streams.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub message_id: String,
    pub index: u64,
    pub is_final: bool,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notification {
    pub message: String,
    /// Whether nothing goes on until the user answers.
    pub awaits_user: bool,
    /// Whether that is about running a call.
    pub asks_permission: bool,
}

impl Event<'_> {
    pub fn typed_prompt(&self) -> Option<&str> {
        if let Some(Prompt::Typed(text)) = &self.prompt { Some(text) } else { None }
    }

    pub fn tool_name(&self) -> &str {
        self.tool.as_ref().map_or("", |tool| &tool.name)
    }

    pub fn command(&self) -> Option<&str> {
        self.tool.as_ref()?.command.as_deref()
    }

    /// The first file that the call names, whether it reads or writes it.
    pub fn file(&self) -> Option<&Path> {
        self.tool.as_ref()?.paths().next()
    }

    /// The text that the call puts in files.
    pub fn new_text(&self) -> Option<String> {
        let texts: Vec<&str> = self.tool.iter().flat_map(|tool| &tool.files).flat_map(ToolFile::new_texts).collect();
        (!texts.is_empty()).then(|| texts.join("\n"))
    }

    /// What the tool printed or, for an edit, the text that it writes; failing that, whatever it gave back.
    pub fn output(&self) -> Option<String> {
        let ToolResult { printed, returned, error, .. } = &self.result;
        printed.clone().or_else(|| self.new_text()).or_else(|| returned.as_deref().map(str::to_owned)).or(error.clone())
    }
}
