//! `checkpoint restore`, and the list to pick a checkpoint from.

use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::text;
use alfred_core::checkpoint::{OnConflict, RevertOptions};
use alfred_router::Run;
use anyhow::{Result, ensure};
use dialoguer::{Confirm, FuzzySelect};

use crate::commands::{Invocation, undo};
use crate::terminal;

const CHOICES: usize = 2000;
const WORDS: [&str; 3] = ["Restored", "Would restore", "`alfred-hooks undo` takes this back."];

/// Put the project back as a checkpoint holds it
///
/// Unlike `undo`, this also takes back your own changes since then. They are saved first, and
/// branches, tags and stashes made since stay. On a
/// terminal, with no name, it offers a searchable list and shows what will change.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  alfred-hooks checkpoint restore\n  alfred-hooks checkpoint restore 3fa2c1d9 src/main.rs"
)]
pub(crate) struct Arguments {
    name: Option<String>,
    /// Only these files and folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Leave HEAD, branches, tags, the stash and the index as they are
    #[arg(long)]
    files_only: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Arguments {
    pub(super) fn run(self, invocation: &Invocation, run: &Run) -> Result<ExitCode> {
        let restore = |name: &str, dry_run| {
            let options = RevertOptions {
                paths: undo::absolute(invocation, &self.paths),
                on_conflict: OnConflict::Overwrite,
                dry_run,
                ..RevertOptions::default()
            };
            let reversal =
                terminal::with_spinner("Restoring", || run.checkpoints().restore(name, !self.files_only, &options))?;
            undo::report(invocation, run, &run.reverted(reversal), WORDS, options.on_conflict)
        };
        if let Some(name) = &self.name {
            return restore(name, self.dry_run);
        }
        let Some(name) = pick(run)? else {
            return Ok(ExitCode::SUCCESS);
        };
        restore(&name, true)?;
        if self.dry_run || Confirm::new().with_prompt("Restore it?").default(false).interact_opt()? != Some(true) {
            return Ok(ExitCode::SUCCESS);
        }
        restore(&name, false)
    }
}

fn pick(run: &Run) -> Result<Option<String>> {
    ensure!(terminal::is_interactive(), "name the checkpoint to restore; `alfred-hooks checkpoint list` shows them");
    let checkpoints = run.checkpoints().latest(CHOICES)?;
    ensure!(!checkpoints.is_empty(), "{} has no checkpoints yet", run.project.root.display());
    let rows = checkpoints.iter().map(|checkpoint| {
        let (operation, summary) = (checkpoint.operation.to_string(), text::one_line(&checkpoint.summary, 60));
        format!("{}  {}  {operation:8} {summary}", checkpoint.id, text::local_time(checkpoint.time))
    });
    let picker = FuzzySelect::new().with_prompt("Go back to before (type to search, Esc to cancel)");
    let picked = picker.items(rows).default(0).max_length(15).interact_opt()?;
    Ok(picked.map(|position| checkpoints[position].name.clone()))
}
