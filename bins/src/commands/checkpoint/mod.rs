//! `checkpoint`: the history of checkpoints.

mod restore;
mod view;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use alfred_base::text;
use alfred_core::checkpoint::{Operation, Retention};
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::{Context, Result};
use serde_json::json;

use super::{Invocation, patches, undo};
use crate::terminal;

/// List, inspect, restore and prune checkpoints
///
/// A checkpoint is given by its name, with or without `checkpoint/`, by its label or by its id.
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  alfred-hooks checkpoint list")]
pub(super) enum Command {
    /// List the newest checkpoints, with what each step changed
    #[command(after_help = "Example:\n  alfred-hooks checkpoint list --limit 50")]
    List {
        /// How many to list [default: 20, or all with --json]
        #[arg(long, short = 'n')]
        limit: Option<usize>,
        /// List them all
        #[arg(long, conflicts_with = "limit")]
        all: bool,
    },
    /// Take a checkpoint now
    #[command(after_help = "Example:\n  alfred-hooks checkpoint create \"before the upgrade\"")]
    Create {
        /// What to list it with, which also works as its name
        label: Option<String>,
    },
    /// Show a checkpoint and what its step changed
    #[command(after_help = "Example:\n  alfred-hooks checkpoint show 3fa2c1d9")]
    Show {
        name: String,
    },
    /// Show what has changed since a checkpoint, or between two
    #[command(after_help = "Example:\n  alfred-hooks checkpoint diff 3fa2c1d9 -- src")]
    Diff {
        from: String,
        /// Compare with this checkpoint, and not with the present
        to: Option<String>,
        /// Only these files and folders
        #[arg(last = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    Restore(restore::Arguments),
    /// Make a checkpoint a branch of the project, without ignored files
    #[command(after_help = "Example:\n  alfred-hooks checkpoint branch 3fa2c1d9 rescued")]
    Branch {
        name: String,
        /// The branch to make [default: the checkpoint's name]
        branch: Option<String>,
    },
    /// Run git on the checkpoints, which it sees as refs
    #[command(after_help = "Example:\n  alfred-hooks checkpoint git show 3fa2c1d9:src/main.rs")]
    Git {
        /// What to pass to git
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Remove old checkpoints for good
    ///
    /// With no option it applies the settings, as happens by itself in the background; the 20 newest
    /// checkpoints then stay in any case.
    #[command(after_help = "Example:\n  alfred-hooks checkpoint prune --older-than 3")]
    Prune(Prune),
}

#[derive(clap::Args)]
pub(super) struct Prune {
    /// Remove those older than this many days
    #[arg(long, value_name = "DAYS", value_parser = |days: &str| days.trim_end_matches('d').parse::<u32>())]
    older_than: Option<u32>,
    /// Remove the oldest until the store is about this size
    #[arg(long, value_name = "MB")]
    max_size: Option<u32>,
    /// Remove them all
    #[arg(long, conflicts_with_all = ["older_than", "max_size"])]
    all: bool,
    /// Count them, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let checkpoints = run.checkpoints();
        match self {
            Self::List { limit, all } => {
                let limit = limit.unwrap_or(if all || invocation.json { usize::MAX } else { 20 });
                view::list(invocation, &terminal::with_spinner("Reading", || checkpoints.list(limit, |_| true))?)?;
            }
            Self::Create { label } => {
                let label = label.unwrap_or_default();
                let checkpoint =
                    terminal::with_spinner("Saving", || checkpoints.create(Operation::Manual, &label, &[]))?;
                checkpoints.shortfalls().iter().for_each(|shortfall| terminal::warning(&shortfall.to_string()));
                invocation.say(&checkpoint, format!("Saved {} as {}", checkpoint.name, checkpoint.id))?;
            }
            Self::Show { name } => view::show(invocation, checkpoints.show(&name)?)?,
            Self::Diff { from, mut to, mut paths } => {
                // As with git, a path that exists needs no `--`.
                paths.extend(to.take_if(|to| invocation.environment.cwd.join(to).exists()).map(PathBuf::from));
                let paths = undo::absolute(invocation, &paths);
                let found = terminal::with_spinner("Comparing", || {
                    checkpoints.diff(&from, to.as_deref(), &paths, patches::binaries(invocation))
                })?;
                found.caveats.iter().for_each(|caveat| terminal::warning(caveat));
                patches::print(invocation, &found.patches)?;
            }
            Self::Restore(arguments) => return arguments.run(invocation, &run),
            Self::Branch { name, branch } => {
                let branch = terminal::with_spinner("Copying", || checkpoints.branch(&name, branch.as_deref()))?;
                invocation.say(&json!({"branch": branch}), format!("Made the branch {branch}"))?;
            }
            Self::Git { arguments } => {
                let mut git = terminal::with_spinner("Preparing", || checkpoints.git(&arguments))?;
                let has_succeeded = git.command.status().context("cannot run git")?.success();
                return Ok(if has_succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE });
            }
            Self::Prune(prune) => prune.run(invocation, &run)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Prune {
    fn run(self, invocation: &Invocation, run: &Run) -> Result<()> {
        let mut retention = Retention::of(&run.settings().checkpoints);
        if let Some(days) = self.older_than.or(self.all.then_some(0)) {
            (retention.max_age, retention.at_least) = (Duration::from_secs(u64::from(days) * 24 * 60 * 60), 0);
        }
        if let Some(megabytes) = self.max_size {
            (retention.max_bytes, retention.at_least) = (u64::from(megabytes) << 20, 0);
        }
        let pruned = terminal::with_spinner("Pruning", || run.checkpoints().prune(retention, self.dry_run))?;
        let mut sentence = format!(
            "{} {}, keeping {}",
            if self.dry_run { "Would remove" } else { "Removed" },
            text::count(pruned.removed, "checkpoint"),
            pruned.kept
        );
        if pruned.versions > 0 {
            sentence += &format!(" less {} of large or ignored files", text::count(pruned.versions, "old version"));
        }
        if pruned.other_stores > 0 {
            sentence +=
                &format!(", and those of {} deleted or long unused", text::count(pruned.other_stores, "project"));
        }
        if pruned.freed_bytes > 0 {
            sentence += &format!("; {} freed", text::bytes(pruned.freed_bytes));
        }
        invocation.say(&pruned, sentence + ".")
    }
}
