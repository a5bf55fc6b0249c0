//! `memory import` and `memory export`.

use std::fs::File;
use std::io::{self, BufReader, BufWriter};
use std::path::{Path, PathBuf};

use alfred_base::{files, text};
use alfred_memory::Memories;
use alfred_router::Run;
use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::{Invocation, Selection, count};
use crate::terminal;

pub(super) fn import(run: &Run, memories: &Memories<'_>, named: Vec<PathBuf>, invocation: &Invocation) -> Result<()> {
    const STEPS: u64 = 1000;
    let mut files = Vec::new();
    for client in alfred_clients::ALL.iter().filter(|_| named.is_empty()) {
        match client.transcripts(&run.environment, &run.project.root) {
            Ok(found) => files.extend(found),
            Err(error) => terminal::warning(&format!("left out the conversations of {}: {error:#}", client.title())),
        }
    }
    files.extend(named.into_iter().map(|path| if path.as_os_str() == "-" { "/dev/stdin".into() } else { path }.into()));
    let bar = ProgressBar::new(STEPS).with_style(ProgressStyle::with_template("Importing {wide_bar} {percent}%")?);
    bar.tick();
    let imported = memories.import(&files, &|replaced| run.clear_traces(replaced), &|share| {
        bar.set_position((share * STEPS as f64) as u64)
    });
    bar.finish_and_clear();
    let imported = imported?;
    let mut line = if files.is_empty() {
        format!("No client has transcripts of {}", run.project.root.display())
    } else {
        format!(
            "Imported {} from {}; {} already known, {} too slight to keep.",
            count(imported.added),
            text::count(files.len(), "file"),
            imported.known,
            imported.dropped
        )
    };
    for (ids, news) in [
        (&imported.updated, "These notes now have the later text from the import"),
        (
            &imported.withheld,
            "The import has a later text for these pinned notes. To take it, unpin them and import again",
        ),
        (
            &imported.unpinned,
            "An import pins nothing. Read the notes that the file has as pinned, and then \
             `alfred-hooks memory pin` those that you want",
        ),
    ] {
        if !ids.is_empty() {
            line += &format!("\n{news}: {}", text::one_line(&ids.join(" "), usize::MAX));
        }
    }
    invocation.say(&imported, line)
}

pub(super) fn export(run: &Run, file: Option<PathBuf>, selection: &Selection, invocation: &Invocation) -> Result<()> {
    let (memories, filter) = (selection.memories(run), selection.filter());
    let Some(file) = file.filter(|file| file.as_os_str() != "-") else {
        return memories.export(&filter, &mut BufWriter::new(io::stdout().lock())).map(drop);
    };
    let path = run.environment.cwd.join(&file);
    ensure!(
        !path.exists() || is_export(&path).with_context(|| format!("cannot read {}", file.display()))?,
        "{} exists and is not an export of memories, so it stays as it is; give another name, or remove it first",
        file.display()
    );
    let mut lines = Vec::new();
    let exported = terminal::with_spinner("Exporting", || memories.export(&filter, &mut lines))?;
    if exported == 0 {
        return invocation.say(&json!({"exported": 0}), "No memory matches, so nothing was written.");
    }
    files::replace(&path, &lines, 0o600).with_context(|| format!("cannot write {}", file.display()))?;
    invocation.say(&json!({"exported": exported}), format!("Exported {} to {}", count(exported), file.display()))
}

/// Whether the file holds nothing but what `export` writes.
fn is_export(path: &Path) -> io::Result<bool> {
    let is_memory = |line: Value| ["id", "time", "text", "summary", "source"].iter().all(|key| line[key].is_string());
    let lines = |file| serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter();
    Ok(path.is_file() && lines(File::open(path)?).all(|line| line.is_ok_and(is_memory)))
}
