//! Tool calls, and what each tool can do to files.

use std::path::PathBuf;

use crate::Fields;

/// The client's tools that change no file themselves. A subagent's or skill's calls arrive as
/// events of their own.
const READING_TOOLS: &[&str] = &[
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

#[derive(Clone, Debug)]
pub struct ToolCall<'a> {
    pub name: String,
    pub id: Option<String>,
    pub input: Fields<'a>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolAction {
    /// Changes no file.
    Read,
    /// Runs this shell command.
    Shell(String),
    /// Changes this file and no other. The path may be relative to the event's `cwd`.
    EditFile(PathBuf),
    /// May do anything: MCP tools, tools newer than this program, calls with a field missing.
    Unknown,
}

impl<'a> ToolCall<'a> {
    /// The names of tools whose action is always [`ToolAction::Read`].
    pub const READING: &'static [&'static str] = READING_TOOLS;

    pub(crate) fn from_fields(fields: &Fields<'a>) -> Option<Self> {
        Some(Self {
            name: fields.text("tool_name")?,
            id: fields.text("tool_use_id"),
            input: fields.object("tool_input"),
        })
    }

    pub fn action(&self) -> ToolAction {
        let action = match self.name.as_str() {
            "Bash" | "Monitor" | "PowerShell" => self.command().map(ToolAction::Shell),
            "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => self.file_path().map(ToolAction::EditFile),
            _ if self.only_reads() => Some(ToolAction::Read),
            _ => None,
        };
        action.unwrap_or(ToolAction::Unknown)
    }

    /// Whether the tool changes no file, whatever its input.
    pub fn only_reads(&self) -> bool {
        READING_TOOLS.contains(&self.name.as_str())
            || OWN_TOOL_PREFIXES.iter().any(|prefix| self.name.starts_with(prefix))
    }

    /// Whether the call deletes the worktree that the agent is in, and its branch.
    pub fn removes_worktree(&self) -> bool {
        self.discards_worktree()
            || self.name == "ExitWorktree" && self.input.text("action").as_deref() == Some("remove")
    }

    /// Whether the call deletes the worktree that the agent is in, with work that is nowhere else.
    pub fn discards_worktree(&self) -> bool {
        self.name == "ExitWorktree" && self.input.flag("discard_changes")
    }

    pub fn command(&self) -> Option<String> {
        self.input.text("command")
    }

    /// The file that the call names, whether it reads or writes it.
    pub fn file_path(&self) -> Option<PathBuf> {
        let path = self.input.text("file_path").or_else(|| self.input.text("notebook_path"));
        path.filter(|path| !path.is_empty()).map(PathBuf::from)
    }

    /// The text that an editing tool is about to put in its file.
    pub fn new_text(&self) -> Option<String> {
        let of = |input: &Fields<'_>| ["content", "new_string", "new_source"].iter().find_map(|key| input.text(key));
        of(&self.input).or_else(|| {
            let edits: Vec<String> = self.input.objects("edits").iter().filter_map(of).collect();
            (!edits.is_empty()).then(|| edits.join("\n"))
        })
    }

    /// How many edits a MultiEdit call makes.
    pub fn edit_count(&self) -> usize {
        self.input.objects("edits").len()
    }
}
