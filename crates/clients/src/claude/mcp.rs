//! The `alfred` MCP server's entry, which the client keeps apart from its settings.

use std::path::{Path, PathBuf};

use alfred_base::{process, sys};
use anyhow::Result;
use serde_json::json;

use super::places;
use super::registration::SettingsFiles;
use crate::edit::edited_file::EditedFile;
use crate::edit::{document, plan};
use crate::registrar::server::{self, NAME, is_ours};
use crate::registrar::{Draft, Finding, LAUNCHER, Repair, Scope};

impl SettingsFiles<'_> {
    /// Lists the server in `scope`. Local scope has it only while the other two do not.
    pub(super) fn list_server(&self, scope: Scope, program: &str, draft: &mut Draft) {
        let is_listed = |scope| self.server_command(scope).is_ok_and(|command| command.is_some());
        if scope == Scope::Local && !is_listed(Scope::User) && !is_listed(Scope::Project) {
            return self.edit_server(scope, Some(program), draft);
        }
        match scope {
            Scope::User => self.edit_server(scope, Some(program), draft),
            Scope::Project => {
                // The client gives a server's command no variable for the project, but starts it there.
                let launcher = format!("./{LAUNCHER}");
                if let Ok(Some(command)) = self.server_command(scope)
                    && command != launcher
                {
                    draft.receipt(scope).replaced_server = Some(command);
                }
                self.edit_server(scope, Some(&launcher), draft);
            }
            Scope::Local => {}
        }
        if is_listed(Scope::Local) && places::main_root(self.project) == self.project.root {
            self.edit_server(Scope::Local, None, draft);
        }
    }

    /// Lists `program` as the server, or with `None` takes ours out. The hooks work without it, so a
    /// failure is a warning.
    pub(super) fn edit_server(&self, scope: Scope, program: Option<&str>, draft: &mut Draft) {
        let (path, project) = self.server_list(scope);
        let receipt = draft.receipts.entry(scope).or_default();
        let listed_under = std::mem::replace(&mut receipt.listed_under, project.clone().filter(|_| program.is_some()));
        let edited = EditedFile::open(&draft.plan, &path, &mut receipt.mcp).and_then(|mut file| {
            if let Some(before_move) = listed_under.filter(|root| !Path::new(root).exists()) {
                set(&mut file, &keys(Some(&before_move)), None)?;
            }
            set(&mut file, &keys(project.as_deref()), program.or(receipt.replaced_server.as_deref()))?;
            file.save(&mut draft.plan, if scope == Scope::Project { 0o644 } else { 0o600 });
            Ok(())
        });
        if let Err(error) = edited {
            draft.warnings.push(format!("the MCP server's entry was left as it is: {error:#}"));
        }
    }

    pub(super) fn check_server(&self) -> Option<Finding> {
        // The client takes the strongest scope that lists the name.
        let mut scopes = Scope::ALL.into_iter().rev();
        let listed = scopes.clone().find_map(|scope| Some((scope, self.server_command(scope).transpose()?)));
        let Some((scope, command)) = listed else {
            let scope = scopes.find(|&scope| self.has(scope))?;
            let message = "the `alfred` MCP server is not listed, so the model cannot search memories itself";
            let finding = Finding::warning(message, format!("run `alfred-hooks init --scope {scope}`"));
            return Some(finding.repaired_by(Repair::Register(scope)));
        };
        let exists = |command: &str| {
            sys::is_executable(&self.project.root.join(command)) || self.environment.on_path(command).next().is_some()
        };
        let (server, (list, _)) = (process::sibling("alfred-hooks-mcp").unwrap_or_default(), self.server_list(scope));
        Some(match command {
            Err(error) => Finding::fault(format!("{error:#}"), "correct that file, then run `alfred-hooks init`"),
            Ok(command) if !exists(&command) => Finding::needs_init(
                format!("stale path: {} starts the MCP server with {command}, which is missing", self.shown(&list)),
                scope,
            ),
            Ok(_) if !sys::is_executable(&server) => Finding::warning(
                format!("the MCP server cannot start without {}", server.display()),
                "install all the programs of the package side by side",
            ),
            Ok(_) => Finding::ok(format!("the `alfred` server is listed in {scope} scope")),
        })
    }

    /// The file that lists the servers of `scope`, and in local scope the project's key there.
    fn server_list(&self, scope: Scope) -> (PathBuf, Option<String>) {
        let folder = self.environment.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| self.environment.home.clone());
        let path =
            if scope == Scope::Project { self.project.root.join(".mcp.json") } else { folder.join(".claude.json") };
        (path, (scope == Scope::Local).then(|| places::main_root(self.project).to_string_lossy().into_owned()))
    }

    /// The command of our server, if it is listed.
    fn server_command(&self, scope: Scope) -> Result<Option<String>> {
        let (path, project) = self.server_list(scope);
        let file = document::parse_strictly(&path, &plan::read(&path)?.unwrap_or_default())?;
        let server = keys(project.as_deref()).iter().fold(&file, |value, key| &value[key]);
        Ok(server["command"].as_str().filter(|_| is_ours(server)).map(str::to_owned))
    }
}

fn keys(project: Option<&str>) -> Vec<&str> {
    project.into_iter().flat_map(|project| ["projects", project]).chain(["mcpServers", NAME]).collect()
}

fn set(file: &mut EditedFile<'_>, keys: &[&str], program: Option<&str>) -> Result<()> {
    server::set(file, keys, program.map(|program| json!({"type": "stdio", "command": program, "args": ["mcp"]})))
}
