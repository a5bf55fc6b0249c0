//! What `uninstall` has to know, beyond the files themselves, to put them back as they were.
//!
//! It is saved before the changes that it describes. It holds no copy of a settings file, which
//! may have tokens in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use alfred_base::{Environment, files};
use alfred_clients::edit::edited_file::EmptyContainers;
use alfred_clients::edit::plan;
use alfred_core::Project;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::Scope;

const FORMAT: u64 = 1;

#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Receipt {
    pub(super) settings: EmptyContainers,
    pub(super) mcp: EmptyContainers,
    /// The text of `hooks` before the Python Alfred's entries were taken out of it.
    pub(super) replaced_hooks: Option<String>,
    /// Files that ours replaced, by their path from the project's root.
    pub(super) displaced: BTreeMap<String, DisplacedFile>,
    /// What `.claude/logs` held before the project was first set up.
    pub(super) earlier_logs: Option<Vec<String>>,
    /// The path under which the client's list has local scope's MCP server.
    pub(super) listed_under: Option<String>,
}

#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub(super) struct DisplacedFile {
    pub(super) mode: u32,
    pub(super) hex: String,
}

pub(super) fn path(environment: &Environment, project: &Project, scope: Scope) -> PathBuf {
    let folder = if scope == Scope::User { &environment.state_home } else { &project.state };
    folder.join(format!("setup-{scope}.json"))
}

impl Receipt {
    /// A damaged receipt counts as none: our entries can still be told apart and removed.
    pub(super) fn load(path: &Path) -> Result<Self> {
        let stored: serde_json::Value =
            serde_json::from_slice(&plan::read(path)?.unwrap_or_default()).unwrap_or_default();
        ensure!(
            stored["format"].as_u64().is_none_or(|format| format <= FORMAT),
            "{} was written by a newer version of alfred-hooks; upgrade this one",
            path.display()
        );
        Ok(Self::deserialize(&stored["receipt"]).unwrap_or_default())
    }

    pub(super) fn save(&self, path: &Path) -> Result<()> {
        let saved = if *self == Self::default() {
            files::if_present(fs::remove_file(path)).map(drop)
        } else {
            files::replace_private(path, serde_json::json!({"format": FORMAT, "receipt": self}).to_string().as_bytes())
        };
        saved.with_context(|| format!("cannot write {}", path.display()))
    }
}
