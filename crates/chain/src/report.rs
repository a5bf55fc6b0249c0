//! What happened to a step and to a chain. All text in here is cleared of secrets.

use std::time::Duration;

use alfred_base::activity::StepStatus;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Asked,
    Blocked,
    Failed,
    TimedOut,
    /// The step's breaker is open, which counts as a failure.
    Skipped,
}

impl Status {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut | Self::Skipped)
    }
}

impl From<Status> for StepStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed => Self::Passed,
            Status::Asked => Self::Asked,
            Status::Blocked => Self::Blocked,
            Status::Failed => Self::Failed,
            Status::TimedOut => Self::TimedOut,
            Status::Skipped => Self::Skipped,
        }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct StepReport {
    pub chain: String,
    pub step: String,
    /// Where the step stands in its chain's `sequence`, such as `2.then.0`.
    pub position: String,
    pub status: Status,
    pub attempts: u32,
    pub duration_ms: f64,
    /// The reason for a decision, or a failure's cause, a colon and its output.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChainStatus {
    Completed,
    Failed,
    /// A step objected on purpose.
    Blocked,
    /// It is disabled, its `when` does not hold, or a chain that it depends on failed.
    Skipped,
}

impl ChainStatus {
    pub fn stops_the_action(self) -> bool {
        matches!(self, Self::Failed | Self::Blocked)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Blocked => "blocked",
            Self::Skipped => "skipped",
        }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ChainReport {
    pub chain: String,
    pub status: ChainStatus,
    pub started: Timestamp,
    pub duration_ms: f64,
    /// Why it did not complete.
    pub reason: String,
    /// The steps that ran, those of nested chains included.
    pub steps: Vec<StepReport>,
}

/// To the microsecond, which keeps the number short in JSON.
pub(crate) fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}
