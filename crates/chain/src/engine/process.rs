//! Starts a script or a command, with its input, its variables and the changed files.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use alfred_base::activity::StepStatus;
use alfred_base::process;
use alfred_base::sys::{self, child};
use alfred_protocol::Outcome;
use tempfile::NamedTempFile;

use super::OwnProgram;
use super::attempt::{Attempt, Failure};
use super::sequence::Walk;
use crate::script::command_line::CommandLine;
use crate::script::variables;

/// A script may print this much, besides twice its input, which it may repeat with fields added.
const STDOUT_LIMIT: usize = 1 << 20;

pub(super) enum Own<'a> {
    Script(PathBuf),
    Command(CommandLine<'a>),
}

/// One attempt at a step.
struct Launch<'a> {
    step: &'a str,
    own: &'a Own<'a>,
    attempt: u32,
    deadline: Instant,
    /// The changed files, if it is told of them.
    list: Option<NamedTempFile>,
    /// Why there may be more of those.
    unknown: Option<String>,
}

impl Walk<'_, '_> {
    /// A command that takes the changed files runs as often as they need command lines, so not at all for none.
    pub(super) fn run_own(&mut self, step: &str, own: &Own<'_>, attempt: u32, deadline: Instant) -> Attempt {
        let host = self.engine.host;
        let line = if let Own::Command(line) = own { Some(line) } else { None };
        let takes_files = line.is_some_and(CommandLine::takes_files);
        let changed = (takes_files || self.selected.is_some()).then(|| self.engine.changed(self.selected.as_ref()));
        let files = changed.iter().flat_map(|changed| changed.present());
        let files: Vec<PathBuf> =
            files.map(|file| process::path_argument(&file.absolute(), &host.environment().cwd)).collect();
        let list = changed.map(|_| write_list(&files)).transpose().map_err(|error| {
            Failure::new(StepStatus::Failed, "no start", format!("cannot write the list of changed files: {error}"))
        })?;
        let caveat = changed.filter(|_| takes_files).and_then(|changed| changed.caveat(step));
        let unknown = changed.and_then(|changed| changed.unknown.clone());
        let launch = Launch { step, own, attempt, deadline, list, unknown };
        let parts = if takes_files { process::command_lines(&files).collect() } else { vec![&[][..]] };

        let (mut outcome, mut failure) = (Outcome { messages: Vec::from_iter(caveat), ..Outcome::default() }, None);
        host.watch_program(&OwnProgram { step, command: line.map(CommandLine::text), takes_files }, &mut || {
            for part in &parts {
                match self.launch(&launch, part) {
                    Ok(said) => outcome.merge(said),
                    Err(timeout) if timeout.status == StepStatus::TimedOut => return failure = Some(timeout),
                    Err(other) => drop(failure.get_or_insert(other)),
                }
            }
        });
        failure.filter(|_| !outcome.is_denied()).map_or(Ok(outcome), Err)
    }

    fn launch(&mut self, launch: &Launch<'_>, files: &[PathBuf]) -> Attempt {
        let (environment, root) = (self.engine.host.environment(), &self.engine.host.project().root);
        let project_folder = environment.agent.project_folder.as_ref().unwrap_or(root);
        let (mut command, script) = match launch.own {
            Own::Script(path) => {
                let mut bash = Command::new(environment.on_path("bash").next().unwrap_or_else(|| "/bin/bash".into()));
                bash.arg(path);
                (bash, Some(path.as_path()))
            }
            Own::Command(line) => (line.command(project_folder, files), None),
        };
        self.set_variables(command.env("CLAUDE_PROJECT_DIR", project_folder), launch.step, launch.attempt);
        if let Some(list) = &launch.list {
            command.env("ALFRED_CHANGED_FILES", list.path());
            command.env("ALFRED_CHANGED_UNKNOWN", launch.unknown.as_deref().unwrap_or_default());
        }
        let name = command.get_program().to_owned();
        let input = self.payload.text();
        let finished = child::run(command, input.as_bytes(), STDOUT_LIMIT + 2 * input.len(), launch.deadline);
        let cannot_start =
            |error| Failure::new(StepStatus::Failed, "no start", format!("cannot run {}: {error}", name.display()));
        self.read_result(&finished.map_err(cannot_start)?, script)
    }

    fn set_variables(&self, command: &mut Command, step: &str, attempt: u32) {
        let (event, root) = (self.payload.original(), &self.engine.host.project().root);
        let context =
            variables::shared_context(&root.to_string_lossy(), event, self.history, self.engine.host.shared_lists());
        command
            // The shell library prefers this to stdin, and it holds the calling hook's input.
            .env_remove("_HOOK_INPUT")
            .envs(self.payload.with_event(variables::of_input))
            .envs(process::sibling("alfred-hooks").map(|binary| ("ALFRED_HOOKS_BIN", binary)))
            .env("ALFRED_WORKSPACE", root)
            .env("ALFRED_EVENT", event.name.as_str())
            .env("ALFRED_SESSION_ID", variables::fitted(&event.session_id))
            .env("ALFRED_PROMPT_ID", variables::fitted(event.prompt_id.as_deref().unwrap_or_default()))
            .env("ALFRED_CHAIN", self.name)
            .env("ALFRED_STEP", step)
            .env("ALFRED_ATTEMPT", attempt.to_string())
            .env("ALFRED_PREVIOUS_OUTPUT", &self.previous_output)
            .env("ALFRED_CONTEXT", variables::fitted(&context))
            .env(variables::DEPTH, self.engine.depth(&self.lineage).to_string());
    }
}

/// A private file in which each name ends with a zero byte, as `xargs -0` reads them.
fn write_list(files: &[PathBuf]) -> io::Result<NamedTempFile> {
    let mut list = NamedTempFile::with_prefix("alfred-changed-")?;
    list.write_all(&files.iter().flat_map(|file| [sys::bytes(file), b"\0"]).collect::<Vec<_>>().concat())?;
    Ok(list)
}
