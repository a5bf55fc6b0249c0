//! Puts a tool call to the guard.

use std::path::Path;

use alfred_base::files;
use alfred_core::Project;
use alfred_core::checkpoint::Operation;
use alfred_guard::{Analysis, Context};
use alfred_protocol::{ToolAction, ToolCall};

use crate::run::Run;

/// Where other tools, such as an MCP server's, carry a shell command or SQL.
const COMMAND_KEYS: [&str; 3] = ["command", "cmd", "shell_command"];
const SQL_KEYS: [&str; 4] = ["sql", "query", "statement", "sql_query"];
const FOLDER_KEYS: [&str; 4] = ["cwd", "workdir", "working_directory", "directory"];
/// This many edits in one call make it a refactoring.
const REFACTOR_EDITS: usize = 10;

pub fn guard<'a>(run: &'a Run, cwd: &'a Path) -> Context<'a> {
    Context {
        environment: &run.environment,
        settings: &run.settings().guard,
        project: &run.project.root,
        cwd,
        protected: run,
    }
}

pub(super) fn of(run: &Run, cwd: &Path, tool: &ToolCall<'_>) -> Analysis {
    let context = guard(run, cwd);
    match tool.action {
        ToolAction::Read => Analysis { only_reads: true, ..Analysis::default() },
        ToolAction::Shell => context.command(tool.command.as_deref().unwrap_or_default()),
        ToolAction::Edit => edit(tool, context),
        ToolAction::RemoveWorktree { discards } => {
            context.remove_worktree(&Project::locate(&run.environment, cwd).root, discards)
        }
        ToolAction::Unknown => other_tool(tool, context),
    }
}

fn edit(tool: &ToolCall<'_>, context: Context<'_>) -> Analysis {
    let operation = if tool.files.iter().map(|file| file.replacements.len()).sum::<usize>() >= REFACTOR_EDITS {
        Some(Operation::Refactor)
    } else {
        tool.paths().any(|path| is_critical(&context.cwd.join(path))).then_some(Operation::CriticalFile)
    };
    let objections = tool.files.iter().filter_map(|file| {
        let path = context.cwd.join(&file.path);
        context.edit(&path, &|| file.applied_to(&files::read_text(&path).unwrap_or_default()))
    });
    Analysis { operation, objection: objections.max_by_key(|objection| objection.decision), ..Analysis::default() }
}

/// Whether the file steers the agent.
fn is_critical(path: &Path) -> bool {
    let is_named = |names: [&str; 2]| {
        path.file_name().is_some_and(|name| names.iter().any(|known| name.eq_ignore_ascii_case(known)))
    };
    let in_memory = path.parent().is_some_and(|folder| folder.ends_with(".moai/memory"));
    is_named(["CLAUDE.md", "config.json"]) || (in_memory && is_named(["development-guide.md", "spec-metadata.md"]))
}

fn other_tool(tool: &ToolCall<'_>, context: Context<'_>) -> Analysis {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| tool.input.text(key));
    let cwd = context.cwd.join(first_of(&FOLDER_KEYS).unwrap_or_default());
    let context = Context { cwd: &cwd, ..context };
    let mut analysis = first_of(&COMMAND_KEYS).map(|command| context.command(&command)).unwrap_or_default();
    // Nothing says that the command is all that the tool does.
    (analysis.only_reads, analysis.facts.only_checks, analysis.facts.names_all) = (false, false, false);
    // The `query` of a search tool is text to look for.
    let runs_queries = ["sql", "query", "execute", "migration"]
        .iter()
        .any(|word| tool.name.rsplit("__").next().is_some_and(|name| name.contains(word)));
    let sql = if runs_queries { first_of(&SQL_KEYS) } else { tool.input.text("sql") };
    let is_server = !["sqlite", "duckdb"].iter().any(|name| tool.name.contains(name));
    analysis.facts.lasting.extend(sql.as_ref().filter(|_| is_server).and_then(|sql| context.lasting_sql(sql)));
    analysis.objection = analysis.objection.or_else(|| context.sql(&sql?));
    analysis
}
