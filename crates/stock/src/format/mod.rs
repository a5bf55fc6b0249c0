//! `format`: runs the project's own formatters on the files that the agent has changed.

mod choice;
mod rust;
mod toml_file;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::process::Command;

use alfred_base::sys::child::{self, Finished};
use alfred_base::{process, text};
use alfred_core::Project;
use alfred_core::changed_files::ChangedFile;
use alfred_core::ignored::Ignored;
use alfred_protocol::{Outcome, Rejection, TimedOut};
use anyhow::{Context, Result, ensure};
use choice::{Choices, Formatter, Tool};
use serde_json::json;

use crate::input::{Input, fields};

/// Room for what a formatter prints, besides a formatted file.
const OUTPUT_LIMIT: usize = 1 << 20;

pub(super) fn run(input: &Input<'_>) -> Result<Outcome> {
    let changed = (input.changed)();
    let mut outcome = Outcome { messages: Vec::from_iter(changed.caveat(crate::FORMAT)), ..Outcome::default() };
    let (mut formatted, mut complaints) = (Vec::new(), Vec::new());
    for (formatter, files) in by_formatter(input, changed.present())? {
        // A formatter's settings can be code, and so can the program.
        ensure!(input.is_trusted, "this project's formatters run only after `alfred-hooks trust`");
        let name = formatter.tool.name();
        let Some(program) = &formatter.program else {
            outcome.messages.push(format!("`format` left {}: {name} is not installed.", listed(input, &files)));
            continue;
        };
        let hasher = RandomState::new();
        let digest = |file: &PathBuf| hasher.hash_one(fs::read(file).ok());
        let before: Vec<u64> = files.iter().map(digest).collect();
        let failures = formatter.run(input, program, &files)?;
        complaints.extend(failures.iter().map(|output| format!("{name} could not format:\n{}", output.trim())));
        formatted
            .extend(files.into_iter().zip(before).filter(|(file, old)| digest(file) != *old).map(|(file, _)| file));
    }
    outcome.data = fields(json!({"files_formatted": formatted.len()}));
    let news = (!formatted.is_empty()).then(|| format!("Formatted {}.", listed(input, &formatted)));
    if !complaints.is_empty() {
        let reason = complaints.into_iter().chain(news).chain(outcome.messages).collect::<Vec<_>>().join("\n");
        return Err(Rejection { reason, data: outcome.data }.into());
    }
    // The model has to know that its picture of those files is out of date.
    outcome.context.extend(news.clone().filter(|_| input.event.name.takes_context()));
    outcome.messages.extend(news);
    Ok(outcome)
}

/// What git ignores is not the project's source, and is left out.
fn by_formatter<'a>(
    input: &Input<'_>,
    files: impl Iterator<Item = &'a ChangedFile>,
) -> Result<BTreeMap<Formatter, Vec<PathBuf>>> {
    let (mut choices, mut trees) = (Choices::new(input), BTreeMap::new());
    let mut groups: BTreeMap<Formatter, Vec<PathBuf>> = BTreeMap::new();
    for file in files {
        let rules = || Ignored::new(input.environment, &Project::at(input.environment, &file.root));
        if !trees.entry(&file.root).or_insert_with(rules).contains(&file.path, false)?
            && let Some(formatter) = choices.of(file)?
        {
            groups.entry(formatter).or_default().push(file.absolute());
        }
    }
    Ok(groups)
}

fn listed(input: &Input<'_>, files: &[PathBuf]) -> String {
    let name = |file: &PathBuf| text::one_line(&input.project.relative(file).to_string_lossy(), 200);
    text::list(&files.iter().map(name).collect::<Vec<_>>(), 8)
}

impl Formatter {
    /// Returns what it printed each time that it failed.
    fn run(&self, input: &Input<'_>, program: &Path, files: &[PathBuf]) -> Result<Vec<String>> {
        let start = |arguments: &[&OsStr], stdin: &[u8]| -> Result<Finished> {
            let mut command = Command::new(program);
            command.args(self.tool.arguments()).args(&self.options).args(arguments).current_dir(&self.folder);
            command.envs([("NO_COLOR", "1"), ("RUSTUP_AUTO_INSTALL", "0")]).env_remove("FORCE_COLOR");
            let finished = child::run(command, stdin, OUTPUT_LIMIT + 8 * stdin.len(), input.deadline);
            let finished = finished.with_context(|| format!("cannot run {}", program.display()))?;
            finished.code.ok_or(TimedOut)?;
            Ok(finished)
        };
        if self.tool == Tool::Rustfmt {
            let format = |file: &PathBuf| rust::format(file, input.project.relative(file), start).transpose();
            return files.iter().filter_map(format).collect();
        }
        let names: Vec<PathBuf> = files.iter().map(|file| process::path_argument(file, &self.folder)).collect();
        let mut failures = Vec::new();
        for names in process::command_lines(&names) {
            let Finished { code, stdout, stderr } = start(&Vec::from_iter(names.iter().map(AsRef::as_ref)), b"")?;
            failures.extend((code != Some(0)).then(|| format!("{}\n{}", stderr.text(), stdout.text())));
        }
        Ok(failures)
    }
}
