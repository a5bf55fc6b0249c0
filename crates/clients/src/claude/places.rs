//! Where the client keeps its files, and what they call our program.

use std::path::{Path, PathBuf};

use alfred_base::Environment;
use alfred_core::Project;

use crate::registrar::Scope;

/// The launcher, as a hook's command.
pub(super) const LAUNCHER_COMMAND: &str = "${CLAUDE_PROJECT_DIR}/.claude/hooks/alfred/alfred-hooks";

/// The `.claude` folder of a scope.
pub(super) fn client_folder(environment: &Environment, root: &Path, scope: Scope) -> PathBuf {
    match scope {
        Scope::User => environment.agent.user_folder.clone(),
        Scope::Project | Scope::Local => root.join(".claude"),
    }
}

pub(super) fn settings_file(environment: &Environment, root: &Path, scope: Scope) -> PathBuf {
    let name = if scope == Scope::Local { "settings.local.json" } else { "settings.json" };
    client_folder(environment, root, scope).join(name)
}

/// The checkout whose local settings and MCP servers the client shares with linked worktrees.
pub(crate) fn main_root(project: &Project) -> &Path {
    let linked = project.git.as_ref().filter(|git| git.is_linked());
    linked.map_or(&project.root, |git| git.main_worktree())
}
