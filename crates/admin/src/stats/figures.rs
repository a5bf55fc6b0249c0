//! What `stats` reports. The types are the shape of `stats --json`; rates run from 0 to 1, and a
//! figure with nothing behind it is `null`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Stats {
    pub project: String,
    pub since: Option<Timestamp>,
    pub activity: Activity,
    /// By name.
    pub clients: BTreeMap<String, ClientStats>,
    pub objections: Objections,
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

/// What the agent was asked for, and did.
#[derive(Debug, Serialize)]
pub struct Activity {
    pub prompts: u64,
    pub calls: u64,
    /// Those that ended in an error.
    pub failed_calls: u64,
}

/// One client's share.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ClientStats {
    pub prompts: u64,
    pub calls: u64,
}

/// The calls that a step asked about or blocked.
#[derive(Debug, Default, Serialize)]
pub struct Objections {
    #[serde(flatten)]
    pub total: Fates,
    /// By the guard's rule, or by `chain/step`. A call counts once for each that objected to it.
    pub sources: BTreeMap<String, Fates>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Fates {
    pub asked: u64,
    /// Of those asked about.
    pub ran: u64,
    /// Of those asked about: refused, or not ended yet. Of any that are in neither count, the log does not tell.
    pub not_run: u64,
    pub blocked: u64,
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
    /// The step's chain.
    pub chain: Option<String>,
    /// The step, or the event if no step was at fault.
    pub source: String,
    pub count: u64,
    pub last_time: Timestamp,
    pub last_detail: String,
}

impl Failure {
    /// `chain/step`, or the event.
    pub fn place(&self) -> String {
        self.chain.as_ref().map_or_else(|| self.source.clone(), |chain| format!("{chain}/{}", self.source))
    }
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
