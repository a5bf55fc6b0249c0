//! `alfred-hooks`: answers hook events, and runs the commands that people type.

mod commands;
mod pager;
mod terminal;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

fn main() -> ExitCode {
    alfred_router::answer_if_hook(|name| commands::Cli::command().find_subcommand(name).is_some());
    let result = match commands::Cli::try_parse() {
        Ok(cli) => cli.run(),
        // clap would exit 2, which the client reads as "block".
        Err(usage) => {
            let _ = usage.print();
            return if usage.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        }
    };
    result.unwrap_or_else(|error| {
        let cause = error.root_cause().downcast_ref::<std::io::Error>();
        if cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::error(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}
