//! Tells what an undo, a redo or a restore did, and decides the exit code.

use std::process::ExitCode;

use alfred_base::text;
use alfred_core::checkpoint::{Change, FileChange, OnConflict, Operation, Skipped};
use alfred_router::Run;
use alfred_router::history::Reverted;
use anyhow::Result;

use super::conversations;
use crate::commands::Invocation;
use crate::terminal::{self, CYAN, DIM, GREEN, RED, YELLOW, paint};

const FILES_SHOWN: usize = 40;

/// `words` say that it was done, that it would be, and how to take it back. Conflicts and losses make it exit 1.
pub(crate) fn report(
    invocation: &Invocation,
    run: &Run,
    Reverted { reversal, warnings }: &Reverted,
    [done, would, way_back]: [&str; 3],
    on_conflict: OnConflict,
) -> Result<ExitCode> {
    warnings.iter().for_each(|warning| terminal::warning(warning));
    let has_conflicts = on_conflict != OnConflict::Keep && reversal.left.iter().any(|left| left.is_conflict);
    let is_in_vain = reversal.files.is_empty()
        && reversal.git.is_empty()
        && (!reversal.stands.is_empty() || !reversal.left.is_empty() && on_conflict == OnConflict::Report);
    let has_losses = reversal.left.iter().any(|left| left.is_lost);
    let code = if has_conflicts || is_in_vain || has_losses && on_conflict != OnConflict::Keep {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    };
    if invocation.json {
        terminal::json(reversal)?;
        return Ok(code);
    }
    for step in &reversal.steps {
        let verb = match (is_in_vain, reversal.is_dry_run) {
            _ if reversal.was_undone_already => "Nothing is left of",
            (true, _) => "Cannot take back",
            (_, true) => would,
            _ => done,
        };
        let is_hindered = (has_conflicts || has_losses) && !reversal.unhindered.contains(&step.id);
        let is_partial = is_hindered || reversal.standing.contains(&step.id);
        let partly = if is_partial && !is_in_vain { " in part" } else { "" };
        let what = if !step.summary.is_empty() { &step.summary } else { &step.name };
        // An undo is not in the history, so a redo goes by the last step that it brings back.
        let id = reversal.brought_back.first().filter(|_| reversal.steps.len() == 1).unwrap_or(&step.id);
        terminal::line(format_args!("{verb} {}{partly}: {}", paint(CYAN, id), text::one_line(what, 100)))?;
    }
    if let [_, earlier @ ..] = &reversal.brought_back[..]
        && !earlier.is_empty()
    {
        terminal::line(format_args!("and {}", text::count(earlier.len(), "earlier step")))?;
    }
    if let Some(origin) = reversal.steps.first().and_then(|step| conversations::origin(run, step)) {
        terminal::line(paint(DIM, &origin))?;
    }
    print_changes(&reversal.files, &reversal.git, FILES_SHOWN)?;
    let mut left: Vec<&Skipped> = reversal.left.iter().collect();
    left.sort_by_key(|left| !left.is_lost && !left.is_conflict);
    for left in left.iter().take(FILES_SHOWN) {
        let label = if left.is_conflict { paint(RED, "conflict:") } else { paint(YELLOW, "left:") };
        terminal::line(format_args!("  {label} {}", text::one_line(&left.to_string(), 600)))?;
    }
    if left.len() > FILES_SHOWN {
        terminal::line(format_args!("  … and {} more left; --json lists them all", left.len() - FILES_SHOWN))?;
    }
    for sentence in &reversal.stands {
        terminal::line(format_args!("  {} {}", paint(YELLOW, "stands:"), text::one_line(sentence, 600)))?;
    }
    if reversal.was_undone_already {
        terminal::line("Nothing changed: its changes were gone already, perhaps stashed or reverted.")?;
    } else if reversal.files.is_empty() && reversal.git.is_empty() {
        terminal::line("Nothing changed.")?;
    } else if reversal.saved.is_some() {
        terminal::line(paint(DIM, way_back))?;
    }
    if has_conflicts && on_conflict == OnConflict::Report {
        let were = if reversal.is_dry_run { "would be" } else { "were" };
        terminal::notice(format_args!(
            "Conflicts {were} left as they are. Run it again with --force to overwrite them, or with --keep to leave them and move on.",
        ));
    } else if (code == ExitCode::FAILURE || reversal.was_undone_already)
        && reversal.saved.as_ref().is_some_and(|saved| saved.operation == Operation::Undo)
    {
        terminal::notice("Another `alfred-hooks undo` goes on to the step before this one.");
    }
    Ok(code)
}

fn print_changes(files: &[FileChange], git: &[String], limit: usize) -> Result<()> {
    let mut lines: Vec<String> = files.iter().take(limit).map(|file| format!("  {}", describe(file))).collect();
    if files.len() > limit {
        lines.push(format!("  … and {}; --json lists them all", text::count(files.len() - limit, "more file")));
    }
    if !git.is_empty() {
        lines.push(format!("  git: {}", text::list(git, limit)));
    }
    Ok(lines.iter().try_for_each(terminal::line)?)
}

/// `M src/main.rs`, with control characters in the name made visible.
pub(crate) fn describe(file: &FileChange) -> String {
    let style = match file.change {
        Change::Added => GREEN,
        Change::Modified => YELLOW,
        Change::Deleted => RED,
    };
    let path = file.path.display().to_string();
    let path = if path.contains(text::is_active) { format!("{path:?}") } else { path };
    format!("{} {path}", paint(style, file.change.letter()))
}
