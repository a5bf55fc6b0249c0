//! The `memory` section of the configuration.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Memory of earlier conversations.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "MemorySettings")]
pub struct Settings {
    /// Store turns and recall memories. The `memory` commands and tools work either way.
    pub enabled: bool,
    /// A turn whose quality score, from 0 to 1, is lower than this is not kept.
    pub quality_threshold: f64,
    /// Ordinary memories expire this many days after their last use.
    pub ttl_days: u32,
    /// The largest size of one memory, in MB.
    pub max_size_mb: f64,
    /// After `memory embed`, use the model for every prompt too, and not only for searches.
    pub embed_prompts: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { enabled: true, quality_threshold: 0.4, ttl_days: 30, max_size_mb: 10.0, embed_prompts: true }
    }
}

impl Settings {
    pub(crate) fn max_bytes(&self) -> usize {
        (self.max_size_mb * 1e6) as usize
    }

    pub(crate) fn lifetime_seconds(&self) -> i64 {
        i64::from(self.ttl_days) * 24 * 60 * 60
    }
}
