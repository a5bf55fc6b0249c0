//! Google's Gemini CLI.

mod transcript;

use std::path::PathBuf;

use alfred_base::fields::Fields;
use alfred_base::{Environment, files};
use alfred_core::Project;
use alfred_protocol::EventName as E;
use serde_json::{Value, json};

use crate::client::Abilities;
use crate::dialect::setup::{Files, Form, Hooks, Launch, Server};
use crate::dialect::{ABILITIES, Dialect, Payload, Tools, line, settings, settings_at};
use crate::edit::document::Syntax;
use crate::registrar::{Finding, PROGRAM};
use crate::said::Said;
use crate::transcripts::texts;

pub(crate) static GEMINI: Dialect = Dialect {
    name: "gemini",
    title: "Gemini CLI",
    // Without a terminal it waits for ever on a question, and nothing tells a hook whether it has one.
    abilities: Abilities { is_deaf_on: &[E::PreToolUse], ..ABILITIES },
    project_variable: Some("GEMINI_PROJECT_DIR"),
    session_variable: "GEMINI_SESSION_ID",
    shell_variable: "GEMINI_CLI",
    hides_approval: true,
    sandbox_variable: "",
    // PreCompress comes before every request to the model.
    events: &[
        (E::SessionStart, "SessionStart"),
        (E::UserPromptSubmit, "BeforeAgent"),
        (E::PreToolUse, "BeforeTool"),
        (E::Notification, "Notification"),
        (E::PostToolUse, "AfterTool"),
        (E::Stop, "AfterAgent"),
        (E::SessionEnd, "SessionEnd"),
    ],
    tools: TOOLS,
    // `gemini hooks migrate` copies Claude Code's entries.
    mark: Some("timestamp"),
    translate,
    answer,
    files: Files {
        programs: &["gemini"],
        user_folder,
        hooks: SETTINGS,
        form: Form::Json {
            syntax: Syntax::WithComments,
            has_groups: true,
            timeout: ("timeout", 1000),
            hurried: &[],
            has_names: true,
        },
        launch: Launch::InRoot,
        server: Some((
            SETTINGS,
            Server::Json(Syntax::WithComments, |program| json!({"command": program, "args": ["mcp"]})),
        )),
        command: Some((
            ["commands/alfred/undo.toml", ".gemini/commands/alfred/undo.toml"],
            include_str!("../../../../templates/clients/undo-command.toml"),
        )),
        switches: &[SETTINGS],
        switched_off_by,
        trust: |_| String::new(),
        skips,
    },
    transcripts: transcript::of_project,
    row_reader: |_| Box::<transcript::Reader>::default(),
    call_fate: |_, _, _| None,
    last_typed: |_| None,
};

const SETTINGS: [&str; 2] = ["settings.json", ".gemini/settings.json"];

const TOOLS: Tools = Tools {
    names: &[
        ("run_shell_command", "Bash"),
        ("write_file", "Write"),
        ("replace", "Edit"),
        ("read_file", "Read"),
        ("read_many_files", "Read"),
        ("list_directory", "LS"),
        ("glob", "Glob"),
        ("grep_search", "Grep"),
        ("web_fetch", "WebFetch"),
        ("google_web_search", "WebSearch"),
        ("write_todos", "TodoWrite"),
        ("update_topic", "TodoWrite"),
        ("ask_user", "AskUserQuestion"),
        ("enter_plan_mode", "EnterPlanMode"),
        ("exit_plan_mode", "ExitPlanMode"),
        ("invoke_agent", "Agent"),
        ("complete_task", "TaskUpdate"),
        ("activate_skill", "SlashCommand"),
        ("list_background_processes", "TaskList"),
        ("read_background_output", "TaskOutput"),
    ],
    keys: &[("allow_multiple", "replace_all")],
    folder_key: "dir_path",
};

/// Whether the MCP client of this `name` makes up a structured result from a reply's text when it gets none, and then
/// fails unless that is an object.
pub fn needs_structured_replies(name: &str) -> bool {
    name.starts_with("gemini-cli")
}

fn user_folder(environment: &Environment) -> PathBuf {
    environment.path("GEMINI_CLI_HOME").unwrap_or_else(|| environment.home.clone()).join(".gemini")
}

fn translate(payload: &mut Payload<'_>) -> Option<()> {
    let mcp = payload.given.object("mcp_context");
    let mcp = mcp.text("server_name").zip(mcp.text("tool_name"));
    payload.translate_call(mcp.as_ref().map(|(server, tool)| (&**server, &**tool)));
    let Payload { given, object, .. } = payload;
    // It takes a new id whenever it falls back to another model, in the middle of a call too.
    let first_id = given.text("transcript_path").and_then(|path| transcript::session(path.as_ref()));
    first_id.iter().for_each(|id| object.set("session_id", id));
    object.set("prompt", given.text("prompt").filter(|_| payload.name == E::UserPromptSubmit).as_deref().map(typed));
    object.set("last_assistant_message", given.text("prompt_response").filter(|text| text != "[no response text]"));
    if given.text("notification_type").is_some_and(|kind| kind == "ToolPermission") {
        object.set("notification_type", "permission_prompt");
    }
    if payload.name == E::PostToolUse {
        translate_result(payload, &payload.given.object("tool_response"));
    }
    Some(())
}

fn translate_result(payload: &mut Payload<'_>, response: &Fields<'_>) {
    let text = texts(response, "llmContent").join("\n");
    match response.object("error").text("message") {
        Some(error) => payload.set_error(&error),
        None if !payload.is_command() => {
            let original = response.object("returnDisplay").text("originalContent");
            payload.object.set("tool_response", json!({"file": {"content": text}, "originalFile": original}));
        }
        None => match command_result(&text) {
            (output, _)
                if output.starts_with("Command moved to background")
                    || output.starts_with("Command is running in background") =>
            {
                payload.set_launched(output)
            }
            (output, exit_code) => payload.set_output(output, exit_code),
        },
    }
}

/// The output and the exit code in what the model is told of a command.
fn command_result(text: &str) -> (&str, Option<i64>) {
    let inner = text.strip_prefix("<untrusted_context>\n").and_then(|text| text.strip_suffix("\n</untrusted_context>"));
    let text = inner.unwrap_or(text);
    let text = text.rsplit_once("\nProcess Group PGID: ").map_or(text, |(before, _)| before);
    let coded =
        text.rsplit_once("\nExit Code: ").and_then(|(before, code)| Some((before, code.lines().next()?.parse().ok()?)));
    let output = coded.map_or(text, |(before, _)| before);
    let output = output.strip_prefix("Output: ").unwrap_or(output);
    (if output == "(empty)" { "" } else { output }, coded.map(|(_, code)| code))
}

/// Without a terminal, the context of a conversation's start comes back at the head of its prompt.
fn typed(mut prompt: &str) -> &str {
    while let Some((_, rest)) =
        prompt.strip_prefix("<hook_context>").and_then(|rest| rest.split_once("</hook_context>"))
    {
        prompt = rest.trim_start();
    }
    prompt.split("<hook_context>").next().unwrap_or_default().trim_end()
}

fn answer(name: Option<E>, said: Said) -> Vec<u8> {
    let event = name.and_then(|name| GEMINI.event_name(name));
    let specific = match (&said.context, &said.input) {
        (_, Some(input)) => json!({"hookEventName": event, "tool_input": input}),
        (Some(context), None) => json!({"hookEventName": event, "additionalContext": context}),
        (None, None) => Value::Null,
    };
    // It shows nothing of a call that is refused.
    let refusal = said.reason().filter(|_| name == Some(E::PreToolUse));
    line(json!({
        "continue": true,
        "decision": said.reason().map(|_| "deny"),
        "reason": said.reason(),
        "systemMessage": refusal.or(said.message.as_deref()),
        "hookSpecificOutput": specific,
    }))
}

fn switched_off_by(text: &str) -> Option<&'static str> {
    let switches = &settings(text)["hooksConfig"];
    let names_ours = switches["disabled"].to_string().contains(PROGRAM);
    (switches["enabled"] == false)
        .then_some("hooksConfig.enabled to false")
        .or(names_ours.then_some("hooksConfig.disabled"))
}

fn skips(environment: &Environment, project: &Project, hooks: &Hooks) -> Option<Finding> {
    let start = environment.agent.project_folder.as_ref().unwrap_or(&environment.cwd);
    if hooks.is_projects && files::resolve(start) != project.root {
        let fix = "start it in the project's root, or run `alfred-hooks init --scope user`";
        return Some(Finding::warning(
            "Gemini CLI skips project scope when it starts in a subfolder such as this one",
            fix,
        ));
    }
    let folders = settings_at(&user_folder(environment).join("trustedFolders.json"));
    let rule = project.root.ancestors().find_map(|folder| folders[&*folder.to_string_lossy()].as_str());
    // A hook that asks has been started, so the folder is trusted.
    let is_skipped = rule.map_or(hooks.is_projects, |rule| rule == "DO_NOT_TRUST")
        && environment.variable("GEMINI_PROJECT_DIR").is_none();
    is_skipped.then(|| {
        Finding::warning(
            "Gemini CLI skips the hooks in a folder that you have not trusted",
            "start `gemini` here and trust the folder, or type /permissions there",
        )
    })
}
