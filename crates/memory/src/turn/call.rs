//! What is noted of a tool call, and of the user's words on it.

use std::path::Path;

use alfred_base::text;
use alfred_protocol::{ToolAction, ToolCall, ToolResult};
use serde::{Deserialize, Serialize};

use super::{clean, clean_answer, errors, from_root};
use crate::memory::{Remark, RemarkKind};

const COMMAND_LENGTH: usize = 300;
/// Secrets are looked for in this much of a command.
const COMMAND_BYTES: usize = 5000;
const ERROR_LENGTH: usize = 200;
const QUESTION_LENGTH: usize = 300;
const REMARK_BYTES: usize = 4000;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct ToolUse {
    pub(super) name: String,
    edited: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also_edited: Vec<String>,
    /// Its start, on one line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) command: Option<String>,
    pub(super) error: Option<String>,
    /// What its command printed of errors, if it failed, whatever its exit code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) errors: Option<Vec<String>>,
}

impl ToolUse {
    pub(crate) fn new(call: &ToolCall<'_>, root: &Path) -> Self {
        let files = call.paths().filter(|_| call.action == ToolAction::Edit);
        let mut edited = files.map(|path| clean(&path.strip_prefix(root).unwrap_or(path).to_string_lossy()));
        Self {
            name: call.name.clone(),
            edited: edited.next(),
            also_edited: edited.collect(),
            command: call
                .command
                .as_deref()
                .filter(|_| call.action == ToolAction::Shell)
                .map(|it| command_line(it, root)),
            ..Self::default()
        }
    }

    pub(crate) fn ended(self, result: &ToolResult<'_>, root: &Path) -> Self {
        Self {
            error: result.error.as_ref().map(|error| text::excerpt(error, ERROR_LENGTH)),
            errors: self.command.as_ref().and_then(|_| errors::of(result, root)),
            ..self
        }
    }

    pub(super) fn has_worked(&self) -> bool {
        self.error.is_none() && self.errors.is_none()
    }

    /// The files that it changes if it works.
    pub(super) fn files(&self) -> impl Iterator<Item = &String> {
        self.edited.iter().chain(&self.also_edited)
    }

    /// The user's words on this call, as they are kept.
    pub(crate) fn remark(&self, remark: &alfred_protocol::Remark) -> Remark {
        let subject = self.command.as_ref().or(self.edited.as_ref());
        let call = subject.map_or_else(|| self.name.clone(), |subject| format!("{} {subject}", self.name));
        match remark {
            alfred_protocol::Remark::Rejection(text) => {
                Remark { kind: RemarkKind::Rejection, about: call, ..aside(text) }
            }
            alfred_protocol::Remark::Answer { question: None, text } => Remark { about: call, ..aside(text) },
            alfred_protocol::Remark::Answer { question: Some(question), text } => Remark {
                kind: RemarkKind::Answer,
                about: text::excerpt(question, QUESTION_LENGTH),
                ..aside(&clean_answer(question, text))
            },
        }
    }
}

fn command_line(command: &str, root: &Path) -> String {
    let start = from_root(&clean(&command[..command.floor_char_boundary(COMMAND_BYTES)]), root);
    text::one_line(&start.replace("\\\n", " ").replace('\n', " ; "), COMMAND_LENGTH)
}

/// Words that the user typed while the agent worked, as they are kept.
pub(crate) fn aside(typed: &str) -> Remark {
    Remark { text: text::clip(&clean(typed), REMARK_BYTES).into_owned(), ..Remark::default() }
}
