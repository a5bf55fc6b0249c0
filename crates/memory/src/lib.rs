//! Capture, storage and recall of earlier conversations.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Memory of earlier conversations.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "MemorySettings")]
pub struct Settings {
    /// A turn whose quality score, from 0 to 1, is lower than this is not kept.
    pub quality_threshold: f64,
    /// Ordinary memories expire this many days after their last use.
    pub ttl_days: u32,
    /// The largest size of one memory, in MB.
    pub max_size_mb: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            quality_threshold: 0.4,
            ttl_days: 30,
            max_size_mb: 10.0,
        }
    }
}
