//! The `alfred` MCP server's entry, which the client keeps apart from its settings.

use std::path::PathBuf;

use alfred_base::Environment;
use alfred_clients::claude::entry;
use alfred_clients::claude::places::{self, PROGRAM};
use alfred_clients::edit::edited_file::EditedFile;
use alfred_clients::edit::{document, plan};
use alfred_core::Project;
use anyhow::Result;
use serde_json::{Value, json};

use super::Scope;

const NAME: &str = "alfred";

/// Where one scope's servers are listed.
pub(crate) struct ServerList {
    pub(crate) path: PathBuf,
    /// The key of the project, in local scope.
    pub(super) project: Option<String>,
}

impl ServerList {
    pub(crate) fn of(environment: &Environment, project: &Project, scope: Scope) -> Self {
        let path = match scope {
            Scope::Project => project.root.join(".mcp.json"),
            Scope::User | Scope::Local => {
                environment.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| environment.home.clone()).join(".claude.json")
            }
        };
        Self {
            path,
            project: (scope == Scope::Local).then(|| places::main_root(project).to_string_lossy().into_owned()),
        }
    }

    /// The command of our server, if it is listed.
    pub(crate) fn command(&self) -> Result<Option<String>> {
        let file = document::parse_strictly(&self.path, &plan::read(&self.path)?.unwrap_or_default())?;
        let server = self.server(&file);
        Ok(server["command"].as_str().filter(|_| is_ours(server)).map(str::to_owned))
    }

    /// Lists `program` as the server, or with `None` takes ours out. Returns false if the name is someone else's.
    pub(super) fn set(&self, file: &mut EditedFile<'_>, program: Option<&str>) -> Result<bool> {
        let list = self.keys();
        let server = self.server(file.value());
        match program {
            Some(program) if server.is_null() => {
                file.insert(&list, NAME, json!({"type": "stdio", "command": program, "args": ["mcp"]}))?;
            }
            Some(_) if !is_ours(server) => return Ok(false),
            Some(program) if server["command"] != program => {
                file.document
                    .set_text_at(&[&list[..], &[NAME, "command"]].concat(), &Value::from(program).to_string())?;
            }
            None if is_ours(server) => file.remove(&[&list[..], &[NAME]].concat())?,
            _ => {}
        }
        Ok(true)
    }

    fn keys(&self) -> Vec<&str> {
        match &self.project {
            Some(project) => vec!["projects", project, "mcpServers"],
            None => vec!["mcpServers"],
        }
    }

    fn server<'a>(&self, file: &'a Value) -> &'a Value {
        &self.keys().iter().fold(file, |value, key| &value[key])[NAME]
    }
}

fn is_ours(server: &Value) -> bool {
    matches!(&entry::words(server)[..], [program, command] if command == "mcp" && program.rsplit('/').next() == Some(PROGRAM))
        && server["args"].is_array()
}
