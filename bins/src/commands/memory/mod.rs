//! The `memory` command.

mod exchange;
mod forget;
mod notes;
mod selection;
mod view;

use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::{process, sys};
use alfred_memory::{EMBED_PROGRAM, Memories};
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::{Context, Result};
use selection::Selection;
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
    /// Remember a text for good, as a note
    #[command(after_help = "Example:\n  alfred-hooks memory add --pin 'Always use pnpm, never npm'")]
    Add(notes::Add),
    /// Change a note's text or tags
    #[command(after_help = "Example:\n  alfred-hooks memory edit 3f9c01d27ab4 'Staging deploys need the office VPN'")]
    Edit(notes::Edit),
    /// Open every conversation with a note, as your own standing words
    #[command(after_help = "Example:\n  alfred-hooks memory pin 3f9c01d27ab4")]
    Pin { id: String },
    /// Make a pinned note an ordinary one
    #[command(after_help = "Example:\n  alfred-hooks memory unpin 3f9c01d27ab4")]
    Unpin { id: String },
    /// List memories, latest first
    #[command(after_help = "Example:\n  alfred-hooks memory list --kind note --since 7d")]
    List {
        /// Show at most this many [default: 20, or all with --json]
        #[arg(long, short = 'n')]
        limit: Option<usize>,
        #[command(flatten)]
        selection: Selection,
    },
    /// Show all that is kept of one memory
    #[command(after_help = "Example:\n  alfred-hooks memory show 3f9c01d27ab4")]
    Show { id: String },
    /// Remove memories from the disk, and their text from the logs
    #[command(after_help = "Example:\n  alfred-hooks memory forget 3f9c01d27ab4")]
    Forget(forget::Forget),
    /// Import every client's transcripts of this project, or files
    #[command(after_help = "Example:\n  alfred-hooks memory import")]
    Import {
        /// Transcripts, exports, or JSON lines with id, session, time and text; - reads stdin
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Keep the files' notes for all projects, and skip all else
        #[arg(long, requires = "files")]
        user: bool,
    },
    /// Write this project's memories as JSON lines, which `import` reads
    #[command(after_help = "Example:\n  alfred-hooks memory export --kind note --tag ops notes.jsonl")]
    Export {
        /// Where to write [default: stdout]
        file: Option<PathBuf>,
        #[command(flatten)]
        selection: Selection,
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
            Self::Add(command) => command.run(&run, invocation)?,
            Self::Edit(command) => command.run(&run, invocation)?,
            Self::Pin { id } => notes::set_pinned(memories, &id, true, invocation)?,
            Self::Unpin { id } => notes::set_pinned(memories, &id, false, invocation)?,
            Self::List { limit, selection } => view::list(&run, &selection, limit, invocation)?,
            Self::Show { id } => view::show(memories, &id, invocation)?,
            Self::Forget(command) => command.run(&run, invocation)?,
            Self::Import { files, user } => exchange::import(&run, &store(&run, user), files, invocation)?,
            Self::Export { file, selection } => exchange::export(&run, file, &selection, invocation)?,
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

/// The notes for all projects, or else this project's memories.
fn store(run: &Run, is_users: bool) -> Memories<'_> {
    if is_users { run.memories().of_user() } else { run.memories() }
}
