//! The tools for memories.

use alfred_memory::{Asker, Memories};
use alfred_router::Run;
use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tool::leading;

/// Search memories of earlier conversations in this project. Gives ids, dates and excerpts, best first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    /// Words, identifiers, paths or error messages.
    query: String,
    /// How many at most; 10 by default.
    limit: Option<u16>,
}

pub(crate) fn search(run: &Run, Search { query, limit }: Search) -> Result<Value> {
    let found = run.memories().search(&query, limit.unwrap_or(10).into())?;
    let brief = found.iter().map(|hit| json!({"id": hit.memory.id, "time": hit.memory.time, "excerpt": hit.excerpt}));
    Ok(leading(brief).into())
}

/// Get one memory in full, by the id that a search or an injected memory shows.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Get {
    id: String,
}

pub(crate) fn get(run: &Run, Get { id }: Get) -> Result<Value> {
    let memories = run.memories();
    let memory = memories.get(&id)?.with_context(|| Memories::unknown(&id))?;
    // A store that cannot be written to can still be read.
    let _ = memories.mark_used(&id);
    let turn = memory.turn.map(|turn| json!({"outcome": turn.outcome, "undone": turn.undone, "files_changed": turn.artifacts.files_changed, "checkpoint": turn.checkpoint}));
    Ok(
        json!({"id": memory.id, "time": memory.time, "tags": memory.tags, "pinned": memory.pinned, "turn": turn, "text": memory.text}),
    )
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

pub(crate) fn add(run: &Run, Add { text, tags }: Add) -> Result<Value> {
    let note = run.memories().add(&text, &tags)?;
    let mut reply = json!({"id": note.id});
    if let Some(notice) = note.removal_notice(&text) {
        reply["warning"] = notice.into();
    }
    Ok(reply)
}

/// Remove one memory from the disk for good. A note that the user has pinned is refused.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Forget {
    id: String,
}

pub(crate) fn forget(run: &Run, Forget { id }: Forget) -> Result<Value> {
    let forgotten = run.forget(std::slice::from_ref(&id), Asker::Model)?;
    Ok(json!({"forgotten": forgotten.first().map_or(&id, |memory| &memory.id)}))
}
