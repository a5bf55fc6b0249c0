//! OpenCode, which has plugins in place of hooks. Ours sends Claude Code's JSON with OpenCode's tools.

mod transcript;

use std::path::PathBuf;

use alfred_base::Environment;
use alfred_protocol::EventName as E;
use serde_json::json;

use crate::client::Abilities;
use crate::dialect::setup::{Files, Form, Launch};
use crate::dialect::{ABILITIES, Dialect, Payload, Tools, line};

pub(crate) static OPENCODE: Dialect = Dialect {
    name: "opencode",
    title: "OpenCode",
    abilities: Abilities { names_turns: true, reports_questions: true, is_deaf_on: &[E::PreToolUse], ..ABILITIES },
    project_variable: None,
    session_variable: "OPENCODE_SESSION_ID",
    shell_variable: "OPENCODE",
    hides_approval: false,
    sandbox_variable: "",
    events: &[
        (E::SessionStart, "SessionStart"),
        (E::UserPromptSubmit, "UserPromptSubmit"),
        (E::PreToolUse, "PreToolUse"),
        (E::PermissionRequest, "PermissionRequest"),
        (E::PostToolUse, "PostToolUse"),
        (E::PostToolUseFailure, "PostToolUseFailure"),
        (E::SubagentStop, "SubagentStop"),
        (E::Stop, "Stop"),
        (E::StopFailure, "StopFailure"),
        (E::Interrupt, "Interrupt"),
        (E::SessionEnd, "SessionEnd"),
    ],
    tools: TOOLS,
    mark: None,
    translate,
    answer: |_, said| {
        line(
            json!({"continue": true, "deny": said.reason(), "context": said.context, "message": said.message, "input": said.input}),
        )
    },
    files: Files {
        programs: &["opencode"],
        user_folder: |environment| base_folder(environment, "XDG_CONFIG_HOME", ".config"),
        hooks: ["plugins/alfred.js", ".opencode/plugins/alfred.js"],
        form: Form::Plugin(include_str!("../../../../templates/clients/opencode-plugin.js")),
        launch: Launch::InRoot,
        server: None,
        command: None,
        switches: &[],
        switched_off_by: |_| None,
        trust: |_| String::new(),
        skips: |_, _, _| None,
    },
    transcripts: transcript::of_project,
    row_reader: |_| Box::<transcript::Reader>::default(),
    call_fate: |_, _, _| None,
    last_typed: |_| None,
};

const TOOLS: Tools = Tools {
    names: &[
        ("bash", "Bash"),
        ("write", "Write"),
        ("edit", "Edit"),
        ("apply_patch", "Edit"),
        ("read", "Read"),
        ("list", "LS"),
        ("glob", "Glob"),
        ("grep", "Grep"),
        ("lsp", "LSP"),
        ("webfetch", "WebFetch"),
        ("websearch", "WebSearch"),
        ("codesearch", "WebSearch"),
        ("todowrite", "TodoWrite"),
        ("todoread", "TodoRead"),
        ("question", "AskUserQuestion"),
        ("task", "Agent"),
        ("skill", "SlashCommand"),
        ("plan_enter", "EnterPlanMode"),
        ("plan_exit", "ExitPlanMode"),
    ],
    keys: &[
        ("filePath", "file_path"),
        ("oldString", "old_string"),
        ("newString", "new_string"),
        ("replaceAll", "replace_all"),
    ],
    folder_key: "workdir",
};

/// It keeps to these on every platform.
fn base_folder(environment: &Environment, variable: &str, default: &str) -> PathBuf {
    environment.path(variable).unwrap_or_else(|| environment.home.join(default)).join("opencode")
}

fn translate(payload: &mut Payload<'_>) -> Option<()> {
    let [server, name] = ["mcp_server", "tool_name"].map(|key| payload.given.text(key).unwrap_or_default());
    let is_built_in = TOOLS.names.iter().any(|(own, _)| *own == name);
    let tool = name.strip_prefix(&format!("{server}_")).filter(|_| !is_built_in);
    payload.translate_call(tool.map(|tool| (&*server, tool)));
    payload.object.set("prompt", payload.given.text("prompt").as_deref().map(typed));
    if payload.name == E::PostToolUse && payload.is_command() {
        let exit_code = payload.given.raw("exit_code").and_then(|code| code.parse().ok());
        payload.set_output(&payload.given.text("tool_response").unwrap_or_default(), exit_code);
    }
    Some(())
}

/// `opencode run` puts a prompt that has spaces in quotes.
fn typed(prompt: &str) -> String {
    let inner = prompt.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let is_one_word = |inner: &&str| inner.contains(' ') && !inner.replace("\\\"", "").contains('"');
    inner.filter(is_one_word).map_or_else(|| prompt.to_owned(), |inner| inner.replace("\\\"", "\""))
}
