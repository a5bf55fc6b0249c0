//! One memory, as it is stored, shown and exported.

use std::collections::BTreeSet;
use std::ops::Not;

use alfred_base::text;
use alfred_core::checkpoint::Undone;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::hash::stable_hash;

const SUMMARY_LENGTH: usize = 160;
/// The whole of a conclusion is in the answer.
const CONCLUSION_LENGTH: usize = 4000;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Memory {
    pub id: String,
    /// The conversation that it comes from. Empty for a memory that stands alone.
    pub session: String,
    pub time: Timestamp,
    /// What is searched. For a turn, the prompt, the user's remarks and the answer.
    pub text: String,
    pub summary: String,
    pub source: Source,
    pub tags: BTreeSet<String>,
    /// Whether this note opens every conversation, as the user's own words. Only the user pins.
    #[serde(skip_serializing_if = "Not::not")]
    pub pinned: bool,
    /// Whether this note holds for all projects, and so is in the user's store and not a workspace's.
    #[serde(skip_serializing_if = "Not::not")]
    pub user: bool,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Written on purpose, to be remembered.
    Note,
    /// Captured, or imported from a transcript.
    Turn,
    /// A text from another program's file.
    Other,
}

/// A prompt, and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Turn {
    pub prompt_id: String,
    pub message_ids: Vec<String>,
    pub prompt: String,
    /// What the user said between the prompt and the turn's end, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Remark>,
    /// All that the agent said, the conclusion included.
    pub answer: String,
    /// The agent's final message, with its line breaks. Empty if there is none.
    pub conclusion: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<Fix>,
    /// How much of its changes the user has taken back. `Memories::set_undone` decides it.
    #[serde(skip_serializing_if = "stands")]
    pub undone: Undone,
    pub priority: Priority,
    pub outcome: TurnEnd,
    pub artifacts: Artifacts,
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    pub quality: Quality,
    /// The checkpoint from before the turn's first change.
    pub checkpoint: Option<String>,
}

/// How a turn got past a command's error.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Fix {
    /// Lines of the command's output.
    pub errors: Vec<String>,
    /// Where the trouble lay, if both an error and a command name the place.
    pub folder: Option<String>,
    /// What was run, and what was edited, before the command worked.
    pub commands: Vec<String>,
    pub files: Vec<String>,
    /// In the agent's words. It may be empty.
    pub explanation: String,
    /// Whether the agent's very next call was the fix.
    pub was_quick: bool,
}

/// The user's own words, said during a turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default)]
pub struct Remark {
    pub kind: RemarkKind,
    /// The call that was rejected or approved, or the question that was answered. These are not the user's words.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub about: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RemarkKind {
    /// Given with the refusal of a tool call.
    Rejection,
    /// Given to a question of the agent's.
    Answer,
    /// Typed while the agent worked, or with the approval of a call.
    #[default]
    Aside,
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

fn stands(undone: &Undone) -> bool {
    *undone == Undone::No
}

impl Remark {
    /// The question that it answers, if it does.
    pub(crate) fn question(&self) -> Option<&str> {
        Some(&*self.about).filter(|about| self.kind == RemarkKind::Answer && !about.is_empty())
    }

    /// As it is searched and shown. The question comes last, so that a cut spares the user's words.
    pub(crate) fn in_full(&self) -> String {
        self.question().map_or_else(|| self.text.clone(), |question| format!("{} (to \"{question}\")", self.text))
    }
}

impl Turn {
    /// `message` is cleared of secrets already.
    pub(crate) fn set_conclusion(&mut self, message: &str) {
        self.conclusion = text::clip(message.trim(), CONCLUSION_LENGTH).into_owned();
    }
}

impl Memory {
    pub fn kind(&self) -> Kind {
        match (&self.turn, self.source) {
            (Some(_), _) => Kind::Turn,
            (None, Source::Added) => Kind::Note,
            (None, _) => Kind::Other,
        }
    }

    /// What a turn is marked with while the user has taken back its work, or some of it.
    pub fn undone_mark(&self) -> Option<&'static str> {
        match self.turn.as_ref()?.undone {
            Undone::No => None,
            Undone::Partly => Some("partly undone"),
            Undone::Wholly => Some("undone"),
        }
    }

    /// Finds the conclusion of a turn that was stored or exported without one. Its summary ends with
    /// the start of the final message; failing that, the last paragraph stands for it.
    pub(crate) fn derive_conclusion(&mut self) {
        let Some(turn) = &mut self.turn else { return };
        let answer = turn.answer.clone();
        let paragraphs = || answer.rmatch_indices("\n\n").map(|(at, _)| answer[at..].trim_start()).chain([&*answer]);
        let starts = self.summary.match_indices(" → ").map(|(at, arrow)| &self.summary[at + arrow.len()..]);
        let quoted = starts.map(|start| start.trim_end_matches('…')).find_map(|start| {
            let (whole, last) = start.rsplit_once(' ').unwrap_or(("", start));
            paragraphs().find(|rest| {
                let mut words = rest.split_whitespace();
                whole.split_whitespace().all(|word| words.next() == Some(word))
                    && words.next().is_some_and(|word| word.starts_with(last))
            })
        });
        turn.set_conclusion(quoted.or_else(|| paragraphs().next()).unwrap_or_default());
    }

    /// Fills in the text of a turn, and the summary if there is none.
    pub(crate) fn completed(mut self) -> Self {
        if let Some(turn) = &self.turn {
            let remarks: String =
                turn.remarks.iter().flat_map(|remark| ["\n\n".to_owned(), remark.in_full()]).collect();
            self.text = format!("{}{remarks}\n\n{}", turn.prompt, turn.answer).trim().to_owned();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_older_turns_conclusion_is_found_by_its_summary() {
        let answer = "Let me look.\n\nThe pool → too\nsmall.\n\nRaised it to 20.";
        for (summary, conclusion) in [
            ("a → b? → The pool → too small. Rai…", "The pool → too\nsmall.\n\nRaised it to 20."),
            ("why? → Let me look. The pool", answer),
            ("why?", "Raised it to 20."),
        ] {
            let turn = Turn { answer: answer.into(), ..Turn::default() };
            let mut memory = Memory { summary: summary.into(), turn: Some(turn), ..Memory::default() };
            memory.derive_conclusion();
            assert_eq!(memory.turn.unwrap().conclusion, conclusion);
        }
    }
}
