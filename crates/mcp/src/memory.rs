//! The tools for memories.

use alfred_memory::Memories;
use alfred_router::Run;
use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tool::{Effect, Tool, leading};

/// Search memories of earlier conversations in this project. Gives ids, dates and excerpts, best first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    /// Words, identifiers, paths or error messages.
    query: String,
    /// How many at most; 10 by default.
    limit: Option<u16>,
}

impl Tool for Search {
    const NAME: &str = "memory_search";

    fn call(self, run: &Run) -> Result<Value> {
        let found = run.memories().search(&self.query, self.limit.unwrap_or(10).into())?;
        Ok(leading(
            found
                .iter()
                .map(|found| json!({"id": found.memory.id, "time": found.memory.time, "excerpt": found.excerpt})),
        )
        .into())
    }
}

/// Get one memory in full, by the id that a search or an injected memory shows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Get {
    id: String,
}

impl Tool for Get {
    const NAME: &str = "memory_get";

    fn call(self, run: &Run) -> Result<Value> {
        let memories = run.memories();
        let memory = memories.get(&self.id)?.with_context(|| Memories::unknown(&self.id))?;
        // A store that cannot be written to can still be read.
        let _ = memories.mark_used(&self.id);
        let turn = memory.turn.map(|turn| json!({"outcome": turn.outcome, "files_changed": turn.artifacts.files_changed, "checkpoint": turn.checkpoint}));
        Ok(json!({"id": memory.id, "time": memory.time, "tags": memory.tags, "turn": turn, "text": memory.text}))
    }
}

/// Remember a fact or decision for later conversations in this project. It never expires.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Add {
    /// Sentences that make sense on their own.
    text: String,
    #[serde(default)]
    tags: Vec<String>,
}

impl Tool for Add {
    const NAME: &str = "memory_add";
    const EFFECT: Effect = Effect::Adds;

    fn call(self, run: &Run) -> Result<Value> {
        Ok(json!({"id": run.memories().add(&self.text, &self.tags)?.id}))
    }
}

/// Remove one memory from the disk for good.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forget {
    id: String,
}

impl Tool for Forget {
    const NAME: &str = "memory_forget";
    const EFFECT: Effect = Effect::Removes;

    fn call(self, run: &Run) -> Result<Value> {
        run.forget(std::slice::from_ref(&self.id))?;
        Ok(json!({"forgotten": self.id}))
    }
}
