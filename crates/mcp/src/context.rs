//! The tools for documents, phase context and library versions.

use std::time::Duration;

use alfred_core::context::{Phases, Selection};
use alfred_core::library;
use alfred_router::Run;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tool::{Effect, Tool};

/// Find the project's documents and SPECs that fit a task, with the reason for each.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Documents {
    /// The task in words, with any SPEC ids and file paths.
    prompt: String,
}

impl Tool for Documents {
    const NAME: &str = "context_docs";

    fn call(self, run: &Run) -> Result<Value> {
        Ok(json!(
            Selection::for_prompt(&run.environment, &run.project, &run.settings().context, &self.prompt).documents
        ))
    }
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

impl Tool for Save {
    const NAME: &str = "context_save";
    const EFFECT: Effect = Effect::Adds;

    fn call(self, run: &Run) -> Result<Value> {
        let lifetime = Duration::from_secs(self.ttl_seconds.unwrap_or(Phases::DEFAULT_SECONDS));
        Ok(
            json!({"saved": self.phase, "secrets_removed": Phases::of(&run.project).save(&self.phase, &self.value, lifetime)?}),
        )
    }
}

/// Load the value that an earlier phase saved; null if there is none or it has expired.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Load {
    phase: String,
}

impl Tool for Load {
    const NAME: &str = "context_load";

    fn call(self, run: &Run) -> Result<Value> {
        Ok(json!({"value": Phases::of(&run.project).load(&self.phase)?}))
    }
}

/// Clear one phase's saved value, or all of them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Clear {
    phase: Option<String>,
}

impl Tool for Clear {
    const NAME: &str = "context_clear";
    const EFFECT: Effect = Effect::Removes;

    fn call(self, run: &Run) -> Result<Value> {
        Ok(json!({"cleared": Phases::of(&run.project).clear(self.phase.as_deref())?}))
    }
}

/// Get the version of a library that the project uses, from its lock files or library_set; null if unknown.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LibraryGet {
    name: String,
}

impl Tool for LibraryGet {
    const NAME: &str = "library_get";

    fn call(self, run: &Run) -> Result<Value> {
        Ok(json!(library::get(&run.project, &run.environment.cwd, &self.name)?))
    }
}

/// Remember a library's version for 24 hours, such as one just looked up.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct LibrarySet {
    name: String,
    version: String,
}

impl Tool for LibrarySet {
    const NAME: &str = "library_set";
    const EFFECT: Effect = Effect::Adds;

    fn call(self, run: &Run) -> Result<Value> {
        Ok(json!(library::set(&run.project, &self.name, &self.version)?))
    }
}
