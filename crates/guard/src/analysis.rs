//! What the guard finds.

use std::path::PathBuf;

use alfred_core::checkpoint::{Facts, Operation};

use crate::effects::Hazard;
use crate::settings::{Decision, Settings};

/// What a call will do.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Analysis {
    /// It provably only reads, or only runs our own commands.
    pub only_reads: bool,
    pub operation: Option<Operation>,
    /// It destroys something in the project, whether or not that has a path.
    pub destructive: bool,
    /// Paths in the project that it deletes or overwrites, each with all beneath it.
    pub destroys: Vec<PathBuf>,
    /// Those of them that it may write in place.
    pub overwrites: Vec<PathBuf>,
    /// It also destroys things in the project that have no path here, as `git reset --hard` does.
    pub destroys_unnamed: bool,
    /// Paths in the project that it creates, appends to or moves.
    pub writes: Vec<PathBuf>,
    /// Paths outside the project that it destroys.
    pub elsewhere: Vec<PathBuf>,
    /// Paths outside the project's working tree that it changes in any way, and that are worth saving.
    pub outside: Vec<PathBuf>,
    /// Those of them that it destroys unasked, provided that the checkpoint holds them.
    pub expendable: Vec<PathBuf>,
    pub notes: Notes,
    pub facts: Facts,
    /// Why no checkpoint can undo it.
    pub objection: Option<Objection>,
}

/// What a call makes, for the [`crate::Conversation`] to remember.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    pub at_once: Vec<String>,
    /// These are true only if every part of the call succeeds.
    pub on_success: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    pub rule: String,
    pub decision: Decision,
    /// One line for the user and the model alike.
    pub reason: String,
}

impl Analysis {
    /// `safe`, `undoable` or `irreversible`, provided that a checkpoint holds what it destroys.
    pub fn verdict(&self) -> &'static str {
        match self.objection {
            Some(_) => "irreversible",
            None if self.destructive => "undoable",
            None => "safe",
        }
    }
}

impl Objection {
    pub(crate) fn new(hazard: &Hazard, subject: &str, settings: &Settings) -> Self {
        let Hazard { rule, does, instead } = hazard;
        let instead = settings.rules.get(rule).and_then(|rule| rule.reason.as_ref()).unwrap_or(instead);
        let reason =
            alfred_base::text::excerpt(&format!("{subject} {does}. {instead} (alfred-hooks guard: {rule})"), 700);
        Self { rule: rule.clone(), decision: settings.decision_for(rule), reason }
    }
}
