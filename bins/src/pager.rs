//! Shows long output through git's pager, on a terminal.

use std::io::{self, IsTerminal, Write};
use std::process::{Command, Stdio};

use alfred_base::{Environment, process};
use anstream::{AutoStream, ColorChoice};
use anyhow::Result;

pub(crate) fn has_colour() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

pub(crate) fn show(environment: &Environment, text: &str) -> Result<()> {
    let Some(mut pager) = io::stdout().is_terminal().then(|| start(environment)).flatten() else {
        return Ok(anstream::stdout().write_all(text.as_bytes())?);
    };
    if let Some(stdin) = pager.stdin.take() {
        let choice = if has_colour() { ColorChoice::Always } else { ColorChoice::Never };
        // Quitting the pager early closes the pipe.
        let _ = AutoStream::new(Box::new(stdin) as Box<dyn Write>, choice).write_all(text.as_bytes());
    }
    if pager.wait()?.code() == Some(127) {
        anstream::stdout().write_all(text.as_bytes())?;
    }
    Ok(())
}

/// Git knows which pager the user chose: `GIT_PAGER`, `core.pager`, `PAGER` or its default.
fn start(environment: &Environment) -> Option<std::process::Child> {
    let chosen = process::git(&environment.cwd).args(["var", "GIT_PAGER"]).output().ok()?;
    let pager = String::from_utf8(chosen.stdout).ok().filter(|pager| !pager.trim().is_empty())?;
    let less = environment.variable("LESS").unwrap_or("FRX");
    Command::new("sh").args(["-c", &pager]).env("LESS", less).stdin(Stdio::piped()).spawn().ok()
}
