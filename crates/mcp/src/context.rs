//! The tools for documents, phase context and library versions.

use std::time::Duration;

use alfred_core::context::{Phases, Selection};
use alfred_core::library;
use alfred_router::Run;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

/// Find the project's documents and SPECs that fit a task, with the reason for each.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Documents {
    /// The task in words, with any SPEC ids and file paths.
    prompt: String,
}

pub(crate) fn documents(run: &Run, Documents { prompt }: Documents) -> Result<Value> {
    Ok(json!(Selection::for_prompt(&run.environment, &run.project, &run.settings().context, &prompt).documents))
}

/// Save a JSON value for the next phase of a workflow, replacing the phase's last one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Save {
    phase: String,
    /// Any JSON value.
    value: Value,
    /// How long it lasts; 600 by default.
    ttl_seconds: Option<u64>,
}

pub(crate) fn save(run: &Run, Save { phase, value, ttl_seconds }: Save) -> Result<Value> {
    let lifetime = Duration::from_secs(ttl_seconds.unwrap_or(Phases::DEFAULT_SECONDS));
    let removed = Phases::of(&run.project).save(&phase, &value, lifetime)?;
    Ok(json!({"saved": phase, "secrets_removed": removed}))
}

/// Load the value that an earlier phase saved; null if there is none or it has expired.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Load {
    phase: String,
}

pub(crate) fn load(run: &Run, Load { phase }: Load) -> Result<Value> {
    Ok(json!({"value": Phases::of(&run.project).load(&phase)?}))
}

/// Clear one phase's saved value, or all of them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Clear {
    phase: Option<String>,
}

pub(crate) fn clear(run: &Run, Clear { phase }: Clear) -> Result<Value> {
    Ok(json!({"cleared": Phases::of(&run.project).clear(phase.as_deref())?}))
}

/// Get the version of a library that the project uses, from its lock files or library_set; null if unknown.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LibraryGet {
    name: String,
}

pub(crate) fn library_get(run: &Run, LibraryGet { name }: LibraryGet) -> Result<Value> {
    Ok(json!(library::get(&run.project, &run.environment.cwd, &name)?))
}

/// Remember a library's version for 24 hours, such as one just looked up.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LibrarySet {
    name: String,
    version: String,
}

pub(crate) fn library_set(run: &Run, LibrarySet { name, version }: LibrarySet) -> Result<Value> {
    Ok(json!(library::set(&run.project, &name, &version)?))
}
