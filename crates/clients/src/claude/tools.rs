//! The client's tools, and their inputs.

use alfred_base::fields::Fields;
use alfred_base::stamp::Stamp;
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

/// Starts the id of a call whose client gives it none.
const MADE_UP: &str = "paired-";

/// The tools' names in the JSON that scripts get.
pub fn script_tool_names() -> Vec<&'static str> {
    [READING, SHELLS, EDITORS, OTHERS].concat()
}

/// An id that both ends of a call of tool `name` come to, from what it does. `input` has its members' JSON.
pub fn made_up_id<'a>(name: &str, input: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    const EFFECTS: [&str; 6] = ["command", "file_path", "content", "old_string", "new_string", "patch"];
    let is_known = SHELLS.contains(&name) || EDITORS.contains(&name);
    let mut input = Vec::from_iter(input.filter(|(key, _)| !is_known || EFFECTS.contains(key)));
    input.sort_unstable();
    format!("{MADE_UP}{:016x}", Stamp::of_value((name, input)).0)
}

pub(crate) fn call(name: String, id: Option<String>, input: Fields<'_>) -> ToolCall<'_> {
    let (command, mut file) = (input.text("command"), file(&input));
    // A search that shows lines reads its file as `Read` does.
    if name == "Grep" && input.text("output_mode").as_deref() == Some("content") {
        file.path = input.text("path").unwrap_or_default().into();
    }
    let patched = if name == "Edit" { input.objects("patch") } else { Vec::new() };
    let mut files = Vec::from_iter(patched.iter().map(self::file));
    files.extend((file != ToolFile::default()).then_some(file));
    let names_its_files = files.first().is_some_and(|file| !file.path.as_os_str().is_empty());
    let discards = input.flag("discard_changes");
    let action = match name.as_str() {
        name if SHELLS.contains(&name) && command.is_some() => ToolAction::Shell,
        name if EDITORS.contains(&name) && names_its_files => ToolAction::Edit,
        name if READING.contains(&name) || OWN_TOOL_PREFIXES.iter().any(|own| name.starts_with(own)) => {
            ToolAction::Read
        }
        "ExitWorktree" if discards || input.text("action").as_deref() == Some("remove") => {
            ToolAction::RemoveWorktree { discards }
        }
        _ => ToolAction::Unknown,
    };
    // Such an id follows the input, which a step may have rewritten.
    let id = id.map(|id| if id.starts_with(MADE_UP) { made_up_id(&name, input.members()) } else { id });
    ToolCall {
        // A skill's inline commands have no end of their own, and are over when the skill has loaded.
        has_parts: name == "Skill",
        may_write_elsewhere: input.flag("may_write_elsewhere"),
        about: input.text("subagent_type").or_else(|| input.text("pattern")),
        files,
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
    let edits = input.objects("edits");
    ToolFile {
        path: input.text("file_path").or_else(|| input.text("notebook_path")).unwrap_or_default().into(),
        content: input.text("content"),
        replacements: edits.iter().chain(edits.is_empty().then_some(input)).filter_map(replacement).collect(),
        original: None,
    }
}
