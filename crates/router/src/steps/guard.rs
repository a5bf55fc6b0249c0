//! The guard step: stops what no checkpoint can undo, and tells the checkpoint step what is at stake.

use std::path::Path;

use alfred_base::activity::names;
use alfred_core::Project;
use alfred_core::checkpoint::Operation;
use alfred_guard::{Analysis, Context, Decision, Objection};
use alfred_protocol::{Fields, Outcome, ToolAction, ToolCall};
use anyhow::Result;

use crate::{Run, StepInput, safety};

/// Where other tools, such as an MCP server's, carry a shell command or SQL.
const COMMAND_KEYS: [&str; 3] = ["command", "cmd", "shell_command"];
const SQL_KEYS: [&str; 4] = ["sql", "query", "statement", "sql_query"];
const FOLDER_KEYS: [&str; 4] = ["cwd", "workdir", "working_directory", "directory"];
/// This many edits in one call make it a refactoring.
const REFACTOR_EDITS: usize = 10;

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let Some(tool) = &input.event.tool else {
        return Ok(Outcome::default());
    };
    let run = input.run;
    let cwd = input.cwd();
    let context = safety::guard(run, &cwd);
    let analysis = match tool.action() {
        ToolAction::Read => Analysis { only_reads: true, ..Analysis::default() },
        ToolAction::Shell(command) => context.command(&command),
        ToolAction::EditFile(path) => edit(tool, &cwd.join(path), context),
        ToolAction::Unknown if tool.removes_worktree() => {
            context.remove_worktree(&Project::locate(&run.environment, &cwd).root, tool.discards_worktree())
        }
        ToolAction::Unknown => other_tool(tool, context),
    };
    run.trace().note(names::VERDICT, analysis.verdict());
    let analysis = run.analysis.get_or_init(|| analysis);
    Ok(analysis.objection.clone().map_or_else(Outcome::default, |objection| answer(run, objection)))
}

pub(super) fn answer(run: &Run, objection: Objection) -> Outcome {
    run.trace().note(names::RULE, &objection.rule);
    match objection.decision {
        Decision::Deny => Outcome::deny(objection.reason),
        Decision::Ask => Outcome::ask(objection.reason),
        Decision::Waive => Outcome::default(),
    }
}

fn edit(tool: &ToolCall<'_>, path: &Path, context: Context<'_>) -> Analysis {
    let is_refactor = tool.edit_count() >= REFACTOR_EDITS;
    let operation =
        is_refactor.then_some(Operation::Refactor).or_else(|| is_critical(path).then_some(Operation::CriticalFile));
    let objection = context.edit(path, &|| edited(&tool.input, path));
    Analysis { operation, objection, ..Analysis::default() }
}

/// Whether the file steers the agent.
fn is_critical(path: &Path) -> bool {
    let is_named = |names: [&str; 2]| {
        path.file_name().is_some_and(|name| names.iter().any(|known| name.eq_ignore_ascii_case(known)))
    };
    let in_memory = path.parent().is_some_and(|folder| folder.ends_with(".moai/memory"));
    is_named(["CLAUDE.md", "config.json"]) || (in_memory && is_named(["development-guide.md", "spec-metadata.md"]))
}

/// The whole file as the call will leave it.
fn edited(input: &Fields<'_>, path: &Path) -> Option<String> {
    if let Some(content) = input.text("content") {
        return Some(content);
    }
    let edits = input.objects("edits");
    let edits = if edits.is_empty() { std::slice::from_ref(input) } else { &edits };
    // The client matches an edit against the file with its line ends made plain.
    let before = alfred_base::files::read_text(path).unwrap_or_default().replace("\r\n", "\n");
    edits.iter().try_fold(before, |text, edit| {
        let (old, new) = (edit.text("old_string")?, edit.text("new_string")?);
        text.contains(&old).then(|| text.replacen(&old, &new, if edit.flag("replace_all") { usize::MAX } else { 1 }))
    })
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
