//! `memory import` and `memory export`.

use std::io::{self, BufWriter};
use std::path::PathBuf;

use alfred_base::{files, text};
use alfred_memory::Memories;
use alfred_router::Run;
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::{Invocation, Selection, count};
use crate::terminal;

pub(super) fn import(
    run: &Run,
    memories: &Memories<'_>,
    mut files: Vec<PathBuf>,
    invocation: &Invocation,
) -> Result<()> {
    const STEPS: u64 = 1000;
    if files.is_empty() {
        files = run.client.transcripts(&run.environment, &run.project.root);
    }
    for file in files.iter_mut().filter(|file| file.as_os_str() == "-") {
        *file = "/dev/stdin".into();
    }
    let bar = ProgressBar::new(STEPS).with_style(ProgressStyle::with_template("Importing {wide_bar} {percent}%")?);
    bar.tick();
    let imported = memories.import(&files, &|share| bar.set_position((share * STEPS as f64) as u64));
    bar.finish_and_clear();
    let imported = imported?;
    let mut line = if files.is_empty() {
        format!("Claude Code has no transcripts of {}", run.project.root.display())
    } else {
        format!(
            "Imported {} from {}; {} already known, {} too slight to keep.",
            count(imported.added),
            text::count(files.len(), "file"),
            imported.known,
            imported.dropped
        )
    };
    if !imported.unpinned.is_empty() {
        let ids = text::one_line(&imported.unpinned.join(" "), usize::MAX);
        line += &format!(
            "\nAn import pins nothing. Read the notes that the file has as pinned, and then `alfred-hooks memory pin` those that you want: {ids}"
        );
    }
    invocation.say(&imported, line)
}

pub(super) fn export(run: &Run, file: Option<PathBuf>, selection: &Selection, invocation: &Invocation) -> Result<()> {
    let (memories, filter) = (selection.memories(run), selection.filter());
    let Some(file) = file.filter(|file| file.as_os_str() != "-") else {
        return memories.export(&filter, &mut BufWriter::new(io::stdout().lock())).map(drop);
    };
    let mut lines = Vec::new();
    let exported = terminal::with_spinner("Exporting", || memories.export(&filter, &mut lines))?;
    files::replace(&run.environment.cwd.join(&file), &lines, 0o600)
        .with_context(|| format!("cannot write {}", file.display()))?;
    invocation.say(&json!({"exported": exported}), format!("Exported {} to {}", count(exported), file.display()))
}
