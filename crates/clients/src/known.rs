//! The list of clients, and what has to be asked of them all.

use std::path::Path;

use alfred_base::Environment;
use alfred_protocol::transcript::{Row, RowReader};

use crate::client::Client;
use crate::{claude, codex, copilot, cursor, gemini, opencode};

/// Whatever names no client is this one's: a hook's arguments, or a record in a store.
pub const DEFAULT: &dyn Client = &claude::ClaudeCode;

pub const ALL: &[&dyn Client] =
    &[DEFAULT, &codex::CODEX, &gemini::GEMINI, &copilot::COPILOT, &opencode::OPENCODE, &cursor::CURSOR];

/// Tells a process that a hook starts which client it works for.
pub const CLIENT_VARIABLE: &str = "ALFRED_CLIENT";

/// [`DEFAULT`] for any name but a client's.
pub fn named(name: &str) -> &'static dyn Client {
    ALL.iter().copied().find(|client| client.name() == name).unwrap_or(DEFAULT)
}

/// The environment of a process that is no hook, with what a client that started it says of itself.
pub fn environment() -> anyhow::Result<Environment> {
    let mut environment = Environment::capture()?;
    // Where one agent runs another, the default one is most often the outer.
    let in_shell = || ALL.iter().rev().copied().find(|client| client.runs_this_command(&environment));
    let client = environment.variable(CLIENT_VARIABLE).map(named).or_else(in_shell);
    let (outer, own) = (DEFAULT.agent(&environment), client.unwrap_or(DEFAULT).agent(&environment));
    environment.agent = own;
    (environment.agent.client, environment.agent.project_folder) = (client.map(Client::name), outer.project_folder);
    Ok(environment)
}

/// Reads any client's transcript: the first line that one of them knows decides whose it is.
pub fn row_reader(path: &Path) -> Box<dyn RowReader> {
    struct Candidates(Vec<Box<dyn RowReader>>);
    impl RowReader for Candidates {
        fn read(&mut self, line: &str, take: &mut dyn FnMut(Row<'_>)) -> bool {
            let position = self.0.iter_mut().position(|reader| reader.read(line, take));
            position.map(|position| self.0.swap(0, position)).map(|()| self.0.truncate(1)).is_some()
        }
    }
    Box::new(Candidates(ALL.iter().map(|client| client.row_reader(path)).collect()))
}
