//! The MCP server's entry.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::toml_server;
use crate::edit::document::Syntax;
use crate::edit::edited_file::{EditedFile, EmptyContainers};
use crate::edit::plan::Plan;
use crate::registrar::server::{self, NAME};

const KEYS: [&str; 2] = ["mcpServers", NAME];

#[derive(Clone, Copy)]
pub(crate) enum Server {
    /// Makes the entry for a program, whose path starts at the project's root if it is not absolute.
    Json(Syntax, fn(&str) -> Value),
    Toml,
}

impl Server {
    /// Lists `program` in the file at `path`, or with `None` takes ours out. `mode` is for a new file.
    pub(super) fn set(
        self,
        plan: &mut Plan,
        path: &Path,
        empty: &mut EmptyContainers,
        program: Option<&str>,
        mode: u32,
    ) -> Result<()> {
        let Self::Json(syntax, entry) = self else {
            return toml_server::set(plan, path, empty, program, mode);
        };
        let mut file = EditedFile::open_as(syntax, plan, path, empty)?;
        server::set(&mut file, &KEYS, program.map(entry))?;
        file.save(plan, mode);
        Ok(())
    }

    /// Whether the file at `path` has our server.
    pub(super) fn is_listed(self, plan: &Plan, path: &Path) -> Result<bool> {
        let bytes = plan.result(path)?.unwrap_or_default();
        let Self::Json(syntax, _) = self else {
            return Ok(toml_server::command(path, &bytes)?.is_some());
        };
        Ok(server::is_ours(&syntax.parse(path, &bytes)?[KEYS[0]][NAME]))
    }
}
