//! Claude Code, whose JSON is also what scripts get from any client.

mod answer;
mod check_entries;
mod check_settings;
mod entry;
mod event;
mod install;
mod mcp;
mod needs;
mod places;
mod protection;
mod registrar;
mod registration;
mod settings_file;
mod tools;
mod transcript;
mod validity;
mod words;

use std::path::Path;

use alfred_base::Environment;
use alfred_base::environment::Agent;
use alfred_base::fields::leading_text;
use alfred_protocol::transcript::{CallFate, RowReader, Transcript};
use alfred_protocol::{Event, EventName, Outcome};
pub(crate) use answer::Answer;
pub use event::{PARSE_SCRIPT_INPUT, parts_of_patch};
pub(crate) use places::main_root;
pub(crate) use tools::call;
pub use tools::{made_up_id, script_tool_names};
pub(crate) use transcript::Reader;
pub(crate) use words::{STOP_FEEDBACK, prompt};

use crate::client::{Abilities, Addressee, Asking, Client, Translated};
use crate::said::{CONTEXT_LIMIT, Said};

pub(crate) const ABILITIES: Abilities = Abilities {
    asks: Asking::Always,
    rewrites: true,
    reports_end: true,
    runs_calls_at_once: false,
    keeps_commands: false,
    tries_before_asking: false,
    names_turns: true,
    reports_questions: true,
    is_deaf_on: &[],
    context_limit: CONTEXT_LIMIT,
};

pub(crate) struct ClaudeCode;

impl Client for ClaudeCode {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn name(&self) -> &'static str {
        "claude"
    }

    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    fn agent(&self, environment: &Environment) -> Agent {
        Agent {
            client: Some(self.name()),
            project_folder: environment.path("CLAUDE_PROJECT_DIR"),
            user_folder: environment.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| environment.home.join(".claude")),
            process: environment.variable("CLAUDE_PID").and_then(|id| id.parse().ok()).filter(|id| *id > 0),
            session: environment.variable(self.session_variable()).map(str::to_owned),
            is_sandboxed: environment.variable("SANDBOX_RUNTIME").is_some(),
            is_remote: environment.variable("CLAUDE_CODE_REMOTE").is_some(),
        }
    }

    fn runs_this_command(&self, environment: &Environment) -> bool {
        environment.variable(self.session_variable()).is_some()
    }

    fn session_variable(&self) -> &'static str {
        "CLAUDE_CODE_SESSION_ID"
    }

    /// Copilot CLI runs the entries in this client's project files without their `args`. Its permission
    /// requests come in a dialect of its own, after the call has had its PreToolUse.
    fn addressee(&self, payload: &str) -> Addressee {
        match leading_text(payload, "hook_event_name") {
            Some(name) => Addressee::Event(name),
            None if leading_text(payload, "hookName").is_some() => Addressee::Nobody,
            None => Addressee::Unknown,
        }
    }

    fn translate<'a>(
        &self,
        _: &Environment,
        name: EventName,
        payload: &'a str,
    ) -> serde_json::Result<Option<Translated<'a>>> {
        Ok(Some((name, payload.into())))
    }

    fn answer(&self, name: Option<EventName>, _: Option<&Event<'_>>, outcome: Outcome) -> Vec<u8> {
        Answer::new(name, Said::on(name, outcome)).to_bytes()
    }

    fn transcripts(&self, environment: &Environment, root: &Path) -> anyhow::Result<Vec<Transcript>> {
        Ok(transcript::of_project(environment, root))
    }

    fn row_reader(&self, _: &Path) -> Box<dyn RowReader> {
        Box::new(Reader)
    }

    fn call_fate(&self, transcript: &Path, call_id: &str, _made: jiff::Timestamp) -> Option<CallFate> {
        transcript::call_fate(transcript, call_id)
    }
}
