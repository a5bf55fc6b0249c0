//! Phase context: a JSON value that one step of a workflow leaves for the next.

use std::time::{Duration, Instant};

use alfred_base::{secrets, text};
use anyhow::{Result, ensure};
use serde_json::Value;

use super::ExpiringStore;
use crate::project::Project;

/// The values of one project, by the name of their phase.
pub struct Phases(ExpiringStore);

impl Phases {
    pub const DEFAULT_SECONDS: u64 = 600;
    pub const LARGEST_VALUE: usize = 10_000_000;

    pub fn of(project: &Project) -> Self {
        Self(ExpiringStore { folder: project.state.join("phases") })
    }

    /// Replaces the phase's value. Returns whether secrets had to be removed from it.
    pub fn save(&self, phase: &str, value: &Value, lifetime: Duration) -> Result<bool> {
        ensure!(!phase.trim().is_empty(), "the phase needs a name");
        Self::ensure_fits(&value.to_string())?;
        let mut redacted = value.clone();
        secrets::redact_json(&mut redacted);
        let had_secrets = redacted != *value;
        self.0.set(phase, redacted, lifetime)?;
        Ok(had_secrets)
    }

    /// Refuses a value's text if it is past the limit.
    pub fn ensure_fits(json: &str) -> Result<()> {
        let limit = text::bytes(Self::LARGEST_VALUE as u64);
        ensure!(json.len() <= Self::LARGEST_VALUE, "the value is over {limit}; save a file's path instead");
        Ok(())
    }

    /// The phase's value, unless it has none or that has expired.
    pub fn load(&self, phase: &str) -> Result<Option<Value>> {
        self.0.get(phase)
    }

    /// Clears one phase or all of them, and returns how many had a value.
    pub fn clear(&self, phase: Option<&str>) -> Result<usize> {
        self.0.clear(phase)
    }

    /// Removes expired values from the disk, until `deadline`.
    pub fn sweep(&self, deadline: Instant) {
        self.0.sweep(deadline);
    }
}
