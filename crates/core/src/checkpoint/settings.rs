//! What checkpoints hold, and for how long.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Checkpoints and undo.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "CheckpointSettings")]
pub struct Settings {
    /// Take a checkpoint before every tool call that may write.
    pub enabled: bool,
    /// Checkpoints older than this many days are pruned.
    pub keep_days: u32,
    /// The size that a project's store is pruned to, in MB. Ignored files are copied up to three quarters of it.
    pub max_store_mb: u32,
    /// The size that the stores of all projects are pruned to together, in MB.
    pub max_total_mb: u32,
    /// A hook copies files up to this size, in MB. Larger ones are cloned, or linked and copied in the background.
    pub max_file_mb: u32,
    /// With more ignored files and folders than this, the most crowded folders are left out.
    pub max_ignored_files: u32,
    /// Paths to hold although they are rebuildable, excluded or on another mount, written as in `.gitignore`.
    pub include: Vec<String>,
    /// Paths not to hold, written as in `.gitignore`.
    pub exclude: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            keep_days: 14,
            max_store_mb: 2048,
            max_total_mb: 10_240,
            max_file_mb: 100,
            max_ignored_files: 150_000,
            include: Vec::new(),
            exclude: Vec::new(),
        }
    }
}

impl Settings {
    pub(super) fn store_limit(&self) -> u64 {
        u64::from(self.max_store_mb.min(self.max_total_mb)) << 20
    }

    pub(super) fn total_limit(&self) -> u64 {
        u64::from(self.max_total_mb) << 20
    }

    pub(super) fn file_limit(&self) -> u64 {
        u64::from(self.max_file_mb) << 20
    }
}
