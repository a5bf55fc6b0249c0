//! The tools for checkpoints. They only look: restoring is the user's to ask for.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use alfred_base::text;
use alfred_core::checkpoint::{Binaries, Checkpoints, Comparison, FileChange, Patch};
use alfred_router::Run;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tool::leading;

const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_FILES: usize = 20;

fn checkpoints(run: &Run) -> Checkpoints<'_> {
    run.checkpoints().until(Instant::now() + TIMEOUT)
}

/// List the checkpoints taken before each tool call, newest first, with what each call changed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct List {
    /// How many at most; 20 by default.
    limit: Option<u16>,
}

pub(crate) fn list(run: &Run, List { limit }: List) -> Result<Value> {
    let steps = checkpoints(run).list(limit.unwrap_or(20).into(), |_| true)?;
    let steps = steps.iter().map(|step| {
            let described = |files: &[FileChange]| files.iter().map(|file| format!("{} {}", file.change.letter(), file.path.display())).collect();
            let listed = |items: Vec<String>| text::list(&items, MOST_FILES);
            let checkpoint = &step.checkpoint;
            json!({"id": checkpoint.id, "name": checkpoint.name, "summary": checkpoint.summary, "state": step.state, "files": listed(described(&step.files)), "git": step.git, "not_held": listed(step.lost.iter().map(ToString::to_string).collect()), "doubtful": listed(described(&step.doubtful))})
        });
    Ok(leading(steps).into())
}

/// Show a unified diff from a checkpoint to the present or to another. Ignored files are only named.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Diff {
    /// A checkpoint's id or name.
    from: String,
    /// A checkpoint's id or name; the present by default.
    to: Option<String>,
    /// Only these files or folders, from the project's root.
    #[serde(default)]
    paths: Vec<PathBuf>,
}

pub(crate) fn diff(run: &Run, Diff { from, to, paths }: Diff) -> Result<Value> {
    let paths: Vec<PathBuf> = paths.iter().map(|path| run.project.root.join(path)).collect();
    let Comparison { patches, caveats } = checkpoints(run).diff(&from, to.as_deref(), &paths, Binaries::Named)?;
    let notes: String = caveats.iter().map(|caveat| format!("Note: {caveat}.\n")).collect();
    let diff: String = patches.iter().map(Patch::text).collect();
    Ok((notes + if diff.is_empty() { "No differences." } else { &diff }).into())
}
