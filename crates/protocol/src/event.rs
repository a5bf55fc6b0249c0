//! One payload from the client.

use std::path::PathBuf;
use std::time::Duration;

use crate::{EventName, Fields, ToolCall};

/// What the client reports. Fields come and go by event and version, so each is optional.
#[derive(Clone, Debug)]
pub struct Event<'a> {
    pub name: EventName,
    /// The payload as it arrived, for script steps.
    pub raw: &'a str,
    pub fields: Fields<'a>,
    /// Empty when the payload names no conversation.
    pub session_id: String,
    pub prompt_id: Option<String>,
    /// Set inside a subagent.
    pub agent_id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub tool: Option<ToolCall<'a>>,
}

/// A piece of the answer, as it streams.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub message_id: String,
    pub index: u64,
    pub is_final: bool,
    pub text: String,
}

/// The client's notice that background work has news. It arrives as a prompt that nobody typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskNotice {
    pub tool_use_id: Option<String>,
}

impl<'a> Event<'a> {
    pub fn parse(name: EventName, raw: &'a str) -> serde_json::Result<Self> {
        let fields = Fields::parse(raw)?;
        let named = |key| fields.text(key).filter(|text| !text.is_empty());
        Ok(Self {
            name,
            raw,
            session_id: named("session_id").unwrap_or_default(),
            prompt_id: named("prompt_id"),
            agent_id: named("agent_id"),
            cwd: named("cwd").map(PathBuf::from),
            tool: ToolCall::from_fields(&fields),
            fields,
        })
    }

    /// The text that a `matcher` is tested against, for events that have one.
    pub fn matcher_subject(&self) -> Option<String> {
        match self.name {
            EventName::SessionStart | EventName::ConfigChange => self.source(),
            EventName::SessionEnd => self.fields.text("reason"),
            EventName::Notification => self.notification_type(),
            EventName::SubagentStart | EventName::SubagentStop => self.fields.text("agent_type"),
            EventName::PreCompact | EventName::PostCompact | EventName::Setup => self.fields.text("trigger"),
            _ => self.tool.as_ref().map(|tool| tool.name.clone()),
        }
    }

    pub fn transcript_path(&self) -> Option<PathBuf> {
        self.fields.text("transcript_path").map(PathBuf::from)
    }

    /// The transcript of the conversation, or of one of its subagents.
    pub fn transcript_of(&self, agent_id: Option<&str>) -> Option<PathBuf> {
        let main = self.transcript_path()?;
        Some(match agent_id {
            Some(agent) => main.with_extension("").join(format!("subagents/agent-{agent}.jsonl")),
            None => main,
        })
    }

    pub fn model(&self) -> Option<String> {
        self.fields.text("model")
    }

    /// Why a conversation starts: `startup`, `resume`, `clear` or `compact`.
    pub fn source(&self) -> Option<String> {
        self.fields.text("source")
    }

    /// The prompt, unless it is one of the client's own notices.
    pub fn typed_prompt(&self) -> Option<String> {
        self.fields.text("prompt").filter(|prompt| !is_task_notice(prompt))
    }

    /// The name and the arguments of the slash command that the user typed, on UserPromptExpansion.
    pub fn slash_command(&self) -> Option<(String, String)> {
        let name = self.fields.text("command_name").filter(|_| self.name == EventName::UserPromptExpansion)?;
        Some((name, self.fields.text("command_args").unwrap_or_default()))
    }

    pub fn task_notice(&self) -> Option<TaskNotice> {
        let prompt = self.fields.text("prompt").filter(|prompt| is_task_notice(prompt))?;
        let id = prompt.split_once("<tool-use-id>").and_then(|(_, rest)| rest.split_once("</tool-use-id>"));
        Some(TaskNotice { tool_use_id: id.map(|(id, _)| id.to_owned()) })
    }

    pub fn chunk(&self) -> Option<Chunk> {
        Some(Chunk {
            text: self.fields.text("delta")?,
            message_id: self.fields.text("message_id").unwrap_or_default(),
            index: self.fields.number("index").unwrap_or_default(),
            is_final: self.fields.flag("final"),
        })
    }

    /// The text that ended the turn, on Stop and SubagentStop.
    pub fn last_answer(&self) -> Option<String> {
        self.fields.text("last_assistant_message")
    }

    /// Whether a Stop hook has already sent the agent back to work in this turn.
    pub fn stop_hook_active(&self) -> bool {
        self.fields.flag("stop_hook_active")
    }

    pub fn notification_type(&self) -> Option<String> {
        self.fields.text("notification_type")
    }

    pub fn notification_message(&self) -> Option<String> {
        self.fields.text("message")
    }

    /// Why a tool call failed.
    pub fn tool_error(&self) -> Option<String> {
        self.fields.text("error")
    }

    /// How long a tool call ran, without the wait for permission.
    pub fn tool_duration(&self) -> Option<Duration> {
        self.fields.number("duration_ms").map(Duration::from_millis)
    }

    /// Whether the call that just returned goes on in the background.
    pub fn tool_still_runs(&self) -> bool {
        let response = self.fields.object("tool_response");
        response.raw("backgroundTaskId").is_some() || response.raw("taskId").is_some()
    }

    /// Every call of one response, denied ones included, on PostToolBatch.
    pub fn batch(&self) -> Vec<ToolCall<'a>> {
        let calls = self.fields.objects("tool_calls");
        calls.iter().filter_map(ToolCall::from_fields).collect()
    }
}

fn is_task_notice(prompt: &str) -> bool {
    prompt.trim_start().starts_with("<task-notification>")
}
