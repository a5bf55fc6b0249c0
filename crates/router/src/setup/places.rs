//! Where the client keeps its files, and what they call our program.

use std::path::{Path, PathBuf};

use alfred_core::{Environment, Project, files};
use anyhow::{Context, Result};

use super::Scope;

pub(crate) const PROGRAM: &str = "alfred-hooks";
pub(crate) const HOOKS_FOLDER: &str = ".claude/hooks/alfred";
pub(crate) const LAUNCHER: &str = ".claude/hooks/alfred/alfred-hooks";

/// The `.claude` folder of a scope.
pub(crate) fn client_folder(environment: &Environment, root: &Path, scope: Scope) -> PathBuf {
    match scope {
        Scope::User => environment.path("CLAUDE_CONFIG_DIR").unwrap_or_else(|| environment.home.join(".claude")),
        Scope::Project | Scope::Local => root.join(".claude"),
    }
}

pub(crate) fn settings_file(environment: &Environment, root: &Path, scope: Scope) -> PathBuf {
    let name = if scope == Scope::Local { "settings.local.json" } else { "settings.json" };
    client_folder(environment, root, scope).join(name)
}

/// The checkout whose local settings and MCP servers the client shares with linked worktrees.
pub(crate) fn main_root(project: &Project) -> &Path {
    let linked = project.git.as_ref().filter(|git| git.is_linked());
    linked.map_or(&project.root, |git| git.main_worktree())
}

/// Whether the root is the home folder or above it, where `.claude` is the user's own.
pub(crate) fn is_above_projects(environment: &Environment, project: &Project) -> bool {
    files::resolve(&environment.home).starts_with(&project.root)
}

/// The executable files called `name` on PATH, in order.
pub(crate) fn on_path<'a>(environment: &'a Environment, name: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    std::env::split_paths(environment.variable("PATH").unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .map(move |folder| folder.join(name))
        .filter(|path| is_executable(path))
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// This program's absolute path. A link to it on PATH is preferred, because package managers keep
/// the link while the versioned folder behind it comes and goes.
pub(crate) fn installed_program(environment: &Environment) -> Result<String> {
    let running = std::env::current_exe().context("cannot find this program's own path")?;
    let real = files::resolve(&running);
    let path = on_path(environment, PROGRAM).find(|link| files::resolve(link) == real).unwrap_or(running);
    let fits = path.to_str().filter(|text| !text.contains(char::is_control) && path.ends_with(PROGRAM));
    fits.map(str::to_owned).with_context(|| {
        format!("cannot register {}: install it as `{PROGRAM}`, in a folder whose path is plain UTF-8", path.display())
    })
}
