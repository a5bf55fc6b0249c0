//! The `chains`, `hook_metadata` and `execution_settings` sections of the configuration.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Steps that run in order.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Chain {
    pub description: String,
    pub sequence: Vec<String>,
    /// The events that start the chain.
    pub on: Vec<Binding>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Binding {
    pub event: String,
    #[serde(default)]
    pub matcher: Option<String>,
}

/// How one step runs.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct HookMetadata {
    pub timeout_seconds: Option<u32>,
}

/// How chains run.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ExecutionSettings {
    /// The deadline that the default chains share on one event, in milliseconds.
    pub timeout_ms: u32,
    /// A cap on every `retry_count`.
    pub max_retries: u32,
    /// How many failures in a row open a step's circuit breaker.
    pub circuit_breaker_threshold: u32,
    pub log_level: LogLevel,
    /// Record each event and step for `stats` and `log`.
    pub enable_performance_tracking: bool,
}

impl Default for ExecutionSettings {
    fn default() -> Self {
        Self {
            timeout_ms: 5000,
            max_retries: 3,
            circuit_breaker_threshold: 5,
            log_level: LogLevel::Info,
            enable_performance_tracking: true,
        }
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
}
