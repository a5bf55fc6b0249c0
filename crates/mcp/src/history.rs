//! The tools that show what the agent did. They only look: undoing is the user's to ask for.

use std::path::PathBuf;

use alfred_base::since::parse_since;
use alfred_base::text;
use alfred_core::checkpoint::{Binaries, TurnFilter};
use alfred_router::Run;
use alfred_router::history::{Status, Step, Subject, Turn, caveats};
use anyhow::{Result, anyhow, ensure};
use jiff::{Timestamp, ZonedDateTime};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tool::leading;

const MOST_FILES: usize = 20;
const MOST_STEPS: usize = 20;

/// List the agent's turns, newest first: each one's id, prompt, changed files and steps, and what was undone.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct History {
    /// Such as 2h, 7d, today or a date.
    since: Option<String>,
    /// Only the conversation whose id starts this way.
    session: Option<String>,
    /// Only the turns that changed these files or folders, from the project's root.
    #[serde(default)]
    paths: Vec<PathBuf>,
    /// How many at most; 10 by default.
    limit: Option<u16>,
}

pub(crate) fn history(run: &Run, History { since, session, paths, limit }: History) -> Result<Value> {
    let filter = TurnFilter {
        since: time(since)?,
        session,
        paths: absolute(run, &paths),
        limit: Some(limit.unwrap_or(10).into()),
    };
    let files = |changes: &[Status]| {
        let described = |file: &Status| format!("{} {}", file.status.letter(), file.path.display());
        text::list(&Vec::from_iter(changes.iter().map(described)), MOST_FILES)
    };
    let step = |step: &Step| json!({"id": step.id, "summary": text::one_line(&step.summary, 100), "state": step.state, "files": files(&step.changes), "git": step.git});
    let turn = |turn: &Turn| {
        let changing = Vec::from_iter(turn.steps.iter().filter(|step| step.has_changes()));
        let steps = Vec::from_iter(changing.iter().copied().take(MOST_STEPS).map(step));
        json!({
            "id": turn.id, "session": turn.session, "client": turn.client,
            "time": turn.time, "prompt": turn.prompt, "state": turn.state,
            "files": files(&turn.changes), "added": turn.lines.added, "removed": turn.lines.removed,
            "more_steps": changing.len() - steps.len(), "steps": steps,
        })
    };
    Ok(leading(run.history(&filter)?.iter().map(turn)).into())
}

/// Show the agent's own changes as a unified diff: of a turn, a step or a period, by default the last turn.
/// Ignored files are only named.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Diff {
    /// A turn's or a step's id from `history`.
    id: Option<String>,
    /// Such as 2h, 7d, today or a date.
    since: Option<String>,
    /// Only these files or folders, from the project's root.
    #[serde(default)]
    paths: Vec<PathBuf>,
}

pub(crate) fn diff(run: &Run, Diff { id, since, paths }: Diff) -> Result<Value> {
    ensure!(id.is_none() || since.is_none(), "give `id` or `since`, and not both");
    let mut reply = String::new();
    if let Some(selection) = run.select(&Subject { name: id.as_deref(), since: time(since)? })? {
        for (worktree, diff) in run.agent_diffs(&selection, &absolute(run, &paths), Binaries::Named)? {
            reply.extend(caveats(worktree.as_deref(), &diff).iter().map(|caveat| format!("Note: {caveat}.\n")));
            reply.extend(diff.patches.iter().map(|patch| patch.text()));
        }
    }
    Ok(if reply.is_empty() { "No changes.".into() } else { reply.into() })
}

fn time(since: Option<String>) -> Result<Option<Timestamp>> {
    since.map(|text| parse_since(&text, &ZonedDateTime::now()).map_err(|error| anyhow!("since: {error}"))).transpose()
}

fn absolute(run: &Run, paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().map(|path| run.project.root.join(path)).collect()
}
