//! Circuit breakers: a step that keeps failing is left out for a while, then tried once.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use alfred_base::state_file::StateFile;
use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::ExecutionSettings;

/// Only steps whose last run failed have a record.
type Records = BTreeMap<String, Record>;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct Record {
    failures: u32,
    cause: String,
    /// Set while the breaker is not closed.
    pause: Option<Pause>,
}

/// A time, in Unix seconds, during which the step is left out.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
struct Pause {
    from: i64,
    until: i64,
    /// Another run is trying the step. If that run is killed, the pause simply ends.
    is_trial: bool,
}

impl Pause {
    /// A clock that was set back ends the pause, so that it never lasts longer than it was meant to.
    fn seconds_left(self, now: i64) -> Option<u64> {
        (self.from..self.until).contains(&now).then(|| self.until.abs_diff(now))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BreakerState {
    Closed,
    Open,
    HalfOpen,
}

impl BreakerState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Open => "open",
            Self::HalfOpen => "half-open",
        }
    }
}

/// One step's breaker, as people see it.
#[derive(Clone, Debug, Serialize)]
pub struct Breaker {
    pub step: String,
    pub state: BreakerState,
    /// In a row.
    pub failures: u32,
    pub cause: String,
    pub retry_in_seconds: Option<u64>,
}

impl Breaker {
    pub fn closed(step: &str) -> Self {
        Record::default().describe(step, 0)
    }
}

impl Record {
    fn describe(&self, step: &str, now: i64) -> Breaker {
        let retry_in_seconds = self.pause.and_then(|pause| pause.seconds_left(now));
        let state = match self.pause {
            None => BreakerState::Closed,
            Some(pause) if !pause.is_trial && retry_in_seconds.is_some() => BreakerState::Open,
            Some(_) => BreakerState::HalfOpen,
        };
        Breaker { step: step.to_owned(), state, failures: self.failures, cause: self.cause.clone(), retry_in_seconds }
    }
}

pub(crate) enum Admission {
    Closed,
    /// The breaker is half-open, and this run is the one that tries the step.
    Trial,
    Refused(Breaker),
}

/// A project's breakers. While no step fails, nothing is written.
pub struct Breakers {
    file: StateFile,
    threshold: u32,
    cooldown_seconds: i64,
    clock: fn() -> i64,
}

impl Breakers {
    pub fn new(project_state: &Path, settings: &ExecutionSettings) -> Self {
        Self {
            file: StateFile(project_state.join("chains/breakers.json")),
            threshold: settings.circuit_breaker_threshold,
            cooldown_seconds: settings.circuit_breaker_cooldown_seconds.into(),
            clock: || Timestamp::now().as_second(),
        }
    }

    /// The breakers of the steps whose last run failed.
    pub fn list(&self) -> Result<Vec<Breaker>> {
        Ok(self.records()?.iter().map(|(step, record)| record.describe(step, (self.clock)())).collect())
    }

    /// Closes one step's breaker, or all. Returns the steps that had failures on record.
    pub fn reset(&self, step: Option<&str>) -> Result<Vec<String>> {
        self.file.update(|records: &mut Records| {
            let chosen = records.extract_if(.., |name, _| step.is_none_or(|step| step == name));
            chosen.map(|(name, _)| name).collect()
        })
    }

    /// Whether `step` may run. A trial, which takes up to `timeout`, keeps other runs out.
    pub(crate) fn admit(&self, step: &str, timeout: Duration) -> Result<Admission> {
        if self.records()?.get(step).is_none_or(|record| record.pause.is_none()) {
            return Ok(Admission::Closed);
        }
        self.file.update(|records: &mut Records| {
            let now = (self.clock)();
            match records.get_mut(step) {
                None | Some(Record { pause: None, .. }) => Admission::Closed,
                Some(record) if record.pause.and_then(|pause| pause.seconds_left(now)).is_some() => {
                    Admission::Refused(record.describe(step, now))
                }
                Some(record) => {
                    let until = now.saturating_add_unsigned(timeout.as_secs() + 1);
                    record.pause = Some(Pause { from: now, until, is_trial: true });
                    Admission::Trial
                }
            }
        })
    }

    /// Records a run that worked, or the cause of one that did not. Returns the state if it changed.
    pub(crate) fn record(&self, step: &str, failure: Option<&str>) -> Result<Option<BreakerState>> {
        let Some(cause) = failure else {
            if !self.records()?.contains_key(step) {
                return Ok(None);
            }
            return self.file.update(|records: &mut Records| records.remove(step)?.pause.map(|_| BreakerState::Closed));
        };
        self.file.update(|records: &mut Records| {
            let now = (self.clock)();
            let record = records.entry(step.to_owned()).or_default();
            record.failures = record.failures.saturating_add(1);
            cause.clone_into(&mut record.cause);
            if record.failures < self.threshold && record.pause.is_none() {
                return None;
            }
            let before = record.pause.replace(Pause { from: now, until: now + self.cooldown_seconds, is_trial: false });
            before.is_none_or(|pause| pause.is_trial).then_some(BreakerState::Open)
        })
    }

    fn records(&self) -> Result<Records> {
        Ok(self.file.read()?.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(5);

    /// The breakers as a new process would see them at a given time.
    fn at(folder: &Path, clock: fn() -> i64) -> Breakers {
        let settings = ExecutionSettings { circuit_breaker_threshold: 2, ..ExecutionSettings::default() };
        Breakers { clock, ..Breakers::new(folder, &settings) }
    }

    fn opened() -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(at(folder.path(), || 100).record("lint", Some("exit 1")).unwrap(), None);
        assert_eq!(at(folder.path(), || 100).record("lint", Some("exit 1")).unwrap(), Some(BreakerState::Open));
        folder
    }

    #[test]
    fn after_the_cooldown_one_run_tries_and_its_result_decides() {
        let folder = opened();
        let admit = |clock| at(folder.path(), clock).admit("lint", TIMEOUT).unwrap();
        assert!(matches!(admit(|| 129), Admission::Refused(Breaker { retry_in_seconds: Some(1), .. })));
        assert!(matches!(admit(|| 130), Admission::Trial));
        assert!(matches!(admit(|| 131), Admission::Refused(Breaker { state: BreakerState::HalfOpen, .. })));
        assert_eq!(at(folder.path(), || 132).record("lint", Some("exit 1")).unwrap(), Some(BreakerState::Open));
        assert!(matches!(admit(|| 162), Admission::Trial));
        assert_eq!(at(folder.path(), || 163).record("lint", None).unwrap(), Some(BreakerState::Closed));
        assert!(matches!(admit(|| 163), Admission::Closed));
    }

    #[test]
    fn neither_a_killed_trial_nor_a_clock_set_back_keeps_it_open() {
        let folder = opened();
        let admit = |clock| at(folder.path(), clock).admit("lint", TIMEOUT).unwrap();
        assert!(matches!(admit(|| 10), Admission::Trial));
        assert!(matches!(admit(|| 16), Admission::Trial));
    }

    #[test]
    fn a_success_clears_the_count() {
        let folder = tempfile::tempdir().unwrap();
        for failure in [Some("exit 1"), None, Some("exit 1")] {
            assert_eq!(at(folder.path(), || 100).record("lint", failure).unwrap(), None);
        }
    }
}
