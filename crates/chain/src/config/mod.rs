//! The `chains`, `hook_metadata` and `execution_settings` sections of the configuration.

mod entry;
mod shorthand;
mod webhook;

use alfred_base::activity::Detail;
use alfred_protocol::{Event, EventName, Matcher};
use anyhow::Result;
pub(crate) use entry::{Action, Entry};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use shorthand::NameOrObject;
pub use webhook::Webhook;

use crate::condition::Condition;

/// The range of every `timeout_seconds`.
pub(crate) const TIMEOUT_SECONDS: std::ops::RangeInclusive<u32> = 1..=600;

/// Steps that run in order.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Chain {
    /// What the chain is for, as `chain list` and the log show it.
    pub description: String,
    /// The steps. A chain that is named after a template and has none takes the template's.
    pub(crate) sequence: Vec<Entry>,
    /// Whether the chain runs. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// Add the fields of each step's JSON output to the input of the steps after it. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass_output_to_next: Option<bool>,
    /// Fail the chain when any step fails, critical or not. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_on_failure: Option<bool>,
    /// The events that start the chain. One that needs no matcher can be just its name.
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "bindings")]
    pub on: Vec<Binding>,
    /// Run only if this holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) when: Option<Box<Condition>>,
    /// Chains that run first. If one of them fails, this one is skipped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<String>,
    /// On an event, run detached and report on a later event.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// Where the chain's result is posted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<Webhook>,
}

impl Chain {
    pub fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(true)
    }

    /// Whether the sequence is made of names alone, which all pass `test`.
    pub fn has_only(&self, test: impl Fn(&str) -> bool) -> bool {
        !self.sequence.is_empty() && self.sequence.iter().all(|entry| matches!(entry, Entry::Name(name) if test(name)))
    }

    /// Whether the sequence names `step` at its top level.
    pub fn has_step(&self, step: &str) -> bool {
        self.step_names().any(|name| name == step)
    }

    /// The steps that the sequence names at its top level.
    pub fn step_names(&self) -> impl Iterator<Item = &str> {
        self.sequence.iter().filter_map(|entry| if let Entry::Name(name) = entry { Some(name.as_str()) } else { None })
    }

    /// The matchers with which the chain listens for `event`: none if it is disabled.
    pub fn matchers(&self, event: EventName) -> impl Iterator<Item = Matcher<'_>> {
        let bindings = self.on.iter().filter(move |on| on.event == event.as_str() && self.is_enabled());
        bindings.map(|on| Matcher::new(on.matcher.as_deref()))
    }

    /// Whether `event` starts the chain. It is an error if a matcher is not a valid pattern.
    pub fn is_started_by(&self, event: &Event<'_>) -> Result<bool> {
        for matcher in self.matchers(event.name) {
            if matcher.accepts_event(event)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// An event that starts a chain.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Binding {
    /// The client's name for the event, such as `PreToolUse`.
    #[schemars(extend("enum" = EventName::ALL.iter().map(|name| name.as_str()).collect::<Vec<_>>()))]
    pub event: String,
    /// As in the client: names separated by `|`, or a regular expression. Default: everything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matcher: Option<String>,
}

fn bindings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Binding>, D::Error> {
    #[derive(Deserialize)]
    #[serde(transparent)]
    struct Written(#[serde(deserialize_with = "one")] Binding);

    fn one<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Binding, D::Error> {
        let (expected, name) = ("an event's name, or an object with `event`", |event| Binding { event, matcher: None });
        deserializer.deserialize_any(NameOrObject { expected, name, object: std::convert::identity })
    }
    Ok(Vec::deserialize(deserializer)?.into_iter().map(|Written(binding)| binding).collect())
}

/// How one step runs.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct HookMetadata {
    /// What the step is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Whether the step runs, in any chain. Default: true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enabled: Option<bool>,
    /// How long one attempt may take. Default: `default_timeout_seconds`.
    #[schemars(range(min = 1, max = 600))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u32>,
    /// Seconds added to the timeout for each MB of input, up to 600 in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds_per_mb: Option<u32>,
    /// Further attempts after a failure or a timeout. Default: `default_retry_count`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_count: Option<u32>,
    /// Fail the chain when this step fails. Default: false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub critical: Option<bool>,
    /// A command for `/bin/sh` that is the step, in place of a script or stock hook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// Arguments for `command`, which is then a program that runs without a shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Vec<String>>,
}

/// How chains run.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct ExecutionSettings {
    /// The deadline that the default chains share on one event, in milliseconds.
    pub timeout_ms: u32,
    /// How many chains run at once.
    #[schemars(range(min = 1))]
    pub max_parallel_chains: u32,
    /// The timeout of a step that has none of its own.
    #[schemars(range(min = 1, max = 600))]
    pub default_timeout_seconds: u32,
    /// The retries of a step that has none of its own.
    pub default_retry_count: u32,
    /// A cap on every `retry_count`.
    pub max_retries: u32,
    /// How many failures in a row open a step's circuit breaker.
    #[schemars(range(min = 1))]
    pub circuit_breaker_threshold: u32,
    /// How long an open breaker waits before it lets one run try the step again.
    pub circuit_breaker_cooldown_seconds: u32,
    /// How many times in a row failing Stop chains send the agent back to work.
    pub max_stop_blocks: u32,
    /// The least important lines that the logs keep.
    pub log_level: LogLevel,
    /// Record each event and step for `stats` and `log`.
    pub enable_performance_tracking: bool,
    /// Draw the chain's flow after every `chain execute`.
    pub enable_chain_visualization: bool,
}

impl ExecutionSettings {
    /// How much the activity log records.
    pub fn detail(&self) -> Detail {
        match (self.enable_performance_tracking, self.log_level) {
            (false, _) => Detail::Faults,
            (true, LogLevel::Debug) => Detail::Debug,
            (true, _) => Detail::Normal,
        }
    }
}

impl Default for ExecutionSettings {
    fn default() -> Self {
        Self {
            timeout_ms: 5000,
            max_parallel_chains: 3,
            default_timeout_seconds: 30,
            default_retry_count: 0,
            max_retries: 3,
            circuit_breaker_threshold: 5,
            circuit_breaker_cooldown_seconds: 30,
            max_stop_blocks: 1,
            log_level: LogLevel::Info,
            enable_performance_tracking: true,
            enable_chain_visualization: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    #[serde(alias = "warning")]
    Warn,
    Error,
}
