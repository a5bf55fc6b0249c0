//! `undo` and `redo`.

mod conversations;
mod report;

use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::files;
use alfred_core::checkpoint::{NothingLeft, OnConflict, RevertOptions, Selection};
use alfred_router::Run;
use alfred_router::history::Reverted;
use alfred_router::settings::Authority;
use anyhow::{Context, Result, ensure};
pub(super) use report::{describe, report};

use super::Invocation;
use crate::terminal;

/// Take back the agent's last step that changed anything, or any turn or step
///
/// Run it again for the step before. Later work, yours or the agent's, stays: a file that both changed is
/// merged, or left as it is and named. The present state is saved first, so `redo` reverses it.
/// Run from within a conversation and without an id, it takes back only that conversation's steps.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  alfred-hooks undo\n  alfred-hooks undo --turn --dry-run\n  alfred-hooks undo 3fa2c1d9\n  alfred-hooks undo src/main.rs"
)]
pub(super) struct Undo {
    /// Take back every step of the last turn, or of the given step's
    #[arg(long)]
    turn: bool,
    #[command(flatten)]
    options: Options,
}

/// Reverse the last undo, or that of a turn or a step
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
    /// On a conflict, overwrite the later changes that are in the way; they are saved first
    #[arg(long, conflicts_with = "keep")]
    force: bool,
    /// On a conflict, keep the later changes and count the step as done with
    #[arg(long)]
    keep: bool,
    /// Only the steps of the conversation whose id starts this way
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// A turn's or a step's id from `history`, or a checkpoint's label for all since; then only these files and
    /// folders. Without an id, they are taken back in the last step that changed them
    #[arg(value_name = "ID|PATH")]
    words: Vec<PathBuf>,
}

impl Undo {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let options = self.options.resolve(invocation, &run, self.turn)?;
        let reverted = revert(&options, "Undoing", |options| run.undo(self.turn, options))?;
        report(
            invocation,
            &run,
            &reverted,
            ["Undid", "Would undo", "`alfred-hooks redo` reverses this."],
            options.on_conflict,
        )
    }
}

impl Redo {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let options = self.options.resolve(invocation, &run, false)?;
        let reverted = revert(&options, "Redoing", |options| run.redo(options))?;
        let subject = match (&reverted.reversal.brought_back[..], reverted.reversal.steps.first()) {
            ([step], _) => format!(" {step}"),
            ([_, ..], Some(undo)) => format!(" {}", undo.turn_id()),
            _ => String::new(),
        };
        let way_back = format!("`alfred-hooks undo{subject}` takes it back again.");
        report(invocation, &run, &reverted, ["Redid", "Would redo", &way_back], options.on_conflict)
    }
}

impl Options {
    fn resolve(mut self, invocation: &Invocation, run: &Run, whole_turn: bool) -> Result<RevertOptions> {
        let on_conflict = match (self.force, self.keep) {
            (true, _) => OnConflict::Overwrite,
            (_, true) => OnConflict::Keep,
            _ => OnConflict::Report,
        };
        let selection = take_name(invocation, run, &mut self.words, whole_turn)?;
        ensure!(selection.is_none() || self.session.is_none(), "give an id or --session, and not both");
        let session = if selection.is_some() { None } else { conversations::chosen(run, self.session.as_deref())? };
        let paths = absolute(invocation, &self.words);
        Ok(RevertOptions { paths, session, selection, on_conflict, dry_run: self.dry_run, ..RevertOptions::default() })
    }
}

/// Takes the first of `words` out if it names a turn, a step or a checkpoint. A path that exists wins, and so
/// does one that the agent has removed.
pub(super) fn take_name(
    invocation: &Invocation,
    run: &Run,
    words: &mut Vec<PathBuf>,
    whole_turn: bool,
) -> Result<Option<Selection>> {
    let is_there = |word: &&PathBuf| invocation.environment.cwd.join(word).symlink_metadata().is_ok();
    let Some(name) = words.first().filter(|word| !is_there(word)).and_then(|word| word.to_str()) else {
        return Ok(None);
    };
    let found = run.selection_named(name, whole_turn);
    let is_whole_id = matches!(&found, Ok(Some(Selection::Call(id) | Selection::Turn(id))) if id == name);
    let could_be_id = name.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !is_whole_id
        && (matches!(found, Ok(None)) && !could_be_id
            || run.last_turn(None, &absolute(invocation, &words[..1]))?.is_some())
    {
        return Ok(None);
    }
    let selection = found?.with_context(|| {
        format!("{name} is no path that the agent has changed, nor four to eight digits of an id; `alfred-hooks history --steps` lists the ids")
    })?;
    words.remove(0);
    Ok(Some(selection))
}

fn revert(
    options: &RevertOptions,
    label: &'static str,
    operation: impl FnOnce(&RevertOptions) -> Result<Reverted> + Send,
) -> Result<Reverted> {
    let result = terminal::with_spinner(label, || operation(options));
    result.map_err(|error| match options.session.is_some() && error.is::<NothingLeft>() {
        true => anyhow::anyhow!("{error:#}\nOnly one conversation's steps were looked at; --session ID picks another."),
        false => error,
    })
}

/// Typed paths as checkpoints know them. A symlink stands for itself.
pub(super) fn absolute(invocation: &Invocation, paths: &[PathBuf]) -> Vec<PathBuf> {
    let typed = paths.iter().map(|path| invocation.environment.cwd.join(path));
    typed.map(|path| files::resolve_folders(&path)).collect()
}
