//! OpenAI's Codex CLI. Its JSON is Claude Code's, but for patches and results.

mod transcript;
mod trust;

use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_protocol::EventName as E;
use serde_json::json;

use crate::claude::Answer;
use crate::client::Abilities;
use crate::dialect::setup::{Files, Form, Launch, Server, UNDO_SKILL};
use crate::dialect::{ABILITIES, Dialect, Payload, Tools, line};
use crate::edit::document::Syntax;
use crate::said::Said;

pub(crate) static CODEX: Dialect = Dialect {
    name: "codex",
    title: "Codex",
    // It takes a new input only with an `allow`.
    abilities: Abilities {
        rewrites: false,
        reports_end: false,
        keeps_commands: true,
        tries_before_asking: true,
        reports_questions: true,
        ..ABILITIES
    },
    project_variable: None,
    session_variable: "CODEX_SESSION_ID",
    shell_variable: "CODEX_THREAD_ID",
    hides_approval: true,
    sandbox_variable: "CODEX_SANDBOX_NETWORK_DISABLED",
    events: &[
        (E::SessionStart, "SessionStart"),
        (E::UserPromptSubmit, "UserPromptSubmit"),
        (E::PreToolUse, "PreToolUse"),
        (E::PermissionRequest, "PermissionRequest"),
        (E::PostToolUse, "PostToolUse"),
        (E::SubagentStart, "SubagentStart"),
        (E::SubagentStop, "SubagentStop"),
        (E::PreCompact, "PreCompact"),
        (E::PostCompact, "PostCompact"),
        (E::Stop, "Stop"),
        (E::Interrupt, "Interrupt"),
        (E::SessionEnd, "SessionEnd"),
    ],
    tools: TOOLS,
    mark: None,
    translate,
    answer,
    files: Files {
        programs: &["codex"],
        user_folder,
        hooks: ["hooks.json", ".codex/hooks.json"],
        form: Form::Json {
            syntax: Syntax::Strict,
            has_groups: true,
            timeout: ("timeout", 1),
            hurried: &[E::Interrupt, E::SessionEnd],
            has_names: false,
        },
        launch: Launch::InAnyFolder,
        server: Some((CONFIG, Server::Toml)),
        command: Some((["skills/alfred-undo/SKILL.md", ".codex/skills/alfred-undo/SKILL.md"], UNDO_SKILL)),
        switches: &[CONFIG],
        switched_off_by: trust::switched_off_by,
        trust: trust::states,
        skips: trust::skips,
    },
    transcripts: transcript::of_project,
    row_reader: |_| Box::<transcript::Reader>::default(),
    call_fate: |path, id, _| transcript::call_fate(path, id),
    last_typed: transcript::last_typed,
};

const CONFIG: [&str; 2] = ["config.toml", ".codex/config.toml"];

const TOOLS: Tools = Tools {
    names: &[
        ("apply_patch", "Edit"),
        ("view_image", "Read"),
        ("update_plan", "TodoWrite"),
        ("request_user_input", "AskUserQuestion"),
        ("tool_search", "ToolSearch"),
        ("list_mcp_resources", "ListMcpResourcesTool"),
        ("list_mcp_resource_templates", "ListMcpResourcesTool"),
        ("read_mcp_resource", "ReadMcpResourceTool"),
        ("spawn_agent", "Agent"),
        ("collaborationspawn_agent", "Agent"),
        ("collaborationwait_agent", "TaskOutput"),
        ("collaborationlist_agents", "TaskList"),
        ("collaborationsend_message", "SendMessage"),
        ("collaborationfollowup_task", "SendMessage"),
        ("collaborationinterrupt_agent", "TaskStop"),
    ],
    keys: &[("path", "file_path")],
    folder_key: "",
};

fn user_folder(environment: &Environment) -> PathBuf {
    environment.path("CODEX_HOME").unwrap_or_else(|| environment.home.join(".codex"))
}

fn translate(payload: &mut Payload<'_>) -> Option<()> {
    // A subagent has turns of its own, and its work belongs to the one that the user began.
    if payload.given.raw("agent_id").is_none() {
        payload.object.set("prompt_id", payload.given.text("turn_id"));
    }
    let is_patch = payload.given.text("tool_name").is_some_and(|name| name == "apply_patch");
    // A command that is only a patch comes again as that patch, and has no end of its own.
    if let Some(command) = payload.given.text("parent_tool_use_id").filter(|_| is_patch) {
        payload.object.set("tool_use_id", command);
    }
    payload.translate_call(None);
    if payload.name == E::PostToolUse && payload.is_command() {
        let call = payload.given.text("transcript_path").zip(payload.given.text("tool_use_id"));
        let exit_code = call.and_then(|(path, id)| transcript::exit_code(Path::new(&path), &id));
        payload.set_output(&payload.given.text("tool_response").unwrap_or_default(), exit_code);
    }
    Some(())
}

fn answer(name: Option<E>, said: Said) -> Vec<u8> {
    // It takes no other member there.
    if name == Some(E::Interrupt) {
        return line(json!({"systemMessage": said.message}));
    }
    Answer::new(name.map(|name| if name.follows_tool() { E::PostToolUse } else { name }), said).to_bytes()
}
