//! What `uninstall` has to know, beyond the files themselves, to put them back as they were.
//!
//! It is saved before the changes that it describes. It holds no copy of a settings file, which
//! may have tokens in it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::edit::edited_file::EmptyContainers;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Receipt {
    pub(crate) settings: EmptyContainers,
    pub(crate) mcp: EmptyContainers,
    /// The text of `hooks` before the Python Alfred's entries were taken out of it.
    pub(crate) replaced_hooks: Option<String>,
    /// Files that ours replaced, by their path from the project's root.
    pub displaced: BTreeMap<String, DisplacedFile>,
    /// What `.claude/logs` held before the project was first set up.
    pub earlier_logs: Option<Vec<String>>,
    /// The path under which the client's list has local scope's MCP server.
    pub(crate) listed_under: Option<String>,
    /// The command with which the team had listed the MCP server by hand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replaced_server: Option<String>,
    /// What `displaced` cannot hold, by its path in hex: links, folders and files whose name is not UTF-8.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub displaced_others: BTreeMap<String, DisplacedFile>,
    /// For the clients besides the default one. Each takes out what it no longer needs.
    #[serde(skip_serializing_if = "Found::is_empty")]
    pub found: Found,
}

/// How things stood before we wrote there, by path.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Found {
    pub(crate) empty: BTreeMap<String, EmptyContainers>,
    /// The files of hooks that had a `version`.
    pub(crate) had_version: BTreeSet<String>,
    /// The files in which the user had listed our MCP server by hand.
    pub(crate) had_server: BTreeSet<String>,
    pub(crate) missing_folders: BTreeSet<String>,
}

impl Found {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Receipt {
    /// What is left of it once its scope is taken back.
    pub fn vacated(&self) -> Self {
        Self { found: self.found.clone(), ..Self::default() }
    }
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct DisplacedFile {
    pub mode: u32,
    pub hex: String,
}
