//! Where the client keeps its files, and what they call our program.

use std::path::{Path, PathBuf};

use alfred_base::{Environment, files};
use alfred_core::Project;
use anyhow::{Context, Result};

use crate::registrar::Scope;

pub const PROGRAM: &str = "alfred-hooks";
pub const HOOKS_FOLDER: &str = ".claude/hooks/alfred";
pub const LAUNCHER: &str = ".claude/hooks/alfred/alfred-hooks";

/// The `.claude` folder of a scope.
pub fn client_folder(environment: &Environment, root: &Path, scope: Scope) -> PathBuf {
    match scope {
        Scope::User => environment.agent.user_folder.clone(),
        Scope::Project | Scope::Local => root.join(".claude"),
    }
}

pub fn settings_file(environment: &Environment, root: &Path, scope: Scope) -> PathBuf {
    let name = if scope == Scope::Local { "settings.local.json" } else { "settings.json" };
    client_folder(environment, root, scope).join(name)
}

/// The checkout whose local settings and MCP servers the client shares with linked worktrees.
pub fn main_root(project: &Project) -> &Path {
    let linked = project.git.as_ref().filter(|git| git.is_linked());
    linked.map_or(&project.root, |git| git.main_worktree())
}

/// This program's absolute path. A link to it on PATH is preferred, because package managers keep
/// the link while the versioned folder behind it comes and goes.
pub fn installed_program(environment: &Environment) -> Result<String> {
    let running = std::env::current_exe().context("cannot find this program's own path")?;
    let real = files::resolve(&running);
    let path = environment.on_path(PROGRAM).find(|link| files::resolve(link) == real).unwrap_or(running);
    let fits = path.to_str().filter(|text| !text.contains(char::is_control) && path.ends_with(PROGRAM));
    fits.map(str::to_owned).with_context(|| {
        format!("cannot register {}: install it as `{PROGRAM}`, in a folder whose path is plain UTF-8", path.display())
    })
}
