//! Runs the sentence model for `alfred-hooks`, so that no hook has to load it.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use alfred_base::Environment;
use alfred_core::Project;
use alfred_embed::{DEFAULT_MODEL, Model, download};
use alfred_memory::{Memories, Settings, quantize};
use anyhow::{Context, Result};
use clap::Parser;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Runs the sentence model for alfred-hooks, which starts this program when it needs it
#[derive(Parser)]
#[command(name = "alfred-hooks-embed", version, after_help = "Example:\n  alfred-hooks memory embed")]
enum Action {
    /// Choose a model for the project at ROOT, and embed its memories
    Setup {
        root: PathBuf,
        model: Option<PathBuf>,
        /// Print the result as JSON
        #[arg(long)]
        json: bool,
    },
    /// Embed the new memories of the project at ROOT
    Pending { root: PathBuf },
    /// Write the vector of the text on stdin, a signed byte for each dimension
    Query { model: PathBuf },
}

fn main() -> ExitCode {
    let result = match Action::try_parse() {
        Ok(Action::Setup { root, model, json }) => {
            with_memories(&root, |environment, memories| setup(environment, memories, model, json))
        }
        Ok(Action::Pending { root }) => with_memories(&root, |_, memories| pending(memories)),
        Ok(Action::Query { model }) => query(&model),
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(u8::from(usage.use_stderr()));
        }
    };
    result.map_or_else(
        |error| {
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn with_memories(root: &Path, work: impl FnOnce(&Environment, &Memories<'_>) -> Result<()>) -> Result<()> {
    let environment = alfred_clients::environment()?;
    let project = Project::at(&environment, root);
    // Embedding neither stores nor expires anything, so no setting or transcript bears on it.
    work(&environment, &Memories::new(&environment, &project, &Settings::default(), alfred_clients::row_reader))
}

fn setup(environment: &Environment, memories: &Memories<'_>, choice: Option<PathBuf>, json: bool) -> Result<()> {
    let bar = |template| {
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
    };
    let in_use = || memories.model().filter(|folder| Model::load(folder).is_ok());
    let choice = choice.or_else(in_use).unwrap_or_else(|| DEFAULT_MODEL.into());
    let folder = if choice.is_dir() {
        choice.canonicalize()?
    } else {
        download(environment, &choice.to_string_lossy(), &|body, done, length| {
            let bar = bar("Downloading {wide_bar} {decimal_bytes}/{decimal_total_bytes}");
            bar.set_length(length.unwrap_or_default());
            bar.set_position(done);
            Box::new(bar.wrap_read(body))
        })?
    };
    let model = Model::load(&folder)?;
    model.embed(&["A sentence that tries every layer."])?;
    memories.set_model(Some(&folder))?;
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let bar = bar("Embedding {wide_bar} {pos}/{len}");
    let embedded = memories.embed_pending(&folder, &|texts| embed(&model, texts, threads), true, &|done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })?;
    drop(bar);
    let report = if json {
        serde_json::json!({"model": folder.to_string_lossy(), "embedded": embedded}).to_string()
    } else {
        format!(
            "Ranking by words and meaning, with {}\nEmbedded: {embedded}. New memories follow in the background.",
            folder.display()
        )
    };
    Ok(writeln!(io::stdout(), "{report}")?)
}

fn pending(memories: &Memories<'_>) -> Result<()> {
    let folder = memories.model().context("no model is chosen; run `alfred-hooks memory embed`")?;
    let model = Model::load(&folder)?;
    memories.embed_pending(&folder, &|texts| embed(&model, texts, 1), false, &|_, _| {}).map(drop)
}

fn query(folder: &Path) -> Result<()> {
    let model = Model::load(folder)?;
    let mut text = String::new();
    io::stdin().read_to_string(&mut text)?;
    let mut stdout = io::stdout();
    stdout.write_all(&embed(&model, &[&text], 1)?.concat())?;
    Ok(stdout.flush()?)
}

fn embed(model: &Model, texts: &[&str], threads: usize) -> Result<Vec<Vec<u8>>> {
    std::thread::scope(|scope| {
        let shares = texts.chunks(texts.len().div_ceil(threads).max(1));
        let workers: Vec<_> = shares.map(|texts| scope.spawn(move || model.embed(texts))).collect();
        let mut vectors = Vec::new();
        for worker in workers {
            let share = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            vectors.extend(share.iter().map(|vector| quantize(vector)));
        }
        Ok(vectors)
    })
}
