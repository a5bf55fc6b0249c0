//! What a step, a chain or a whole event has to say.

use std::fmt;

use serde_json::{Map, Value};

/// The result of a step, built-in or script, before it is fitted to an event.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// For the model.
    pub context: Vec<String>,
    /// For the user.
    pub messages: Vec<String>,
    pub decision: Option<Decision>,
    /// Replaces the tool's input.
    pub updated_input: Option<Map<String, Value>>,
    /// For later steps.
    pub data: Map<String, Value>,
}

/// An objection, with its reason. There is no `Allow`: it would skip the user's permission rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Ask(String),
    Deny(String),
}

impl Decision {
    pub fn reason(&self) -> &str {
        match self {
            Self::Ask(reason) | Self::Deny(reason) => reason,
        }
    }

    /// Deny beats ask. Between equals, both reasons are kept.
    fn merge(self, later: Self) -> Self {
        let both = |first: String, second: String| {
            if first.contains(&second) { first } else { format!("{first}\n{second}") }
        };
        match (self, later) {
            (Self::Deny(first), Self::Deny(second)) => Self::Deny(both(first, second)),
            (Self::Ask(first), Self::Ask(second)) => Self::Ask(both(first, second)),
            (deny @ Self::Deny(_), Self::Ask(_)) | (Self::Ask(_), deny @ Self::Deny(_)) => deny,
        }
    }
}

impl Outcome {
    pub fn context(text: impl Into<String>) -> Self {
        Self { context: vec![text.into()], ..Self::default() }
    }

    pub fn message(text: impl Into<String>) -> Self {
        Self { messages: vec![text.into()], ..Self::default() }
    }

    pub fn ask(reason: impl Into<String>) -> Self {
        Decision::Ask(reason.into()).into()
    }

    pub fn deny(reason: impl Into<String>) -> Self {
        Decision::Deny(reason.into()).into()
    }

    pub fn is_denied(&self) -> bool {
        matches!(self.decision, Some(Decision::Deny(_)))
    }

    /// Adds what a later step said.
    pub fn merge(&mut self, later: Self) {
        self.context.extend(later.context);
        self.messages.extend(later.messages);
        self.data.extend(later.data);
        self.updated_input = later.updated_input.or(self.updated_input.take());
        self.decision = match (self.decision.take(), later.decision) {
            (Some(earlier), Some(later)) => Some(earlier.merge(later)),
            (earlier, later) => earlier.or(later),
        };
    }
}

impl From<Decision> for Outcome {
    fn from(decision: Decision) -> Self {
        Self { decision: Some(decision), ..Self::default() }
    }
}

/// A built-in check that worked and found fault with its input. The step fails, but its breaker
/// stays closed, its data is passed on, and the model is told.
#[derive(Debug, Default)]
pub struct Rejection {
    pub reason: String,
    pub data: Map<String, Value>,
}

/// A built-in step gave up at its deadline.
#[derive(Debug)]
pub struct TimedOut;

impl fmt::Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl fmt::Display for TimedOut {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("it ran out of time")
    }
}

impl std::error::Error for Rejection {}
impl std::error::Error for TimedOut {}
