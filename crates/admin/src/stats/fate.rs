//! What became of a tool call: the log notes it when it is about to run, and again when it has.

use std::hash::{DefaultHasher, Hash, Hasher};

use alfred_base::activity::{Item, Record, StepStatus, names};
use serde::Serialize;

/// Stands for one call of one conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CallKey(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fate {
    Blocked,
    Ran,
    /// It was refused, or has not ended yet.
    NotRun,
    /// Its client, or the release that recorded it, does not tell.
    Unknown,
}

/// A call that a step asked about or blocked.
pub(super) struct Objection {
    pub(super) call: Option<CallKey>,
    pub(super) is_blocked: bool,
    /// The guard's rule, or `chain/step`, for each step that objected.
    pub(super) sources: Vec<String>,
}

impl CallKey {
    pub(crate) fn new(session: &str, call: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        (session, call).hash(&mut hasher);
        Self(hasher.finish())
    }
}

impl Fate {
    pub(crate) fn of(call: Option<CallKey>, is_blocked: bool, has_run: impl FnOnce(&CallKey) -> bool) -> Self {
        match call.as_ref().map(has_run) {
            _ if is_blocked => Self::Blocked,
            Some(true) => Self::Ran,
            Some(false) => Self::NotRun,
            None => Self::Unknown,
        }
    }
}

impl Objection {
    pub(super) fn in_record(record: &Record<'_>) -> Self {
        let mut objection = Self { call: None, is_blocked: false, sources: Vec::new() };
        // A rule is noted while its step runs, and so before it.
        let mut rule = None;
        for item in record.items() {
            match item {
                Item::Note(names::CALL, call) => objection.call = Some(CallKey::new(record.session_id, call)),
                Item::Note(names::RULE, name) => rule = Some(name.to_owned()),
                Item::Step(step) if step.status.is_objection() => {
                    objection.is_blocked |= step.status == StepStatus::Blocked;
                    objection.sources.push(rule.take().unwrap_or_else(|| format!("{}/{}", step.chain, step.name)));
                }
                Item::Step(_) => rule = None,
                _ => {}
            }
        }
        objection
    }
}
