//! What `stats` reports. The types are the shape of `stats --json`; rates run from 0 to 1, and a
//! figure with nothing behind it is `null`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Stats {
    pub project: String,
    pub since: Option<Timestamp>,
    /// All events together.
    pub total: Runs,
    pub events: BTreeMap<String, Runs>,
    pub chains: BTreeMap<String, ChainStats>,
    /// The most frequent first.
    pub failures: Vec<Failure>,
    pub retries: u64,
    pub breakers: Breakers,
    pub guard: GuardStats,
    pub checkpoints: CheckpointStats,
    pub memory: MemoryStats,
    pub injection: InjectionStats,
    pub log_bytes: u64,
    /// What could not be read, and is missing from the figures.
    pub warnings: Vec<String>,
}

/// How long some runs took, and how many ended without a failure.
#[derive(Debug, Serialize)]
pub struct Runs {
    pub count: u64,
    pub p50_ms: Option<f64>,
    pub p95_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    pub max_ms: Option<f64>,
    pub total_ms: f64,
    pub failures: u64,
    pub success_rate: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct ChainStats {
    /// How often each event started it.
    pub events: BTreeMap<String, u64>,
    /// In the order in which they run.
    pub steps: Vec<StepStats>,
}

#[derive(Debug, Serialize)]
pub struct StepStats {
    pub name: String,
    #[serde(flatten)]
    pub runs: Runs,
    #[serde(rename = "outcomes")]
    pub statuses: StatusCounts,
}

#[derive(Debug, Default, Serialize)]
pub struct StatusCounts {
    pub passed: u64,
    pub asked: u64,
    pub blocked: u64,
    pub failed: u64,
    pub timed_out: u64,
    pub skipped: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Failure {
    pub cause: String,
    /// The step, or the event if no step was at fault.
    pub source: String,
    pub count: u64,
    pub last_time: Timestamp,
    pub last_detail: String,
}

#[derive(Debug, Serialize)]
pub struct Breakers {
    pub changes: usize,
    /// The newest last.
    pub recent: Vec<BreakerChange>,
}

#[derive(Debug, Serialize)]
pub struct BreakerChange {
    pub time: Timestamp,
    pub step: String,
    pub state: String,
}

#[derive(Debug, Serialize)]
pub struct GuardStats {
    pub safe: u64,
    pub undoable: u64,
    pub irreversible: u64,
    /// How often each rule decided.
    pub rules: BTreeMap<String, u64>,
}

#[derive(Debug, Serialize)]
pub struct CheckpointStats {
    pub taken: u64,
    #[serde(flatten)]
    pub store: Store,
}

#[derive(Debug, Serialize)]
pub struct MemoryStats {
    pub captures: u64,
    /// Turns below the quality threshold.
    pub dropped: u64,
    pub searches: usize,
    /// Searches that injected something.
    pub recalls: usize,
    pub memories_recalled: u64,
    #[serde(flatten)]
    pub store: Store,
}

/// What a store holds now, whatever the period.
#[derive(Debug, Serialize)]
pub struct Store {
    pub stored: Option<u64>,
    pub disk_bytes: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct InjectionStats {
    /// Events that gave the model context of any kind.
    pub count: usize,
    pub mean_characters: Option<f64>,
    pub mean_memory_tokens: Option<f64>,
    /// Of the best memory in each recall.
    pub mean_relevance: Option<f64>,
    /// The share of searches that injected something.
    pub hit_rate: Option<f64>,
}
