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

    /// The command of our server, if it is listed.
    pub(super) fn command(self, plan: &Plan, path: &Path) -> Result<Option<String>> {
        let bytes = plan.result(path)?.unwrap_or_default();
        let Self::Json(syntax, _) = self else {
            return toml_server::command(path, &bytes);
        };
        let entry = &syntax.parse(path, &bytes)?[KEYS[0]][NAME];
        Ok(entry["command"].as_str().filter(|_| server::is_ours(entry)).map(str::to_owned))
    }
}
