//! `diff`: the agent's changes as a patch.

use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::text;
use alfred_core::checkpoint::{Binaries, Patch};
use alfred_router::history::{Subject, caveats};
use alfred_router::settings::Authority;
use anyhow::{Result, ensure};
use serde_json::json;

use crate::commands::stats::Period;
use crate::commands::{Invocation, patches, undo};
use crate::{pager, terminal};

/// Show the agent's changes, and none of yours, as a unified diff
///
/// By default it shows the last turn that changed a file. Off a terminal, the output applies with
/// `git apply`. Ignored files are only named.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  alfred-hooks diff\n  alfred-hooks diff 3fa2c1d9 -- src\n  alfred-hooks diff --since 1h --stat"
)]
pub(crate) struct Diff {
    /// A turn or a step, by its id; a checkpoint's label stands for all since
    #[arg(value_name = "ID")]
    words: Vec<PathBuf>,
    /// For a step's id, show its whole turn
    #[arg(long)]
    turn: bool,
    #[command(flatten)]
    period: Period,
    /// Only count the lines of each file
    #[arg(long)]
    stat: bool,
    /// Only these files and folders
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Diff {
    pub(crate) fn run(mut self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let named = undo::take_name(invocation, &run, &mut self.words, self.turn)?;
        ensure!(named.is_none() || self.period.since.is_none(), "give an id or --since, and not both");
        let is_named = named.is_some();
        if let Some(word) =
            self.words.first().filter(|word| !is_named && !invocation.environment.cwd.join(word).exists())
        {
            let is_known = run.last_turn(None, &undo::absolute(invocation, &self.words[..1]))?.is_some();
            ensure!(
                is_known,
                "no turn, step, checkpoint or path is named {}; `alfred-hooks history --steps` lists the ids",
                word.display()
            );
        }
        let paths = undo::absolute(invocation, &[self.words, self.paths].concat());
        let binaries = if self.stat { Binaries::Named } else { patches::binaries(invocation) };
        let diffs = terminal::with_spinner("Comparing", || {
            let subject = Subject { since: self.period.since, ..Subject::default() };
            let selection = if is_named { named } else { run.select(&subject)? };
            selection.map_or(Ok(Vec::new()), |selection| run.agent_diffs(&selection, &paths, binaries))
        })?;
        let mut notes = Vec::from_iter(diffs.iter().flat_map(|(worktree, diff)| caveats(worktree.as_deref(), diff)));
        let all = Vec::from_iter(diffs.into_iter().flat_map(|(_, diff)| diff.patches));
        if self.stat {
            print_counts(invocation, &all)?;
        } else {
            patches::print(invocation, &all)?;
        }
        if all.is_empty() {
            let other = (!paths.is_empty()).then(|| run.last_turn(None, &paths)).transpose()?.flatten();
            notes.push(other.map_or("no changes".to_owned(), |turn| {
                format!("no changes there; turn {turn} is the last that has any")
            }));
        }
        notes.iter().for_each(|note| terminal::notice(format_args!("note: {note}")));
        Ok(ExitCode::SUCCESS)
    }
}

fn print_counts(invocation: &Invocation, all: &[Patch]) -> Result<()> {
    let sum = |parts: &[Patch]| {
        parts.iter().any(|part| part.lines.is_some()).then(|| parts.iter().filter_map(|part| part.lines).sum())
    };
    let files = Vec::from_iter(
        all.chunk_by(|first, second| first.file.path == second.file.path).map(|parts| (&parts[0].file, sum(parts))),
    );
    if invocation.json {
        let row = |(file, lines): &(_, Option<alfred_core::checkpoint::LineCounts>)| {
            let mut row = json!(file);
            (row["added"], row["removed"]) =
                (json!(lines.map(|lines| lines.added)), json!(lines.map(|lines| lines.removed)));
            row
        };
        return Ok(terminal::json(&Vec::from_iter(files.iter().map(row)))?);
    }
    let mut page = String::from_iter(files.iter().map(|(file, lines)| patches::counted(file, *lines) + "\n"));
    if !files.is_empty() {
        page += &format!("{}{}\n", text::count(files.len(), "file"), sum(all).map(patches::counts).unwrap_or_default());
    }
    pager::show(&invocation.environment, &page)
}
