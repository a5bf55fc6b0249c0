//! The `guard` section of the settings.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::value::matches_loosely;

const SHARED_BRANCHES: &str = "main master trunk develop development dev staging stage production prod stable next gh-pages release release/* release-* releases/*";

/// The guard, which stops commands that no checkpoint can undo.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "GuardSettings")]
pub struct Settings {
    /// Stop irreversible commands. Commands are analysed for their checkpoints either way.
    pub enabled: bool,
    /// What an irreversible command gets, unless its rule says otherwise.
    pub decision: Decision,
    /// Rules by name. A built-in rule's name changes its decision; a new name adds a rule.
    pub rules: BTreeMap<String, Rule>,
    /// More folders whose contents are disposable, as those of `/tmp` are. `~` is the home folder.
    pub scratch_folders: Vec<String>,
    /// More branches that `--force-with-lease` may not overwrite unasked. `*` matches any text.
    pub shared_branches: Vec<String>,
    /// Count `.env` files as credentials, so that printing, copying or sending one is stopped.
    pub protect_env_files: bool,
}

/// A rule of the user's, or a change to a built-in one.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "GuardRule")]
pub struct Rule {
    /// Patterns of the commands to stop, such as `deployctl env destroy|reset`.
    pub commands: Vec<String>,
    /// Why, and what to do instead. The user and the model both read it.
    pub reason: Option<String>,
    /// Overrides the guard's `decision` for this rule.
    pub decision: Option<Decision>,
}

/// What happens to a command that a rule matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "GuardDecision")]
pub enum Decision {
    /// The guard says nothing, and the client's own permissions apply.
    Waive,
    /// The user is asked. In an unattended run this is a refusal.
    Ask,
    /// The command is refused.
    Deny,
}

impl Decision {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Waive => "waive",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            decision: Decision::Ask,
            rules: BTreeMap::new(),
            scratch_folders: Vec::new(),
            shared_branches: Vec::new(),
            protect_env_files: false,
        }
    }
}

impl Settings {
    /// Removes from an untrusted project's `guard` object whatever would loosen the guard, and
    /// returns the keys that it removed.
    pub fn tightening_only(section: &mut Map<String, Value>) -> Vec<String> {
        let mut removed = Vec::new();
        section.retain(|key, value| {
            let tightens = match (key.as_str(), value) {
                ("rules", Value::Object(rules)) => {
                    *rules = tightening_rules(std::mem::take(rules), &mut removed);
                    true
                }
                ("enabled" | "protect_env_files", value) => *value == true,
                ("decision", value) => *value == "deny",
                _ => false,
            };
            removed.extend((!tightens).then(|| key.clone()));
            tightens
        });
        removed
    }

    /// What a command that matches the rule of this name gets.
    pub fn decision_for(&self, rule: &str) -> Decision {
        match self.rules.get(rule).and_then(|rule| rule.decision) {
            _ if !self.enabled => Decision::Waive,
            own => own.unwrap_or(self.decision),
        }
    }

    pub(crate) fn is_shared_branch(&self, branch: &str) -> bool {
        let mut patterns = SHARED_BRANCHES.split(' ').chain(self.shared_branches.iter().map(String::as_str));
        patterns.any(|pattern| matches_loosely(pattern, branch))
    }
}

fn tightening_rules(rules: Map<String, Value>, removed: &mut Vec<String>) -> Map<String, Value> {
    let mut kept = Map::new();
    for (name, rule) in rules {
        if rule.get("commands").is_some() && rule["decision"] != "waive" {
            // Under a name of its own, it cannot replace a rule of the user's.
            kept.insert(format!("project:{name}"), rule);
        } else if rule["decision"] == "deny" {
            kept.insert(name, rule);
        } else {
            removed.push(format!("rules.{name}"));
        }
    }
    kept
}
