//! Just-in-time documents and phase context.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is added to the model's context.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "ContextSettings")]
pub struct Settings {
    /// The most that documents and memories together add to one prompt, in tokens.
    pub max_tokens: usize,
    /// The least relevance, from 0 to 1, at which a memory is injected.
    pub relevance_threshold: f64,
    /// The most memories injected for one prompt.
    pub max_memories: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            max_tokens: 2000,
            relevance_threshold: 0.5,
            max_memories: 10,
        }
    }
}
