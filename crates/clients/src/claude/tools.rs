//! The client's tools, and their inputs.

use alfred_base::fields::Fields;
use alfred_protocol::{Replacement, ToolAction, ToolCall, ToolFile};

/// The client's tools that change no file themselves. A subagent's or skill's calls arrive as
/// events of their own.
pub(super) const READING: &[&str] = &[
    "Agent",
    "AskUserQuestion",
    "BashOutput",
    "EnterPlanMode",
    "ExitPlanMode",
    "Glob",
    "Grep",
    "KillShell",
    "LS",
    "LSP",
    "ListMcpResourcesTool",
    "NotebookRead",
    "Read",
    "ReadMcpResourceTool",
    "SendMessage",
    "Skill",
    "SlashCommand",
    "Task",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskStop",
    "TaskUpdate",
    "TodoRead",
    "TodoWrite",
    "ToolSearch",
    "WebFetch",
    "WebSearch",
];

/// Our MCP server's tools, registered directly or by the plugin.
const OWN_TOOL_PREFIXES: &[&str] = &["mcp__alfred__", "mcp__plugin_alfred_alfred__"];

const SHELLS: &[&str] = &["Bash", "Monitor", "PowerShell"];
const EDITORS: &[&str] = &["Edit", "MultiEdit", "NotebookEdit", "Write"];
const OTHERS: &[&str] = &["EnterWorktree", "ExitWorktree"];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    [READING, SHELLS, EDITORS, OTHERS].into_iter().flatten().copied()
}

pub(super) fn call(name: String, id: Option<String>, input: Fields<'_>) -> ToolCall<'_> {
    let (command, mut file) = (input.text("command"), file(&input));
    // A search that shows lines reads its file as `Read` does.
    if name == "Grep" && input.text("output_mode").as_deref() == Some("content") {
        file.path = input.text("path").unwrap_or_default().into();
    }
    let discards = input.flag("discard_changes");
    let action = match name.as_str() {
        name if SHELLS.contains(&name) && command.is_some() => ToolAction::Shell,
        name if EDITORS.contains(&name) && !file.path.as_os_str().is_empty() => ToolAction::Edit,
        name if READING.contains(&name) || OWN_TOOL_PREFIXES.iter().any(|own| name.starts_with(own)) => {
            ToolAction::Read
        }
        "ExitWorktree" if discards || input.text("action").as_deref() == Some("remove") => {
            ToolAction::RemoveWorktree { discards }
        }
        _ => ToolAction::Unknown,
    };
    ToolCall {
        // A skill's inline commands have no end of their own, and are over when the skill has loaded.
        has_parts: name == "Skill",
        about: input.text("subagent_type").or_else(|| input.text("pattern")),
        files: Vec::from_iter((file != ToolFile::default()).then_some(file)),
        name,
        id,
        action,
        command,
        input,
    }
}

fn file(input: &Fields<'_>) -> ToolFile {
    let replacement = |edit: &Fields<'_>| {
        let new = edit.text("new_string").or_else(|| edit.text("new_source"))?;
        Some(Replacement { old: edit.text("old_string"), new, is_everywhere: edit.flag("replace_all") })
    };
    ToolFile {
        path: input.text("file_path").or_else(|| input.text("notebook_path")).unwrap_or_default().into(),
        content: input.text("content"),
        replacements: input.objects("edits").iter().chain([input]).filter_map(replacement).collect(),
        original: None,
    }
}
