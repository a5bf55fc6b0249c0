//! The clients besides Claude Code. Each is a [`Dialect`]: a table, and a few functions that turn its JSON into what
//! scripts get and our answer into what it takes.

mod json;
mod payload;
mod rows;
pub(crate) mod setup;
mod tools;

use std::path::Path;

use alfred_base::Environment;
use alfred_base::environment::Agent;
use alfred_base::fields::{Fields, leading_text};
use alfred_protocol::transcript::{CallFate, RowReader, Transcript};
use alfred_protocol::{Decision, Event, EventName, Outcome};
use anyhow::Result;
use jiff::Timestamp;
pub(crate) use json::{line, settings, settings_at};
pub(crate) use payload::Payload;
pub(crate) use rows::{Prompts, result_row};
pub(crate) use tools::{Tools, mcp_name};

use crate::claude::{self, ClaudeCode};
use crate::client::{Abilities, Addressee, Asking, Client, Translated};
use crate::said::Said;

/// What most of them can do.
pub(crate) const ABILITIES: Abilities = Abilities {
    asks: Asking::Never,
    runs_calls_at_once: true,
    names_turns: false,
    reports_questions: false,
    ..claude::ABILITIES
};

pub(crate) struct Dialect {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    pub(crate) abilities: Abilities,
    /// Names the folder that it started in. Without one, it starts its hooks there.
    pub(crate) project_variable: Option<&'static str>,
    pub(crate) session_variable: &'static str,
    /// Set for the commands of its shell tool.
    pub(crate) shell_variable: &'static str,
    /// Whether nothing but the process of a running command tells when it was approved.
    pub(crate) hides_approval: bool,
    /// Set for those in its sandbox.
    pub(crate) sandbox_variable: &'static str,
    /// The events that we register, each with its own name for it.
    pub(crate) events: &'static [(EventName, &'static str)],
    pub(crate) tools: Tools,
    /// If it runs Claude Code's entries: a member that only its own payloads have.
    pub(crate) mark: Option<&'static str>,
    /// Returns `None` for an event that is to be left alone.
    pub(crate) translate: fn(&mut Payload<'_>) -> Option<()>,
    pub(crate) answer: fn(Option<EventName>, Said) -> Vec<u8>,
    pub(crate) files: setup::Files,
    pub(crate) transcripts: fn(&Environment, &Path) -> Result<Vec<Transcript>>,
    pub(crate) row_reader: fn(&Path) -> Box<dyn RowReader>,
    pub(crate) call_fate: fn(&Path, &str, Timestamp) -> Option<CallFate>,
    pub(crate) last_typed: fn(&Path) -> Option<Timestamp>,
}

impl Dialect {
    /// Its name for the event. One with no event for a failure reports that as any other end of a call.
    pub(crate) fn event_name(&self, name: EventName) -> Option<&'static str> {
        let find = |name| self.events.iter().find(|(ours, _)| *ours == name).map(|(_, theirs)| *theirs);
        find(name).or_else(|| find(EventName::PostToolUse).filter(|_| name.follows_tool()))
    }
}

impl Client for Dialect {
    fn title(&self) -> &'static str {
        self.title
    }

    fn name(&self) -> &'static str {
        self.name
    }

    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn agent(&self, environment: &Environment) -> Agent {
        Agent {
            client: Some(self.name),
            project_folder: self
                .project_variable
                .map_or_else(|| Some(environment.cwd.clone()), |name| environment.path(name)),
            user_folder: ClaudeCode.agent(environment).user_folder,
            session: environment.variable(self.session_variable).map(str::to_owned),
            is_sandboxed: environment.variable(self.sandbox_variable).is_some(),
            ..Agent::default()
        }
    }

    fn runs_this_command(&self, environment: &Environment) -> bool {
        environment.variable(self.shell_variable).is_some()
    }

    fn command_variable(&self) -> Option<&'static str> {
        self.hides_approval.then_some(self.shell_variable)
    }

    fn session_variable(&self) -> &'static str {
        self.session_variable
    }

    fn is_guest_behind(&self, environment: &Environment, payload: &str) -> bool {
        let Some(mark) = self.mark else { return false };
        if self.project_variable.is_some_and(|name| environment.variable(name).is_some()) {
            return Fields::parse(payload).map_or(true, |fields| fields.raw(mark).is_some());
        }
        let name = leading_text(payload, "hook_event_name").filter(|name| EventName::parse(name).is_none());
        name.is_some_and(|name| self.events.iter().any(|(_, own)| *own == name))
    }

    fn addressee(&self, payload: &str) -> Addressee {
        match ClaudeCode.addressee(payload) {
            Addressee::Event(name) => {
                let found = self.events.iter().find(|(ours, theirs)| [ours.as_str(), theirs].contains(&&*name));
                found.map_or(Addressee::Nobody, |(ours, _)| Addressee::Event(ours.to_string()))
            }
            other => other,
        }
    }

    fn translate<'a>(
        &self,
        environment: &Environment,
        name: EventName,
        payload: &'a str,
    ) -> serde_json::Result<Option<Translated<'a>>> {
        let mut payload = Payload::new(self, environment, name, Fields::parse(payload)?);
        Ok((self.translate)(&mut payload).map(|()| payload.finish()))
    }

    fn answer(&self, name: Option<EventName>, event: Option<&Event<'_>>, outcome: Outcome) -> Vec<u8> {
        let mut said = Said::on(name, outcome);
        let tool = event.map_or("", Event::tool_name);
        said.input = said.input.map(|input| self.tools.own_input(tool, input));
        // Some clients hand this to the model as a prompt, which must not be taken for the user's.
        if let (Some(EventName::Stop), Some(Decision::Deny(reason))) = (name, &mut said.decision) {
            reason.insert_str(0, &format!("{}\n", claude::STOP_FEEDBACK));
        }
        (self.answer)(name, said)
    }

    fn transcripts(&self, environment: &Environment, root: &Path) -> Result<Vec<Transcript>> {
        (self.transcripts)(environment, root)
    }

    fn row_reader(&self, path: &Path) -> Box<dyn RowReader> {
        (self.row_reader)(path)
    }

    fn call_fate(&self, transcript: &Path, call_id: &str, made: Timestamp) -> Option<CallFate> {
        (self.call_fate)(transcript, call_id, made)
    }

    fn last_typed(&self, transcript: &Path) -> Option<Timestamp> {
        (self.last_typed)(transcript)
    }
}
