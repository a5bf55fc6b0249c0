//! What happened to a step and to a chain. The text of a report is cleared of secrets.

use std::time::Duration;

use alfred_base::activity::StepStatus;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct StepReport {
    pub chain: String,
    pub step: String,
    /// Where the step stands in its chain's `sequence`, such as `2.then.0`.
    pub position: String,
    pub status: StepStatus,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    /// What a step itself printed.
    Output,
    Progress,
    Success,
    Warning,
    Failure,
}

/// What has run so far on one event, which later steps and conditions can see.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct History {
    /// What steps have passed on, whether or not their chain adds it to the input.
    pub data: Map<String, Value>,
    pub steps: Vec<StepReport>,
    /// The user's chains, in the order in which they ended.
    pub chains: Vec<ChainReport>,
}

impl History {
    pub fn report_of(&self, chain: &str) -> Option<&ChainReport> {
        self.chains.iter().rfind(|report| report.chain == chain)
    }

    pub(crate) fn status_of(&self, chain: &str) -> Option<ChainStatus> {
        self.report_of(chain).map(|report| report.status)
    }
}

/// To the microsecond, which keeps the number short in JSON.
pub(crate) fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}
