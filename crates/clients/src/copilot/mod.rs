//! GitHub's Copilot CLI, in the dialect that it speaks to entries whose events have Claude Code's names.

mod transcript;

use std::path::PathBuf;

use alfred_base::Environment;
use alfred_core::Project;
use alfred_protocol::{Decision, EventName as E};
use serde_json::{Value, json};

use crate::client::{Abilities, Asking};
use crate::dialect::setup::{Files, Form, Hooks, Launch, Server, UNDO_SKILL};
use crate::dialect::{ABILITIES, Dialect, Payload, Tools, line, settings, settings_at};
use crate::edit::document::Syntax;
use crate::registrar::Finding;
use crate::said::Said;

pub(crate) static COPILOT: Dialect = Dialect {
    name: "copilot",
    title: "Copilot CLI",
    abilities: Abilities { asks: Asking::OrRefuses, ..ABILITIES },
    project_variable: Some("COPILOT_PROJECT_DIR"),
    session_variable: "COPILOT_AGENT_SESSION_ID",
    shell_variable: "COPILOT_CLI",
    hides_approval: false,
    sandbox_variable: "",
    // Its PermissionRequest comes before every call, asked about or not.
    events: &[
        (E::SessionStart, "SessionStart"),
        (E::UserPromptSubmit, "UserPromptSubmit"),
        (E::PreToolUse, "PreToolUse"),
        (E::Notification, "Notification"),
        (E::PostToolUse, "PostToolUse"),
        (E::PostToolUseFailure, "PostToolUseFailure"),
        (E::SubagentStop, "SubagentStop"),
        (E::PreCompact, "PreCompact"),
        (E::Stop, "Stop"),
        (E::SessionEnd, "SessionEnd"),
    ],
    tools: TOOLS,
    mark: Some("timestamp"),
    translate,
    answer,
    files: Files {
        programs: &["copilot"],
        user_folder,
        hooks: ["hooks/alfred.json", ".github/hooks/alfred.json"],
        form: Form::Json {
            syntax: Syntax::Strict,
            has_groups: false,
            timeout: ("timeoutSec", 1),
            hurried: &[],
            has_names: false,
        },
        launch: Launch::InRoot,
        server: Some((
            SERVERS,
            Server::Json(
                Syntax::WithComments,
                |program| json!({"type": "stdio", "command": program, "args": ["mcp"], "tools": ["*"]}),
            ),
        )),
        command: Some((["skills/alfred-undo/SKILL.md", ".github/skills/alfred-undo/SKILL.md"], UNDO_SKILL)),
        switches: &[
            ["settings.json", ".github/copilot/settings.json"],
            ["config.json", ".github/copilot/settings.local.json"],
        ],
        switched_off_by: |text| (settings(text)["disableAllHooks"] == true).then_some("disableAllHooks"),
        trust: |_| String::new(),
        skips,
    },
    transcripts: transcript::of_project,
    row_reader: |_| Box::<transcript::Reader>::default(),
    call_fate: transcript::call_fate,
    last_typed: |_| None,
};

const SERVERS: [&str; 2] = ["mcp-config.json", ".github/mcp.json"];

/// Hooks get most of these under Claude Code's names already, and transcripts none.
const TOOLS: Tools = Tools {
    names: &[
        ("bash", "Bash"),
        ("create", "Write"),
        ("edit", "Edit"),
        ("apply_patch", "Edit"),
        ("view", "Read"),
        ("grep", "Grep"),
        ("rg", "Grep"),
        ("glob", "Glob"),
        ("task", "Agent"),
        ("web_fetch", "WebFetch"),
        ("fetch_copilot_cli_documentation", "WebFetch"),
        ("ask_user", "AskUserQuestion"),
        ("skill", "SlashCommand"),
        ("read_bash", "BashOutput"),
        ("stop_bash", "KillShell"),
        ("list_bash", "TaskList"),
        ("list_agents", "TaskList"),
        ("read_agent", "TaskOutput"),
        ("write_agent", "SendMessage"),
        ("report_intent", "TodoWrite"),
        // The conversation's own lists.
        ("sql", "TodoWrite"),
        ("session_store_sql", "TodoRead"),
    ],
    keys: &[("path", "file_path"), ("file_text", "content"), ("old_str", "old_string"), ("new_str", "new_string")],
    folder_key: "",
};

fn user_folder(environment: &Environment) -> PathBuf {
    environment.path("COPILOT_HOME").unwrap_or_else(|| environment.home.join(".copilot"))
}

fn translate(payload: &mut Payload<'_>) -> Option<()> {
    let Payload { given, object, environment, name, .. } = payload;
    // A subagent has a session of its own, and both kinds of stop.
    if *name == E::Stop && given.raw("agent_id").is_some() {
        return None;
    }
    let session = ["parent_agent_id", "session_id", "sessionId"].iter().find_map(|key| given.text(key));
    let events =
        session.as_ref().map(|id| user_folder(environment).join("session-state").join(id).join("events.jsonl"));
    let transcript = given.text("transcript_path").map(PathBuf::from).or(events);
    object.set("session_id", session);
    object.set("transcript_path", transcript.as_ref().map(|path| path.to_string_lossy()));
    object
        .set("source", given.text("source").map(|source| if source == "new" { "startup".to_owned() } else { source }));
    given.text("prompt").as_deref().and_then(typed_skill).iter().for_each(|typed| object.set("prompt", typed));
    if *name == E::Stop {
        object.set(
            "last_assistant_message",
            transcript.and_then(|path| transcript::last_answer(&path, crate::transcripts::time(given))),
        );
    }
    let tool = given.text("tool_name").unwrap_or_default();
    payload.translate_call(mcp_tool(payload.environment, &tool));
    if payload.object.take("tool_result").is_some() {
        let text = payload.given.object("tool_result").text("text_result_for_llm").unwrap_or_default();
        match command_result(&text) {
            _ if !payload.is_command() => payload.object.set("tool_response", &text),
            (output, None) if text.contains("shellId") => payload.set_launched(output),
            (output, exit_code) => payload.set_output(output, exit_code),
        }
    }
    Some(())
}

/// What the user has typed, if `prompt` is the skill that the terminal interface has put in its place.
fn typed_skill(prompt: &str) -> Option<String> {
    let (name, skill) = prompt.strip_prefix("The user explicitly invoked the \"")?.split_once('"')?;
    let arguments = skill.rsplit_once("\n</skill-context>")?.0.rsplit_once("\nARGUMENTS: ");
    Some(arguments.map_or_else(|| name.to_owned(), |(_, arguments)| format!("{name} {arguments}")))
}

/// The output and the exit code in what the model is told of a command. One that is still running has no code.
fn command_result(text: &str) -> (&str, Option<i64>) {
    let coded = text.rsplit_once("\n<").and_then(|(output, last)| {
        Some((output, last.split_once(" with exit code ")?.1.split_once('>')?.0.parse().ok()?))
    });
    coded.map_or((text, None), |(output, code)| (output, Some(code)))
}

/// A dash joins a server's name to its tool's, and either may have more.
fn mcp_tool<'a>(environment: &Environment, name: &'a str) -> Option<(&'a str, &'a str)> {
    let first = name.split_once('-')?;
    let lists = [user_folder(environment).join(SERVERS[0]), SERVERS[1].into(), ".mcp.json".into()];
    let lists = lists.map(|path| settings_at(&environment.cwd.join(path)));
    let is_server = |server: &str| {
        server == "github-mcp-server" || lists.iter().any(|list| list["mcpServers"].get(server).is_some())
    };
    let mut splits = name.rmatch_indices('-').map(|(at, _)| (&name[..at], &name[at + 1..]));
    Some(splits.find(|(server, _)| is_server(server)).unwrap_or(first))
}

fn answer(name: Option<E>, said: Said) -> Vec<u8> {
    let mut answer = json!({"continue": true, "additionalContext": said.context});
    match (name, &said.decision) {
        (Some(E::PreToolUse), decision) if decision.is_some() || said.input.is_some() => {
            let mut specific = json!({"hookEventName": "PreToolUse"});
            if let Some(decision) = decision {
                specific["permissionDecision"] =
                    if matches!(decision, Decision::Ask(_)) { "ask" } else { "deny" }.into();
                specific["permissionDecisionReason"] = decision.reason().into();
            }
            said.input.iter().for_each(|input| specific["updatedInput"] = json!(input));
            answer["hookSpecificOutput"] = specific;
        }
        (_, Some(decision)) => (answer["decision"], answer["reason"]) = ("block".into(), decision.reason().into()),
        (_, None) => {}
    }
    let shown = said.message.map(|message| line(json!({"type": "progress", "message": message})));
    [shown.unwrap_or_default(), line(answer)].concat()
}

/// A hook that asks has been started from a project's file, which shows that the client reads those.
fn skips(environment: &Environment, project: &Project, hooks: &Hooks) -> Option<Finding> {
    if !hooks.is_projects || environment.variable("COPILOT_PROJECT_DIR").is_some() {
        return None;
    }
    let config = settings_at(&user_folder(environment).join("config.json"));
    let mut folders = config["trustedFolders"].as_array().into_iter().flatten().filter_map(Value::as_str);
    (!folders.any(|folder| project.root.starts_with(folder))).then(|| {
        let fix = "start `copilot` here and trust the folder for good, or run `alfred-hooks init --scope user`";
        Finding::warning("Copilot CLI skips a project's hooks in a folder that you have not trusted", fix)
    })
}
