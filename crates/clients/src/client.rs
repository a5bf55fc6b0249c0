//! What the rest of the program knows of a client.

use std::borrow::Cow;
use std::path::Path;

use alfred_base::Environment;
use alfred_base::environment::Agent;
use alfred_protocol::transcript::{CallFate, RowReader, Transcript};
use alfred_protocol::{Event, EventName, Outcome};
use anyhow::Result;
use jiff::Timestamp;

use crate::registrar::Registrar;

/// An event's name and JSON, in the form that scripts get.
pub(crate) type Translated<'a> = (EventName, Cow<'a, str>);

pub trait Client: Registrar + Sync {
    /// Its name, for people.
    fn title(&self) -> &'static str;

    /// As commands and reports spell it.
    fn name(&self) -> &'static str;

    fn abilities(&self) -> Abilities;

    /// What its variables tell a hook.
    fn agent(&self, environment: &Environment) -> Agent;

    /// Whether this process descends from its shell tool.
    fn runs_this_command(&self, environment: &Environment) -> bool;

    /// Where only a command's process tells that it was approved: the variable that marks it among its children.
    fn command_variable(&self) -> Option<&'static str> {
        None
    }

    /// The variable by which a command that we start knows its conversation.
    fn session_variable(&self) -> &'static str;

    /// Whether it has sent `payload` to an entry that was written for the default client.
    fn is_guest_behind(&self, _environment: &Environment, _payload: &str) -> bool {
        false
    }

    /// Whom a payload is for that came with no event's name. It may be cut short.
    fn addressee(&self, payload: &str) -> Addressee;

    /// `None` if the event has no counterpart, or repeats another.
    fn translate<'a>(
        &self,
        environment: &Environment,
        name: EventName,
        payload: &'a str,
    ) -> serde_json::Result<Option<Translated<'a>>>;

    /// What to write to stdout, valid for the event, whose `name` is `None` if unknown.
    fn answer(&self, name: Option<EventName>, event: Option<&Event<'_>>, outcome: Outcome) -> Vec<u8>;

    /// Its transcripts of the conversations that started in the project at `root`.
    fn transcripts(&self, environment: &Environment, root: &Path) -> Result<Vec<Transcript>>;

    fn row_reader(&self, path: &Path) -> Box<dyn RowReader>;

    /// What `transcript` says of a call that was `made` at that time, and may just have ended.
    fn call_fate(&self, transcript: &Path, call_id: &str, made: Timestamp) -> Option<CallFate>;

    /// When the model last typed into a running command, which no event tells of.
    fn last_typed(&self, _transcript: &Path) -> Option<Timestamp> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub asks: Asking,
    /// It runs a call with the input that a hook gives it.
    pub rewrites: bool,
    /// Each call that ran has an event for its end, unless it was interrupted.
    pub reports_end: bool,
    /// One agent's calls that write may run at the same time.
    pub runs_calls_at_once: bool,
    /// A command outlives its call and its turn, and the model can type into it.
    pub keeps_commands: bool,
    /// It may run a call in its sandbox first, and ask the user only when that fails.
    pub tries_before_asking: bool,
    /// Each event of a turn has that turn's id.
    pub names_turns: bool,
    /// It has an event for a permission prompt, and not only a notification.
    pub reports_questions: bool,
    /// The events on which it drops the context that other clients take.
    pub is_deaf_on: &'static [EventName],
    /// How much context it takes in one answer, in characters.
    pub context_limit: usize,
}

/// Whether a client can put a hook's question to the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asking {
    Always,
    /// Where nobody is there to answer, it refuses the call with the question as the reason.
    OrRefuses,
    /// It would run the call, or hang.
    Never,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Addressee {
    Event(String),
    /// It is no fault, and nothing of ours is meant to answer it.
    Nobody,
    Unknown,
}

impl Abilities {
    /// How it deals with a question on `event`.
    pub fn asking_on(self, event: Option<&Event<'_>>) -> Asking {
        if event.is_some_and(|event| event.cannot_ask.is_some()) { Asking::Never } else { self.asks }
    }
}
