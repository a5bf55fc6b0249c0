//! `history`, `review`, `diff` and `blame`: what the agent did.

mod blame;
mod diff;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::text;
use alfred_core::checkpoint::{TurnFilter, Undone};
use alfred_router::history::{Status, Step, Turn, short_session};
use alfred_router::settings::Authority;
use anyhow::{Result, ensure};
pub(super) use blame::Blame;
pub(super) use diff::Diff;

use super::stats::Period;
use super::{Invocation, patches, undo};
use crate::pager;
use crate::terminal::{self, BOLD, CYAN, DIM, YELLOW, paint};

const TURNS_SHOWN: usize = 20;
const FILES_SHOWN: usize = 10;
const FILES_PER_STEP: usize = 3;

/// List the agent's turns, newest first, with their prompts and changes
///
/// In the main checkout it includes the work in the repository's worktrees. `diff` and `undo` take the ids.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  alfred-hooks history --since 1h\n  alfred-hooks history --steps src/cart.ts")]
pub(super) struct History {
    #[command(flatten)]
    filter: Filter,
    /// How many turns to list [default: 20, or all with --since or --session]
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// List them all
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// List each turn's steps too
    #[arg(long)]
    steps: bool,
}

/// Browse the agent's turns and their diffs full-screen, and take back a turn, step, file or hunk
///
/// It follows the agent while that works. The keys are lazygit's, and `?` lists them.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks review")]
pub(super) struct Review {
    #[command(flatten)]
    filter: Filter,
}

#[derive(clap::Args)]
struct Filter {
    #[command(flatten)]
    period: Period,
    /// Only the conversation whose id starts this way
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only the turns that changed these files and folders
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

impl Filter {
    fn resolve(self, invocation: &Invocation) -> TurnFilter {
        TurnFilter {
            since: self.period.since,
            session: self.session,
            paths: undo::absolute(invocation, &self.paths),
            limit: None,
        }
    }
}

impl Review {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal() && !invocation.json,
            "review needs a terminal; `alfred-hooks history` and `alfred-hooks diff` print the same"
        );
        alfred_review::show(invocation.open(Authority::Event), self.filter.resolve(invocation))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl History {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let mut filter = self.filter.resolve(invocation);
        let is_narrowed = filter.since.is_some() || filter.session.is_some();
        let is_cut_unasked = self.limit.is_none() && !self.all && !is_narrowed;
        filter.limit = if is_cut_unasked { Some(TURNS_SHOWN + 1) } else { self.limit };
        let mut turns = terminal::with_spinner("Reading", || run.history(&filter))?;
        let has_more = is_cut_unasked && turns.len() > TURNS_SHOWN && turns.pop().is_some();
        if invocation.json {
            terminal::json(&turns)?;
        } else if turns.is_empty() {
            terminal::line(match is_narrowed || !filter.paths.is_empty() {
                true => "No turn matches.",
                false => "No turns yet. One is listed once the agent has made a call that may write.",
            })?;
        } else {
            let entries = Vec::from_iter(turns.iter().map(|turn| entry(turn, self.steps)));
            pager::show(&invocation.environment, &entries.join("\n"))?;
        }
        if has_more {
            terminal::notice("There are older turns; --all, --limit or --since lists them.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn entry(turn: &Turn, with_steps: bool) -> String {
    let conversation = format!("conversation {}", short_session(&turn.session));
    let mut about = vec![text::one_line(&turn.client, 20), text::ago(turn.time), conversation];
    if !turn.subagents.is_empty() {
        let mut kinds = Vec::from_iter(turn.subagents.iter().map(|agent| &*agent.kind).filter(|kind| !kind.is_empty()));
        kinds.sort_unstable();
        kinds.dedup();
        let kinds = if kinds.is_empty() { String::new() } else { format!(" ({})", text::list(&kinds, 3)) };
        about.push(text::count(turn.subagents.len(), "subagent") + &kinds);
    }
    let size = match turn.changes.len() {
        0 => paint(DIM, "no files changed"),
        files => text::count(files, "file") + &patches::counts(turn.lines),
    };
    let mut lines = vec![
        format!("{}  {}{}", paint(CYAN, &turn.id), paint(BOLD, text::one_line(turn.title(), 200)), mark(turn.state)),
        format!("{}  {size}", paint(DIM, about.join(", "))),
    ];
    lines.extend(turn.changes.iter().take(FILES_SHOWN).map(described));
    if turn.changes.len() > FILES_SHOWN {
        lines.push(format!(
            "… and {} more; `alfred-hooks diff --stat {}` lists them",
            turn.changes.len() - FILES_SHOWN,
            turn.id
        ));
    }
    if with_steps {
        lines.extend(turn.steps.iter().map(step_line));
    } else {
        lines.extend(remarks(&turn.steps));
    }
    let recalled =
        turn.recalled.iter().map(|memory| format!("recalled {}: {}", memory.id, text::one_line(&memory.summary, 100)));
    lines.extend(recalled.map(|line| paint(DIM, line)));
    lines.join("\n          ") + "\n"
}

fn step_line(step: &Step) -> String {
    let what = text::one_line(&format!("{} {}", step.tool, step.summary), 80);
    let mut parts = Vec::from_iter(
        (!step.changes.is_empty())
            .then(|| text::list(&Vec::from_iter(step.changes.iter().map(described)), FILES_PER_STEP)),
    );
    parts.extend(remarks(std::slice::from_ref(step)));
    let result = if parts.is_empty() { paint(DIM, "no changes") } else { parts.join("; ") };
    let by = step.subagent.as_ref().map(|agent| paint(DIM, format!(" (subagent {})", agent.kind).replace(" )", ")")));
    format!("{} {}{}: {result}{}", paint(CYAN, &step.id), what, by.unwrap_or_default(), mark(step.state))
}

/// What there is to say of `steps` beside their files.
fn remarks(steps: &[Step]) -> Vec<String> {
    let gather = |items: fn(&Step) -> Vec<String>| {
        let mut seen = std::collections::BTreeSet::new();
        Vec::from_iter(steps.iter().flat_map(items).filter(|item| seen.insert(item.clone())))
    };
    let groups = [
        ("git", gather(|step| step.git.iter().map(|part| text::one_line(part, 200)).collect())),
        ("cannot be undone", gather(|step| step.lasting.iter().map(|what| text::one_line(what, 200)).collect())),
        ("perhaps", gather(|step| step.doubtful.iter().map(described).collect())),
        ("not finished", gather(|step| Vec::from_iter((!step.has_ended).then(|| step.id.clone())))),
    ];
    let groups = groups.into_iter().filter(|(_, items)| !items.is_empty());
    groups.map(|(label, items)| format!("{label}: {}", text::list(&items, FILES_PER_STEP))).collect()
}

fn described(status: &Status) -> String {
    let place = status.worktree.as_ref().map(|root| paint(DIM, format!(" in the worktree {}", text::inert(root))));
    patches::counted(&status.file(), status.lines) + &place.unwrap_or_default()
}

fn mark(state: Undone) -> String {
    match state {
        Undone::No => String::new(),
        Undone::Partly => paint(YELLOW, "  (partly undone)"),
        Undone::Wholly => paint(YELLOW, "  (undone)"),
    }
}
