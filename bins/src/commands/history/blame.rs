//! `blame`: the prompt behind each line.

use std::path::PathBuf;
use std::process::ExitCode;

use alfred_base::{files, text};
use alfred_router::history::{Author, BlamedLine};
use alfred_router::settings::Authority;
use anyhow::Result;
use unicode_truncate::{Alignment, UnicodeTruncateStr};

use crate::commands::Invocation;
use crate::pager;
use crate::terminal::{self, CYAN, DIM, paint};

/// The columns that a prompt takes at most.
const PROMPT_WIDTH: usize = 40;

/// Show which prompt wrote each line of a file
///
/// A line that no recorded step wrote is shown as yours. The text of an ignored file is left out.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alfred-hooks blame src/cart.ts")]
pub(crate) struct Blame {
    path: PathBuf,
}

impl Blame {
    pub(crate) fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let run = invocation.open(Authority::Event);
        let path = files::resolve(&invocation.environment.cwd.join(&self.path));
        let lines = terminal::with_spinner("Reading", || run.blame(&path))?;
        if invocation.json {
            terminal::json(&lines)?;
            return Ok(ExitCode::SUCCESS);
        }
        let authors = Vec::from_iter(lines.iter().map(author));
        let width = authors.iter().map(|author| author.unicode_truncate(PROMPT_WIDTH).1).max().unwrap_or_default();
        let digits = lines.len().to_string().len();
        let row = |(line, author): (&BlamedLine, &String)| {
            let author = author.unicode_pad(width, Alignment::Left, true);
            let origin = match &line.turn {
                Some(turn) => format!("{} {author}", paint(CYAN, turn)),
                None => paint(DIM, format_args!("{:8} {author}", "")),
            };
            format!("{origin} {} {}\n", paint(DIM, format_args!("{:digits$}│", line.line)), text::inert(&line.text))
        };
        pager::show(&invocation.environment, &String::from_iter(lines.iter().zip(&authors).map(row)))?;
        if lines.len() > 1 && lines.iter().all(|line| line.text.is_empty()) {
            terminal::notice("note: the text of a file that git ignores is not shown");
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn author(line: &BlamedLine) -> String {
    let prompt = line.prompt.as_deref().unwrap_or("the agent");
    let words = match line.author {
        Author::You => "you",
        Author::Agent => prompt,
        Author::Doubtful => &format!("you or: {prompt}"),
    };
    text::one_line(words, PROMPT_WIDTH)
}
