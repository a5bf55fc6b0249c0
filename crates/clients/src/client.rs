//! What the rest of the program knows of a client.

use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_base::environment::Agent;
use alfred_protocol::transcript::{CallFate, RowReader};
use alfred_protocol::{Decision, Event, EventName, Outcome};

use crate::registrar::Registrar;

pub trait Client: Registrar + Sync {
    /// Its name, for people.
    fn title(&self) -> &'static str;

    /// As commands and reports spell it.
    fn name(&self) -> &'static str;

    fn abilities(&self) -> Abilities;

    /// What its variables say.
    fn agent(&self, environment: &Environment) -> Agent;

    /// The variable by which a command that we start knows its conversation.
    fn session_variable(&self) -> &'static str;

    /// Whom a payload is for that came with no event's name. It may be cut short.
    fn addressee(&self, payload: &str) -> Addressee;

    fn parse<'a>(&self, name: EventName, payload: &'a str) -> serde_json::Result<Event<'a>>;

    /// What to write to stdout, valid for the event, which is `None` if unknown.
    fn answer(&self, event: Option<EventName>, outcome: Outcome) -> Vec<u8>;

    /// The files that may register our hooks for the project at `root`.
    fn settings_files(&self, environment: &Environment, root: &Path) -> Vec<PathBuf>;

    /// Whether one of them runs less of us once it holds `after`, which is `None` if unknown. `command` makes the change.
    fn is_protection_lowered(&self, before: &str, after: Option<&str>, command: &str) -> bool;

    /// Its transcripts of the conversations that started in the project at `root`.
    fn transcripts(&self, environment: &Environment, root: &Path) -> Vec<PathBuf>;

    fn row_reader(&self) -> RowReader;

    /// What `transcript` says of a call that has just ended.
    fn call_fate(&self, transcript: &Path, call_id: &str) -> Option<CallFate>;
}

#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    /// It can put a question to the user before a call.
    pub asks: bool,
    /// It runs a call with the input that a hook gives it.
    pub rewrites: bool,
    /// Each call that ran has an event for its end, unless it was interrupted.
    pub reports_end: bool,
    /// How much context it takes in one answer, in characters.
    pub context_limit: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Addressee {
    Event(String),
    /// It is no fault, and nothing of ours is meant to answer it.
    Nobody,
    Unknown,
}

impl Abilities {
    /// Makes `outcome` one that the client can carry out: what it cannot ask about is denied.
    pub fn fit(self, event: Option<&Event<'_>>, outcome: &mut Outcome) {
        outcome.updated_input.take_if(|_| !self.rewrites);
        let advice = event.and_then(|event| event.cannot_ask);
        if let Some(Decision::Ask(reason)) = outcome.decision.as_ref().filter(|_| !self.asks || advice.is_some()) {
            outcome.decision =
                Some(Decision::Deny(advice.map_or(reason.clone(), |advice| format!("{reason}\n{advice}"))));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_that_cannot_ask_denies_and_one_that_cannot_rewrite_keeps_the_input() {
        let able = Abilities { asks: true, rewrites: true, reports_end: true, context_limit: 0 };
        let said = Outcome { updated_input: Some(Default::default()), ..Outcome::ask("why") };
        let mut outcome = said.clone();
        able.fit(None, &mut outcome);
        assert_eq!(outcome, said);
        Abilities { asks: false, rewrites: false, ..able }.fit(None, &mut outcome);
        assert_eq!(outcome, Outcome::deny("why"));
    }
}
