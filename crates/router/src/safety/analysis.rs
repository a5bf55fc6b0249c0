//! Puts a tool call to the guard.

use std::path::{Path, PathBuf};

use alfred_base::fields::Fields;
use alfred_base::files;
use alfred_core::Project;
use alfred_core::checkpoint::Operation;
use alfred_guard::{Analysis, Context, NamedTool, Verb};
use alfred_protocol::{Event, ToolAction, ToolCall};

use super::conversation::Past;
use crate::run::Run;

/// Where other tools, such as an MCP server's, carry a folder, files, a filter, and what one that does several
/// things is to do.
const FOLDER_KEYS: [&str; 4] = ["cwd", "workdir", "working_directory", "directory"];
const PATH_KEYS: [&str; 10] = [
    "path",
    "paths",
    "file_path",
    "file_paths",
    "filePath",
    "filePaths",
    "file",
    "files",
    "relative_path",
    "local_path",
];
const FILTER_KEYS: [&str; 3] = ["filter", "query", "where"];
const ACTION_KEYS: [&str; 4] = ["action", "operation", "method", "command"];
/// How deep in their input, and in how many members of each object, a command or SQL is looked for.
const MAX_DEPTH: usize = 4;
const MAX_MEMBERS: usize = 200;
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
            objection: tool.paths().find_map(|path| match tool.input.text("pattern") {
                Some(pattern) => {
                    let has_context =
                        tool.input.keys().any(|key| matches!(key, "-A" | "-B" | "-C" | "context" | "multiline"));
                    context.search(path, &pattern, has_context)
                }
                None => context.read(path),
            }),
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
    let mut analysis =
        Analysis { operation, objection, destroys_unnamed: tool.may_write_elsewhere, ..Analysis::default() };
    analysis.notes.at_once.extend(tool.paths().filter_map(|path| context.note_of_edit(path)));
    analysis
}

/// Whether the file steers the agent.
fn is_critical(path: &Path) -> bool {
    let is_named = |names: &[&str]| {
        path.file_name().is_some_and(|name| names.iter().any(|known| name.eq_ignore_ascii_case(known)))
    };
    let in_memory = path.parent().is_some_and(|folder| folder.ends_with(".moai/memory"));
    is_named(&["CLAUDE.md", "AGENTS.md", "GEMINI.md", "config.json"])
        || (in_memory && is_named(&["development-guide.md", "spec-metadata.md"]))
}

fn other_tool(tool: &ToolCall<'_>, context: Context<'_>, past: &Past<'_>) -> Analysis {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| tool.input.text(key));
    let cwd = context.cwd.join(first_of(&FOLDER_KEYS).unwrap_or_default());
    let context = Context { cwd: &cwd, ..context };
    let is_command = |key: &str| ["command", "commands", "cmd"].iter().any(|ending| key.ends_with(ending));
    let commands = texts_within(&tool.input, &is_command, MAX_DEPTH);
    let mut analysis =
        if commands.is_empty() { Analysis::default() } else { context.command_in(past, &commands.join("\n")) };
    if analysis.objection.is_none() {
        analysis = by_name(tool, context, past).unwrap_or(analysis);
    }
    // Nothing says that the command is all that the tool does.
    (analysis.only_reads, analysis.facts.only_checks, analysis.facts.names_all) = (false, false, false);
    let runs_queries = alfred_guard::runs_queries(&tool.name);
    let is_sql = |key: &str| {
        key.contains("sql")
            || key == "cypher"
            || (runs_queries && matches!(key, "query" | "queries" | "statement" | "statements"))
    };
    let sql = texts_within(&tool.input, &is_sql, MAX_DEPTH);
    let is_server = !["sqlite", "duckdb"].iter().any(|name| tool.name.contains(name));
    analysis.facts.lasting.extend(context.lasting_sql(&sql).filter(|_| is_server));
    analysis.objection = analysis.objection.or_else(|| context.sql(&sql));
    analysis
}

/// The text of a member, or each text of a list.
fn texts(input: &Fields<'_>, key: &str) -> Vec<String> {
    let listed = || serde_json::from_str(input.raw(key)?).ok();
    input.text(key).map(|text| vec![text]).or_else(listed).unwrap_or_default()
}

/// The texts of the members, nested ones too, whose names in small letters are `wanted`.
fn texts_within(input: &Fields<'_>, wanted: &dyn Fn(&str) -> bool, depth: usize) -> Vec<String> {
    let mut found = Vec::new();
    for key in input.keys().take(MAX_MEMBERS).filter(|_| depth > 0) {
        if wanted(&key.to_lowercase()) {
            found.extend(texts(input, key));
        }
        for inner in input.objects(key).iter().chain([&input.object(key)]) {
            found.extend(texts_within(inner, wanted, depth - 1));
        }
    }
    found
}

/// What an MCP tool's name says of it, if anything.
fn by_name(tool: &ToolCall<'_>, context: Context<'_>, past: &Past<'_>) -> Option<Analysis> {
    let first_of = |keys: &[&str]| keys.iter().find_map(|key| tool.input.text(key));
    let action = first_of(&ACTION_KEYS).filter(|action| !action.contains(' '));
    let named = NamedTool::new(&tool.name, &action.unwrap_or_default())?;
    let paths = Vec::from_iter(PATH_KEYS.iter().flat_map(|key| texts(&tool.input, key)).map(PathBuf::from));
    let objection = match named.verb()? {
        Verb::Reads => paths.iter().find_map(|path| context.read(path)),
        Verb::Writes => paths.iter().find_map(|path| context.edit(path, &|| tool.input.text("content"))),
        _ if ["dry_run", "dryRun"].iter().any(|key| tool.input.flag(key)) => None,
        Verb::UpdatesMany => {
            let has_no_filter = match FILTER_KEYS.iter().find_map(|key| tool.input.raw(key)) {
                Some(filter) => !filter.contains(char::is_alphanumeric),
                None => ["collection", "update"].iter().all(|key| tool.input.raw(key).is_some()),
            };
            has_no_filter.then(|| context.update_all())
        }
        Verb::Deletes => {
            // A tool for a remote file is also told where that is.
            let has_only_path = tool.input.keys().all(|key| PATH_KEYS.contains(&key) || tool.input.flag(key));
            let is_here = has_only_path && paths.iter().any(|path| context.cwd.join(path).exists());
            return match paths[..] {
                [_, ..] if named.is_local() || is_here => Some(context.delete(past, &paths)),
                _ => (!named.is_local()).then(|| context.delete_remote(&named)),
            };
        }
    };
    objection.map(|objection| Analysis { objection: Some(objection), ..Analysis::default() })
}
