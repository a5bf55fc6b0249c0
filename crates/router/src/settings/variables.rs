//! The settings that environment variables override.

use std::fmt::Display;
use std::ops::RangeInclusive;

use alfred_base::Environment;
use serde::de::DeserializeOwned;

use super::Settings;
use super::numbers::Lenient;

/// Returns an error for each variable that is left out.
pub(super) fn apply(environment: &Environment, settings: &mut Settings) -> Vec<String> {
    let Settings { execution_settings: execution, context, memory, .. } = settings;
    let errors = [
        read(environment, "HOOK_EXECUTION_TIMEOUT", 1..=600_000, &mut execution.timeout_ms),
        read(environment, "HOOK_MAX_RETRIES", 0..=100, &mut execution.max_retries),
        read(environment, "HOOK_CIRCUIT_BREAKER_THRESHOLD", 1..=1_000_000, &mut execution.circuit_breaker_threshold),
        read(environment, "CONTEXT_MAX_TOKENS", 0..=10_000_000, &mut context.max_tokens),
        read(environment, "CONTEXT_RELEVANCE_THRESHOLD", 0.0..=1.0, &mut context.relevance_threshold),
        read(environment, "CONTEXT_MAX_MEMORIES", 0..=1_000_000, &mut context.max_memories),
        read(environment, "MEMORY_QUALITY_THRESHOLD", 0.0..=1.0, &mut memory.quality_threshold),
        read(environment, "MEMORY_TTL_DAYS", 0..=1_000_000, &mut memory.ttl_days),
        read(environment, "MEMORY_MAX_SIZE_MB", 0.0..=1000.0, &mut memory.max_size_mb),
    ];
    errors.into_iter().flatten().collect()
}

fn read<T>(environment: &Environment, name: &str, range: RangeInclusive<T>, setting: &mut T) -> Option<String>
where
    T: DeserializeOwned + PartialOrd + Display,
{
    match T::deserialize(Lenient(&environment.variable(name)?.into())) {
        Ok(value) if range.contains(&value) => *setting = value,
        _ => return Some(format!("the variable {name}: expected a number from {} to {}", range.start(), range.end())),
    }
    None
}
