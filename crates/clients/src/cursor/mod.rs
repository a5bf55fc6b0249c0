//! Cursor, from its documentation and its users' reports: no test runs it.

mod transcript;

use std::path::Path;

use alfred_base::fields::Fields;
use alfred_protocol::EventName as E;
use serde_json::{Value, json};

use crate::client::Abilities;
use crate::dialect::setup::{Files, Form, Launch, Server, UNDO_SKILL};
use crate::dialect::{ABILITIES, Dialect, Payload, Tools, line};
use crate::edit::document::Syntax;
use crate::said::Said;

pub(crate) static CURSOR: Dialect = Dialect {
    name: "cursor",
    title: "Cursor",
    // It takes `ask` before a tool, and runs the tool.
    abilities: Abilities { is_deaf_on: &[E::UserPromptSubmit, E::PreToolUse, E::PostToolUseFailure], ..ABILITIES },
    project_variable: Some("CURSOR_PROJECT_DIR"),
    session_variable: "CURSOR_CONVERSATION_ID",
    shell_variable: "CURSOR_AGENT",
    hides_approval: false,
    sandbox_variable: "CURSOR_SANDBOX",
    events: &[
        (E::SessionStart, "sessionStart"),
        (E::UserPromptSubmit, "beforeSubmitPrompt"),
        (E::PreToolUse, "preToolUse"),
        (E::PostToolUse, "postToolUse"),
        (E::PostToolUseFailure, "postToolUseFailure"),
        (E::MessageDisplay, "afterAgentResponse"),
        (E::PreCompact, "preCompact"),
        (E::Stop, "stop"),
        (E::SessionEnd, "sessionEnd"),
    ],
    tools: TOOLS,
    mark: Some("cursor_version"),
    translate,
    answer,
    files: Files {
        programs: &["cursor", "cursor-agent"],
        user_folder: |environment| environment.home.join(".cursor"),
        hooks: ["hooks.json", ".cursor/hooks.json"],
        form: Form::Json {
            syntax: Syntax::WithComments,
            has_groups: false,
            timeout: ("timeout", 1),
            hurried: &[],
            has_names: false,
        },
        launch: Launch::InRoot,
        server: Some((["mcp.json", ".cursor/mcp.json"], Server::Json(Syntax::WithComments, server))),
        command: Some((["skills/alfred-undo/SKILL.md", ".cursor/skills/alfred-undo/SKILL.md"], UNDO_SKILL)),
        switches: &[],
        switched_off_by: |_| None,
        trust: |_| String::new(),
        skips: |_, _, _| None,
    },
    transcripts: transcript::of_project,
    row_reader: |path| Box::new(transcript::Reader::new(path)),
    call_fate: |_, _, _| None,
    last_typed: |_| None,
};

const TOOLS: Tools = Tools {
    names: &[
        ("Shell", "Bash"),
        ("StrReplace", "Edit"),
        ("ApplyPatch", "Edit"),
        ("Task", "Agent"),
        ("List", "LS"),
        ("SemanticSearch", "Grep"),
        ("ReadLints", "LSP"),
        ("AskQuestion", "AskUserQuestion"),
    ],
    keys: &[("path", "file_path"), ("contents", "content")],
    folder_key: "working_directory",
};

/// It does not start a server in the workspace.
fn server(program: &str) -> Value {
    let command = program.strip_prefix("./").map_or(program.to_owned(), |rest| format!("${{workspaceFolder}}/{rest}"));
    json!({"type": "stdio", "command": command, "args": ["mcp"], "env": {"CLAUDE_PROJECT_DIR": "${workspaceFolder}"}})
}

fn translate(payload: &mut Payload<'_>) -> Option<()> {
    let Payload { given, object, environment, name, .. } = payload;
    let roots: Vec<String> = serde_json::from_str(given.raw("workspace_roots").unwrap_or_default()).unwrap_or_default();
    let start = environment.variable("CURSOR_PROJECT_DIR").map(str::to_owned).or(roots.into_iter().next());
    object.set("cwd", given.text("cwd").filter(|cwd| !cwd.is_empty()).or(start));
    object.set("session_id", given.text("conversation_id").or_else(|| given.text("session_id")));
    object.take("user_email");
    object.set("duration_ms", given.raw("duration").and_then(|time| time.parse::<f64>().ok()).map(|time| time as u64));
    match name {
        E::SessionStart => object.set("source", "startup"),
        E::MessageDisplay => {
            object.rename("text", "delta");
            object.set("message_id", Some(jiff::Timestamp::now().to_string()));
            object.set("final", true);
        }
        E::Stop => {
            let transcript = given.text("transcript_path");
            object.set("last_assistant_message", transcript.and_then(|path| transcript::last_answer(Path::new(&path))));
            object.set("stop_hook_active", given.number("loop_count") > Some(0));
            *name = match given.text("status").as_deref() {
                Some("aborted") => E::Interrupt,
                Some("error") => E::StopFailure,
                _ => E::Stop,
            };
        }
        // A call that was refused has not run.
        E::PostToolUseFailure if given.text("failure_type").as_deref() == Some("permission_denied") => {
            *name = E::PostToolBatch;
            object.set("tool_calls", json!([{"tool_use_id": given.text("tool_use_id")}]));
            ["tool_name", "tool_input"].into_iter().for_each(|key| drop(object.take(key)));
            return Some(());
        }
        _ => object.rename("error_message", "error"),
    }
    let tool = given.text("tool_name").unwrap_or_default();
    // It does not say which server has the tool.
    payload.translate_call(tool.strip_prefix("MCP:").map(|tool| ("cursor", tool)));
    if let Some(output) = payload.given.text("tool_output").filter(|_| payload.is_command()) {
        let result = Fields::parse(&output).unwrap_or_default();
        let printed =
            ["output", "stdout", "stderr"].iter().filter_map(|key| result.text(key)).reduce(|all, more| all + &more);
        // It listens to a failure less than to any other end, so the code goes beside the output.
        payload.object.set_json("exit_code", result.raw("exitCode").unwrap_or("null").to_owned());
        payload.set_output(printed.as_ref().unwrap_or(&output), None);
    }
    Some(())
}

/// Anything but an object blocks the call.
fn answer(name: Option<E>, said: Said) -> Vec<u8> {
    line(match (name, said.reason()) {
        (Some(E::PreToolUse), Some(reason)) => {
            json!({"continue": true, "permission": "deny", "user_message": reason, "agent_message": reason})
        }
        (Some(E::UserPromptSubmit), Some(reason)) => json!({"continue": false, "user_message": reason}),
        (Some(E::Stop), Some(reason)) => json!({"continue": true, "followup_message": reason}),
        (_, reason) => {
            let context = reason
                .into_iter()
                .chain(said.context.as_deref())
                .map(str::to_owned)
                .reduce(|all, more| all + "\n\n" + &more);
            json!({"continue": true, "additional_context": context, "updated_input": said.input})
        }
    })
}
