//! A client's payload on its way to the JSON that scripts get. Members that have no counterpart stay as they are.

use std::path::PathBuf;

use alfred_base::Environment;
use alfred_base::fields::Fields;
use alfred_protocol::EventName;
use serde_json::json;

use super::Dialect;
use super::json::Object;
use super::tools::{Place, mcp_name};
use crate::client::Translated;

/// How a prompt starts that is one of our commands. Each client has its own way to name them.
const COMMAND_PREFIXES: [&str; 3] = ["/alfred:", "/alfred-", "$alfred-"];
const COMMANDS: [&str; 2] = ["undo", "checkpoints"];

pub(crate) struct Payload<'a> {
    dialect: &'a Dialect,
    pub(crate) environment: &'a Environment,
    pub(crate) name: EventName,
    pub(crate) given: Fields<'a>,
    pub(crate) object: Object<'a>,
}

impl<'a> Payload<'a> {
    pub(super) fn new(dialect: &'a Dialect, environment: &'a Environment, name: EventName, given: Fields<'a>) -> Self {
        Self { dialect, environment, name, object: Object::of(&given), given }
    }

    /// Makes the call one of Claude Code's, if the event has one. `mcp` is its server and tool.
    pub(crate) fn translate_call(&mut self, mcp: Option<(&str, &str)>) {
        let (Some(name), input) = (self.given.text("tool_name"), self.given.raw("tool_input").unwrap_or("{}")) else {
            return;
        };
        let name = mcp.map_or(name, |(server, tool)| mcp_name(server, tool));
        let cwd = self.environment.cwd.join(self.object.text("cwd").unwrap_or_default());
        let call = self.dialect.tools.translate(
            &name,
            input,
            Place { cwd: &cwd, home: &self.environment.home, is_ahead: self.name.precedes_tool() },
        );
        if self.object.text("tool_use_id").is_none() {
            self.object.set("tool_use_id", &call.made_up_id);
        }
        call.folder.iter().for_each(|folder: &PathBuf| self.object.set("cwd", folder.to_string_lossy()));
        self.object.set("tool_name", call.name);
        self.object.set_json("tool_input", call.input);
    }

    pub(crate) fn is_command(&self) -> bool {
        self.object.text("tool_name").is_some_and(|name| name == "Bash")
    }

    /// The call was a command that has printed `output`. With an exit code but 0, it has failed.
    pub(crate) fn set_output(&mut self, output: &str, exit_code: Option<i64>) {
        match exit_code {
            None | Some(0) => {
                self.object.set("tool_response", json!({"stdout": output, "stderr": "", "interrupted": false}))
            }
            Some(code) => self.set_error(&format!("Exit code {code}\n{output}")),
        }
    }

    /// The call was a command that goes on in the background.
    pub(crate) fn set_launched(&mut self, output: &str) {
        let id = self.object.text("tool_use_id");
        self.object.set("tool_response", json!({"stdout": output, "stderr": "", "backgroundTaskId": id}));
    }

    pub(crate) fn set_error(&mut self, error: &str) {
        self.name = EventName::PostToolUseFailure;
        self.object.take("tool_response");
        self.object.set("error", error.trim_end());
    }

    pub(super) fn finish<'r>(mut self) -> Translated<'r> {
        if self.name == EventName::UserPromptSubmit {
            let prompt = self.object.text("prompt").unwrap_or_default();
            // No person typed what a subagent is told.
            if self.object.text("agent_id").is_some() {
                self.name = EventName::SubagentStart;
                self.object.take("prompt");
            } else if let Some((name, arguments)) = own_command(&prompt) {
                self.object.set("command_name", format!("alfred:{name}"));
                self.object.set("command_args", arguments);
            }
        }
        self.object.set("hook_event_name", self.name.as_str());
        self.object.set("client", self.dialect.name);
        (self.name, self.object.to_string().into())
    }
}

/// The name and the arguments, which end with the first line.
pub(super) fn own_command(prompt: &str) -> Option<(&str, &str)> {
    let line = prompt.trim_start().lines().next()?;
    let rest = COMMAND_PREFIXES.iter().find_map(|prefix| line.strip_prefix(prefix))?;
    Some(rest.split_once(char::is_whitespace).unwrap_or((rest, ""))).filter(|(name, _)| COMMANDS.contains(name))
}
