//! The `memory` command.

mod view;

use std::io::{self, BufWriter, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::{files, process, sys, text};
use alfred_memory::EMBED_PROGRAM;
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::Invocation;
use crate::terminal;

/// Search and manage what is remembered of earlier conversations
#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  alfred-hooks memory search flaky login test")]
pub(super) enum Command {
    /// Find memories, best first
    #[command(after_help = "Example:\n  alfred-hooks memory search --limit 3 connection pool timeout")]
    Search {
        #[arg(required = true)]
        query: Vec<String>,
        /// Show at most this many
        #[arg(long, short = 'n', default_value_t = 10)]
        limit: usize,
    },
    /// Remember a text for good
    #[command(after_help = "Example:\n  alfred-hooks memory add --tag ops 'Staging deploys need the VPN'")]
    Add {
        /// The text, or - to read it from stdin
        #[arg(required = true)]
        text: Vec<String>,
        /// A word to find it by; may be repeated
        #[arg(long = "tag", value_name = "TAG")]
        tags: Vec<String>,
    },
    /// List memories, latest first
    #[command(after_help = "Example:\n  alfred-hooks memory list --limit 5")]
    List {
        /// Show at most this many [default: 20, or all with --json]
        #[arg(long, short = 'n')]
        limit: Option<usize>,
    },
    /// Show all that is kept of one memory
    #[command(after_help = "Example:\n  alfred-hooks memory show 3f9c01d27ab4")]
    Show { id: String },
    /// Remove memories from the disk, and their text from the logs
    #[command(after_help = "Example:\n  alfred-hooks memory forget 3f9c01d27ab4")]
    Forget {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Import this project's Claude Code transcripts, or files
    #[command(after_help = "Example:\n  alfred-hooks memory import")]
    Import {
        /// Transcripts, exports, or JSON lines with id, session, time and text; - reads stdin
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Write every memory as JSON lines, which `import` reads
    #[command(after_help = "Example:\n  alfred-hooks memory export memories.jsonl")]
    Export {
        /// Where to write [default: stdout]
        file: Option<PathBuf>,
    },
    /// Download a sentence model, and from then on rank by meaning as well as by words
    #[command(after_help = "Example:\n  alfred-hooks memory embed")]
    Embed {
        /// A model's name on Hugging Face, or a folder that holds one [default: the one in use, or
        /// sentence-transformers/all-MiniLM-L6-v2]
        model: Option<PathBuf>,
        /// Go back to ranking by words alone
        #[arg(long, conflicts_with = "model")]
        off: bool,
    },
}

impl Command {
    pub(super) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let memories = &run.memories();
        match self {
            Self::Search { query, limit } => view::search(memories, &query.join(" "), limit, invocation)?,
            Self::Add { text, tags } => add(&run, text.join(" "), &tags, invocation)?,
            Self::List { limit } => view::list(memories, limit, invocation)?,
            Self::Show { id } => view::show(memories, &id, invocation)?,
            Self::Forget { ids } => {
                let forgotten = terminal::with_spinner("Rewriting the store", || run.forget(&ids))?;
                let ids: Vec<&str> = forgotten.iter().map(|memory| memory.id.as_str()).collect();
                invocation.say(&json!({"forgotten": ids}), format!("Forgot {}", ids.join(", ")))?;
            }
            Self::Import { files } => import(&run, files, invocation)?,
            Self::Export { file } => export(&run, file, invocation)?,
            Self::Embed { off: true, .. } => {
                memories.set_model(None)?;
                invocation.say(&json!({"model": null}), "Ranking by words alone.")?;
            }
            Self::Embed { model, .. } => {
                let mut command = std::process::Command::new(process::sibling(EMBED_PROGRAM)?);
                command
                    .arg("setup")
                    .arg(&run.project.root)
                    .args(invocation.json.then_some("--json"))
                    .arg("--")
                    .args(model);
                return Err(sys::exec(&mut command))
                    .context(format!("cannot run {EMBED_PROGRAM}, which is installed with alfred-hooks"));
            }
        }
        if let Some(notice) = memories.damage_notice() {
            terminal::warning(&notice);
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn count(number: usize) -> String {
    format!("{number} {}", if number == 1 { "memory" } else { "memories" })
}

fn add(run: &Run, mut text: String, tags: &[String], invocation: &Invocation) -> Result<()> {
    if text == "-" {
        // A little more than fits, so that too much is refused and not cut.
        let limit = (run.settings().memory.max_size_mb * 1e6) as u64 + 4;
        let mut bytes = Vec::new();
        io::stdin().take(limit).read_to_end(&mut bytes).context("cannot read stdin")?;
        text = io::read_to_string(text::without_mark(&bytes))
            .context("cannot read stdin as UTF-8 text of at most MEMORY_MAX_SIZE_MB")?;
    }
    let memory = run.memories().add(&text, tags)?;
    invocation.say(&memory, format!("Remembered as [{}]", memory.id))
}

fn import(run: &Run, mut files: Vec<PathBuf>, invocation: &Invocation) -> Result<()> {
    const STEPS: u64 = 1000;
    if files.is_empty() {
        files = run.client.transcripts(&run.environment, &run.project.root);
    }
    for file in files.iter_mut().filter(|file| file.as_os_str() == "-") {
        *file = "/dev/stdin".into();
    }
    let bar = ProgressBar::new(STEPS).with_style(ProgressStyle::with_template("Importing {wide_bar} {percent}%")?);
    bar.tick();
    let imported = run.memories().import(&files, &|share| bar.set_position((share * STEPS as f64) as u64));
    bar.finish_and_clear();
    let imported = imported?;
    let line = if files.is_empty() {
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
    invocation.say(&imported, line)
}

fn export(run: &Run, file: Option<PathBuf>, invocation: &Invocation) -> Result<()> {
    let Some(file) = file.filter(|file| file.as_os_str() != "-") else {
        return run.memories().export(&mut BufWriter::new(io::stdout().lock())).map(drop);
    };
    let mut lines = Vec::new();
    let exported = terminal::with_spinner("Exporting", || run.memories().export(&mut lines))?;
    files::replace(&run.environment.cwd.join(&file), &lines, 0o600)
        .with_context(|| format!("cannot write {}", file.display()))?;
    invocation.say(&json!({"exported": exported}), format!("Exported {} to {}", count(exported), file.display()))
}
