//! Just-in-time documents and phase context.

mod documents;
mod expiring;
mod words;

pub use documents::{Document, Selection};
pub(crate) use expiring::ExpiringStore;
pub use expiring::Phases;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is added to the model's context.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "ContextSettings")]
pub struct Settings {
    /// The most that documents and memories together add to one prompt, in tokens.
    pub max_tokens: usize,
    /// The least relevance, from 0 to 1, at which a memory is injected.
    pub relevance_threshold: f64,
    /// The most memories injected for one prompt.
    pub max_memories: usize,
    /// Which of the project's documents to offer the model, and when.
    pub rules: Vec<Rule>,
    /// The events that raise a desktop notification.
    pub desktop_notifications: Vec<NotifyingEvent>,
}

/// Documents to offer when any of `words`, `pattern` and `files` matches.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "DocumentRule")]
pub struct Rule {
    /// Words or phrases of the prompt, in any letter case. A `*` at the end stands for any ending.
    pub words: Vec<String>,
    /// A regular expression for the prompt, in any letter case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// Globs, as in `.gitignore`, for files that the agent reads or edits or that the prompt names.
    pub files: Vec<String>,
    /// Files or folders, from the project's root.
    pub documents: Vec<String>,
}

/// An event that can raise a desktop notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub enum NotifyingEvent {
    Notification,
    Stop,
    SubagentStop,
}

impl Settings {
    /// Whether reading or editing a file can bring a document.
    pub fn has_file_rules(&self) -> bool {
        self.rules.iter().any(|rule| !rule.files.is_empty())
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_tokens: 2000,
            relevance_threshold: 0.5,
            max_memories: 3,
            rules: Vec::new(),
            desktop_notifications: Vec::new(),
        }
    }
}
