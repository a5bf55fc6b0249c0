//! The `alfred` MCP server's entry in a file of JSON.

use anyhow::{Result, bail};
use serde_json::Value;

use super::PROGRAM;
use crate::edit::edited_file::EditedFile;

pub(crate) const NAME: &str = "alfred";

/// Makes the entry at `keys` run `wanted`'s command, or with `None` takes ours out. What the user has added to it stays.
pub(crate) fn set(file: &mut EditedFile<'_>, keys: &[&str], wanted: Option<Value>) -> Result<()> {
    let server = file.document.get(keys).unwrap_or(&Value::Null);
    match wanted {
        Some(wanted) if server.is_null() => file.insert(&keys[..keys.len() - 1], NAME, wanted),
        Some(_) if !is_ours(server) => bail!("{}: another server is called `alfred`; rename it", file.path.display()),
        Some(wanted) if server["command"] != wanted["command"] => {
            file.document.set_text_at(&[keys, &["command"]].concat(), &wanted["command"].to_string())
        }
        None if is_ours(server) => file.remove(keys),
        _ => Ok(()),
    }
}

pub(crate) fn is_ours(server: &Value) -> bool {
    server["command"].as_str().is_some_and(|command| command.rsplit('/').next() == Some(PROGRAM))
        && server["args"].as_array().is_some_and(|arguments| *arguments == ["mcp"])
}
