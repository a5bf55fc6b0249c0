//! Claude Code.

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

use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_base::environment::Agent;
use alfred_base::fields::leading_text;
use alfred_protocol::transcript::{CallFate, RowReader};
use alfred_protocol::{Event, EventName, Outcome};
pub(crate) use event::parse;
pub(crate) use tools::names as tool_names;

use crate::client::{Abilities, Addressee, Client};

pub(crate) struct ClaudeCode;

impl Client for ClaudeCode {
    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn name(&self) -> &'static str {
        "claude"
    }

    fn abilities(&self) -> Abilities {
        Abilities { asks: true, rewrites: true, reports_end: true, context_limit: answer::CONTEXT_LIMIT }
    }

    fn agent(&self, environment: &Environment) -> Agent {
        Agent {
            project_folder: environment.path("CLAUDE_PROJECT_DIR"),
            user_folder: environment.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| environment.home.join(".claude")),
            process: environment.variable("CLAUDE_PID").and_then(|id| id.parse().ok()).filter(|id| *id > 0),
            session: environment.variable(self.session_variable()).map(str::to_owned),
            is_sandboxed: environment.variable("SANDBOX_RUNTIME").is_some(),
            is_remote: environment.variable("CLAUDE_CODE_REMOTE").is_some(),
        }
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

    fn parse<'a>(&self, name: EventName, payload: &'a str) -> serde_json::Result<Event<'a>> {
        parse(name, payload)
    }

    fn answer(&self, event: Option<EventName>, outcome: Outcome) -> Vec<u8> {
        answer::Answer::new(event, outcome).to_bytes()
    }

    fn settings_files(&self, environment: &Environment, root: &Path) -> Vec<PathBuf> {
        protection::settings_files(environment, root)
    }

    fn is_protection_lowered(&self, before: &str, after: Option<&str>, command: &str) -> bool {
        protection::is_lowered(before, after, command)
    }

    fn transcripts(&self, environment: &Environment, root: &Path) -> Vec<PathBuf> {
        transcript::of_project(environment, root)
    }

    fn row_reader(&self) -> RowReader {
        transcript::row
    }

    fn call_fate(&self, transcript: &Path, call_id: &str) -> Option<CallFate> {
        transcript::call_fate(transcript, call_id)
    }
}
