//! The settings that environment variables override.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

use alfred_base::Environment;

use super::Settings;

pub(super) fn apply(environment: &Environment, settings: &mut Settings, errors: &mut Vec<String>) {
    let Settings { execution_settings: execution, context, memory, .. } = settings;
    let mut variables = Variables { environment, errors };
    variables.read("HOOK_EXECUTION_TIMEOUT", 1..=600_000, &mut execution.timeout_ms);
    variables.read("HOOK_MAX_RETRIES", 0..=100, &mut execution.max_retries);
    variables.read("HOOK_CIRCUIT_BREAKER_THRESHOLD", 1..=1_000_000, &mut execution.circuit_breaker_threshold);
    variables.read("CONTEXT_MAX_TOKENS", 0..=10_000_000, &mut context.max_tokens);
    variables.read("CONTEXT_RELEVANCE_THRESHOLD", 0.0..=1.0, &mut context.relevance_threshold);
    variables.read("CONTEXT_MAX_MEMORIES", 0..=1_000_000, &mut context.max_memories);
    variables.read("MEMORY_QUALITY_THRESHOLD", 0.0..=1.0, &mut memory.quality_threshold);
    variables.read("MEMORY_TTL_DAYS", 0..=1_000_000, &mut memory.ttl_days);
    variables.read("MEMORY_MAX_SIZE_MB", 0.0..=1000.0, &mut memory.max_size_mb);
}

struct Variables<'a> {
    environment: &'a Environment,
    errors: &'a mut Vec<String>,
}

impl Variables<'_> {
    fn read<T: FromStr + PartialOrd + Display>(&mut self, name: &str, range: RangeInclusive<T>, setting: &mut T) {
        let Some(text) = self.environment.variable(name) else {
            return;
        };
        match text.trim().parse().ok().filter(|value| range.contains(value)) {
            Some(value) => *setting = value,
            None => self.errors.push(format!(
                "the variable {name}: expected a number from {} to {}",
                range.start(),
                range.end()
            )),
        }
    }
}
