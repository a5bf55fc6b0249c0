//! Puts a tool call to the guard.

use std::path::{Path, PathBuf};

use alfred_base::files;
use alfred_core::Project;
use alfred_core::checkpoint::Operation;
use alfred_guard::{Analysis, Context, NamedTool, Verb};
use alfred_protocol::{Event, ToolAction, ToolCall};

use super::conversation::Past;
use crate::run::Run;

/// Where other tools, such as an MCP server's, carry a shell command or SQL.
const COMMAND_KEYS: [&str; 3] = ["command", "cmd", "shell_command"];
const SQL_KEYS: [&str; 4] = ["sql", "query", "statement", "sql_query"];
const FOLDER_KEYS: [&str; 4] = ["cwd", "workdir", "working_directory", "directory"];
/// Where they carry a file, and what one that does several things is to do.
const PATH_KEYS: [&str; 6] = ["path", "file_path", "filePath", "file", "relative_path", "local_path"];
const ACTION_KEYS: [&str; 3] = ["action", "operation", "method"];
/// This many edits in one call make it a refactoring.
const REFACTOR_EDITS: usize = 10;

fn guard<'a>(run: &'a Run, cwd: &'a Path) -> Context<'a> {
    Context {
        environment: &run.environment,
        settings: &run.settings().guard,
        project: &run.project.root,
        cwd,
        protected: run,
    }
}

/// A command that was typed, in the conversation that typed it if one did.
pub fn of_command(run: &Run, command: &str) -> Analysis {
    let past = Past::new(run, run.environment.agent.session.as_deref().unwrap_or_default());
    guard(run, &run.environment.cwd).command_in(&past, command)
}

pub(super) fn of(run: &Run, event: &Event<'_>, tool: &ToolCall<'_>) -> Analysis {
    let (cwd, past) = (&run.cwd(event), Past::new(run, &event.session_id));
    let context = guard(run, cwd);
    match tool.action {
        ToolAction::Read => Analysis {
            only_reads: true,
            objection: tool.paths().find_map(|path| context.read(path)),
            ..Analysis::default()
        },
        ToolAction::Shell => context.command_in(&past, tool.command.as_deref().unwrap_or_default()),
        ToolAction::Edit => edit(tool, context),
        ToolAction::RemoveWorktree { discards } => {
            context.remove_worktree(&Project::locate(&run.environment, cwd).root, discards)
        }
        ToolAction::Unknown => other_tool(tool, context, &past),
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
    let objection = objections.max_by_key(|objection| objection.decision);
    let mut analysis = Analysis { operation, objection, ..Analysis::default() };
    analysis.notes.at_once.extend(tool.paths().filter_map(|path| context.note_of_edit(path)));
    analysis
}

/// Whether the file steers the agent.
fn is_critical(path: &Path) -> bool {
    let is_named = |names: [&str; 2]| {
        path.file_name().is_some_and(|name| names.iter().any(|known| name.eq_ignore_ascii_case(known)))
    };
    let in_memory = path.parent().is_some_and(|folder| folder.ends_with(".moai/memory"));
    is_named(["CLAUDE.md", "config.json"]) || (in_memory && is_named(["development-guide.md", "spec-metadata.md"]))
}

fn other_tool(tool: &ToolCall<'_>, context: Context<'_>, past: &Past<'_>) -> Analysis {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| tool.input.text(key));
    let cwd = context.cwd.join(first_of(&FOLDER_KEYS).unwrap_or_default());
    let context = Context { cwd: &cwd, ..context };
    let mut analysis = first_of(&COMMAND_KEYS).map(|command| context.command_in(past, &command)).unwrap_or_default();
    if analysis.objection.is_none() {
        analysis = by_name(tool, context, past).unwrap_or(analysis);
    }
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

/// What an MCP tool's name says of it, if anything.
fn by_name(tool: &ToolCall<'_>, context: Context<'_>, past: &Past<'_>) -> Option<Analysis> {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| tool.input.text(key));
    let action = first_of(&ACTION_KEYS).filter(|action| !action.contains(' '));
    let named = NamedTool::new(&tool.name, &action.unwrap_or_default())?;
    let path = first_of(&PATH_KEYS).map(PathBuf::from);
    let objection = match named.verb()? {
        Verb::Reads => context.read(&path?),
        Verb::Writes => context.edit(&path?, &|| tool.input.text("content")),
        Verb::Deletes if ["dry_run", "dryRun"].iter().any(|key| tool.input.flag(key)) => None,
        Verb::Deletes => {
            // A tool for a remote file is also told where that is.
            let has_only_path = tool.input.keys().all(|key| PATH_KEYS.contains(&key) || tool.input.flag(key));
            return match path {
                Some(path) if named.is_local() || (has_only_path && context.cwd.join(&path).exists()) => {
                    Some(context.delete(past, &path))
                }
                _ => (!named.is_local()).then(|| context.delete_remote(&named)),
            };
        }
    };
    objection.map(|objection| Analysis { objection: Some(objection), ..Analysis::default() })
}
