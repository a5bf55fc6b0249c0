//! Each chain's last run, and the input of its last failed one.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use alfred_base::state_file::{StateFile, file_name};
use alfred_base::{files, secrets};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::payload::{raw_members, with_fields};
use crate::report::{ChainReport, History};

/// A failed run's tool input is not cleared of secrets, so it is not kept for long.
const MAX_FAILED_RUN_AGE: Duration = Duration::from_secs(24 * 60 * 60);

/// The fields that hold what the user or the model said.
const SPEECH: [&str; 6] =
    ["prompt", "last_assistant_message", "delta", "message", "compact_summary", "custom_instructions"];

/// What it takes to run a failed chain again.
#[derive(Debug, Deserialize, Serialize)]
pub struct FailedRun {
    pub chain: String,
    pub event: String,
    /// Where its scripts ran, unless the name is not UTF-8.
    pub cwd: Option<String>,
    pub input: String,
    /// The position in the sequence of the entry that failed.
    pub(crate) position: usize,
    /// That entry's input, if earlier steps had changed it.
    pub(crate) input_there: Option<String>,
    pub(crate) history_there: History,
}

impl FailedRun {
    /// The input as the entry that failed got it.
    pub fn input_at_failure(&self) -> &str {
        self.input_there.as_deref().unwrap_or(&self.input)
    }

    /// Clears a prompt or an answer of secrets, with whatever steps have made of it.
    fn redact_speech(&mut self) {
        let members = raw_members(&self.input);
        if !SPEECH.iter().any(|field| members.contains_key(*field)) {
            return;
        }
        for input in std::iter::once(&mut self.input).chain(&mut self.input_there) {
            let changed: Map<String, Value> = raw_members(input)
                .into_iter()
                .filter_map(|(name, raw)| {
                    // Half a surrogate pair makes text unreadable, and so impossible to clear.
                    let Ok(value) = serde_json::from_str::<Value>(raw.get()) else {
                        return Some((name, secrets::REDACTED.into()));
                    };
                    let mut redacted = value.clone();
                    secrets::redact_json(&mut redacted);
                    (redacted != value).then_some((name, redacted))
                })
                .collect();
            if !changed.is_empty() {
                *input = with_fields(input, &changed);
            }
        }
        self.history_there.data.values_mut().for_each(secrets::redact_json);
    }
}

pub struct Runs {
    folder: PathBuf,
}

impl Runs {
    pub fn new(project_state: &Path) -> Self {
        Self { folder: project_state.join("chains") }
    }

    pub fn last(&self, chain: &str) -> Result<Option<ChainReport>> {
        self.file("last", chain).read()
    }

    pub(crate) fn save_last(&self, report: &ChainReport) -> Result<()> {
        self.file("last", &report.chain).write(report)
    }

    /// The last failed run of `chain`, or of whichever chain failed last.
    pub fn failed(&self, chain: Option<&str>) -> Result<Option<FailedRun>> {
        let newest = self.expire_failed().into_iter().min();
        match (chain, newest) {
            (Some(chain), _) => self.file("failed", chain).read(),
            (None, Some((_, path))) => StateFile(path).read(),
            (None, None) => Ok(None),
        }
    }

    pub(crate) fn save_failed(&self, mut run: FailedRun) -> Result<()> {
        self.expire_failed();
        run.redact_speech();
        self.file("failed", &run.chain).write(&run)
    }

    /// Removes the failed runs whose input `is_unwanted`, and their reports, which may quote it.
    pub fn forget_inputs(&self, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
        for (_, path) in self.expire_failed() {
            if let Some(run) = StateFile(path).read::<FailedRun>()?
                && is_unwanted(&run.input)
            {
                self.file("last", &run.chain).take::<serde::de::IgnoredAny>()?;
                self.forget_failed(&run.chain)?;
            }
        }
        Ok(())
    }

    pub fn forget_failed(&self, chain: &str) -> Result<()> {
        self.file("failed", chain).take::<serde::de::IgnoredAny>().map(drop)
    }

    /// Removes the failed runs that are past their time, and returns the others with their ages.
    pub fn expire_failed(&self) -> Vec<(Duration, PathBuf)> {
        let keep = |entry: std::io::Result<fs::DirEntry>| {
            let path = entry.ok()?.path();
            let age = files::age(&path).ok()?;
            if age > MAX_FAILED_RUN_AGE {
                let _ = fs::remove_file(path);
                return None;
            }
            Some((age, path))
        };
        let kept_in = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().filter_map(keep).collect();
        // A hook that is killed while it hands over a job leaves that job's input behind.
        kept_in(self.jobs_folder());
        kept_in(self.folder.join("failed"))
    }

    /// Where a background job's input waits for the moment that the job takes to start.
    pub fn jobs_folder(&self) -> PathBuf {
        self.folder.join("jobs")
    }

    fn file(&self, kind: &str, chain: &str) -> StateFile {
        StateFile(self.folder.join(kind).join(file_name(chain)))
    }
}
