//! What a shell command will touch, and whether that can be undone. Nothing here runs a command.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The guard.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "GuardSettings")]
pub struct Settings {}

impl Settings {
    /// Removes from an untrusted project's `guard` object whatever would loosen the guard, and
    /// returns the keys that it removed.
    pub fn tightening_only(
        section: &mut serde_json::Map<String, serde_json::Value>,
    ) -> Vec<String> {
        std::mem::take(section)
            .into_iter()
            .map(|(key, _)| key)
            .collect()
    }
}

/// A cautious judgement from the text alone, with no I/O, for a command whose analysis did not finish.
pub fn may_be_destructive(command: &str) -> bool {
    command.split_whitespace().any(|word| word == "rm")
}
