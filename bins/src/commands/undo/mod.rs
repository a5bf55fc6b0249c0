//! `undo` and `redo`, and the report that they share with `checkpoint restore`.

mod conversations;

use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::{files, text};
use alfred_core::checkpoint::{Change, FileChange, OnConflict, Operation, Reversal, RevertOptions, Skipped};
use alfred_router::safety::also_worked_in;
use alfred_router::settings::Authority;
use alfred_router::{Run, undo_notice};
use anyhow::Result;

use super::Invocation;
use crate::terminal::{self, CYAN, DIM, GREEN, RED, YELLOW, paint};

const FILES_SHOWN: usize = 40;

/// Take back the agent's last step that changed anything
///
/// Run it again for the step before. Your own edits since then stay: a file that you both changed is
/// merged, or left as it is and named. The present state is saved first, so `redo` reverses it.
/// Run from within a conversation, it takes back only that conversation's steps.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  alfred-hooks undo\n  alfred-hooks undo --turn --dry-run\n  alfred-hooks undo src/main.rs"
)]
pub(super) struct Undo {
    /// Take back every step of the last turn
    #[arg(long)]
    turn: bool,
    #[command(flatten)]
    options: Options,
}

/// Reverse the last undo
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks redo")]
pub(super) struct Redo {
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// On a conflict, overwrite the later changes; they are saved first
    #[arg(long, conflicts_with = "keep")]
    force: bool,
    /// On a conflict, keep the later changes and count the step as done with
    #[arg(long)]
    keep: bool,
    /// Only the steps of the conversation whose id starts this way
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only these files and folders, in the last step that changed them
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Undo {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let options = self.options.resolve(invocation, &run)?;
        let mut reversal = revert(&options, "Undoing", |options| run.checkpoints().undo(self.turn, options))?;
        let trees = reversal.steps.first().filter(|_| self.turn).map(|step| also_worked_in(&run, step));
        let advice = "the turn also worked in this worktree; run `alfred-hooks undo --turn` there";
        reversal.left.extend(trees.iter().flatten().map(|tree| Skipped::beyond_reach(tree, advice.to_owned())));
        report(
            invocation,
            &run,
            &reversal,
            ["Undid", "Would undo", "`alfred-hooks redo` reverses this."],
            options.on_conflict,
        )
    }
}

impl Redo {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let options = self.options.resolve(invocation, &run)?;
        let reversal = revert(&options, "Redoing", |options| run.checkpoints().redo(options))?;
        report(
            invocation,
            &run,
            &reversal,
            ["Redid", "Would redo", "`alfred-hooks undo` takes it back again."],
            options.on_conflict,
        )
    }
}

impl Options {
    fn resolve(&self, invocation: &Invocation, run: &Run) -> Result<RevertOptions> {
        let on_conflict = match (self.force, self.keep) {
            (true, _) => OnConflict::Overwrite,
            (_, true) => OnConflict::Keep,
            _ => OnConflict::Report,
        };
        let session = conversations::chosen(run, self.session.as_deref())?;
        Ok(RevertOptions { paths: absolute(invocation, &self.paths), session, on_conflict, dry_run: self.dry_run })
    }
}

fn revert(
    options: &RevertOptions,
    label: &'static str,
    operation: impl FnOnce(&RevertOptions) -> Result<Reversal> + Send,
) -> Result<Reversal> {
    let result = terminal::with_spinner(label, || operation(options));
    result.map_err(|error| match options.session.is_some() && error.to_string().starts_with("nothing to") {
        true => anyhow::anyhow!("{error:#}\nOnly one conversation's steps were looked at; --session ID picks another."),
        false => error,
    })
}

/// Typed paths as checkpoints know them. A symlink stands for itself.
pub(super) fn absolute(invocation: &Invocation, paths: &[PathBuf]) -> Vec<PathBuf> {
    let typed = paths.iter().map(|path| invocation.environment.cwd.join(path));
    typed.map(|path| files::resolve_folders(&path)).collect()
}

/// `words` say that it was done, that it would be, and how to take it back. Conflicts and losses make it exit 1.
pub(super) fn report(
    invocation: &Invocation,
    run: &Run,
    reversal: &Reversal,
    [done, would, way_back]: [&str; 3],
    on_conflict: OnConflict,
) -> Result<ExitCode> {
    if let Err(error) = undo_notice::leave_for(run, reversal) {
        terminal::warning(&format!("the model cannot be told of this: {error:#}"));
    }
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
        let is_partial = has_conflicts || has_losses || reversal.standing.contains(&step.id);
        let partly = if is_partial && !is_in_vain { " in part" } else { "" };
        let what = if !step.summary.is_empty() { &step.summary } else { &step.name };
        terminal::line(format_args!("{verb} {}{partly}: {}", paint(CYAN, &step.id), text::one_line(what, 100)))?;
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
        terminal::notice(
            "Conflicts were left as they are. Run it again with --force to overwrite them, or with --keep to leave them and move on.",
        );
    } else if (code == ExitCode::FAILURE || reversal.was_undone_already)
        && reversal.saved.as_ref().is_some_and(|saved| saved.operation == Operation::Undo)
    {
        terminal::notice("Another `alfred-hooks undo` goes on to the step before this one.");
    }
    Ok(code)
}

pub(super) fn print_changes(files: &[FileChange], git: &[String], limit: usize) -> Result<()> {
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
pub(super) fn describe(file: &FileChange) -> String {
    let style = match file.change {
        Change::Added => GREEN,
        Change::Modified => YELLOW,
        Change::Deleted => RED,
    };
    let path = file.path.display().to_string();
    let path = if path.contains(char::is_control) { format!("{path:?}") } else { path };
    format!("{} {path}", paint(style, file.change.letter()))
}
