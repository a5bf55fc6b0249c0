//! One memory, as it is stored, shown and exported.

use std::collections::BTreeSet;

use alfred_base::text;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::hash::stable_hash;

const SUMMARY_LENGTH: usize = 160;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Memory {
    pub id: String,
    /// The conversation that it comes from. Empty for a memory that stands alone.
    pub session: String,
    pub time: Timestamp,
    /// What is searched. For a turn, the prompt and then the answer.
    pub text: String,
    pub summary: String,
    pub source: Source,
    pub tags: BTreeSet<String>,
    /// When it was last injected or fetched by the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_used: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Captured,
    Added,
    #[default]
    Imported,
}

/// A prompt, and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Turn {
    pub prompt_id: String,
    pub message_ids: Vec<String>,
    pub prompt: String,
    pub answer: String,
    pub priority: Priority,
    pub outcome: TurnEnd,
    pub artifacts: Artifacts,
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    pub quality: Quality,
    /// The checkpoint from before the turn's first change.
    pub checkpoint: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    Low,
    #[default]
    Normal,
    High,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TurnEnd {
    Completed,
    #[default]
    Interrupted,
    /// The client gave up, as after an error of the API.
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Artifacts {
    /// Paths that the prompt names.
    pub files_mentioned: BTreeSet<String>,
    /// Identifiers that the prompt names.
    pub code_references: BTreeSet<String>,
    pub files_changed: BTreeSet<String>,
    pub tools: BTreeSet<String>,
    /// Tool calls that failed, each with the start of its error.
    pub failures: BTreeSet<String>,
    pub code_blocks: Vec<CodeBlock>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct CodeBlock {
    pub language: String,
    pub code: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Tokens {
    /// Summed over the turn's requests, cached input included.
    pub input: u64,
    pub output: u64,
}

/// How much a turn is worth keeping. Every number runs from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Quality {
    pub score: f64,
    pub factors: QualityFactors,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct QualityFactors {
    /// Whether it is about anything in particular.
    pub substance: f64,
    /// How much it says.
    pub depth: f64,
    /// Whether it changed files or gave code.
    pub work: f64,
    pub completion: f64,
    pub priority: f64,
}

impl Memory {
    /// Fills in the text of a turn, and the summary if there is none.
    pub(crate) fn completed(mut self) -> Self {
        if let Some(turn) = &self.turn {
            self.text = format!("{}\n\n{}", turn.prompt, turn.answer).trim().to_owned();
        }
        if self.summary.is_empty() {
            self.summary = text::one_line(&self.text, SUMMARY_LENGTH);
        }
        self
    }

    /// The same for memories that say the same.
    pub(crate) fn digest(&self) -> i64 {
        stable_hash(&[self.text.as_bytes()])
    }
}
