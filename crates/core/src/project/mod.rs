//! Which project an event belongs to, and where its private state lives.

mod identity;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{fs, io};

use alfred_base::{Environment, files, sys};
use bstr::ByteSlice;
pub use identity::known_projects;
pub(crate) use identity::state_folder;

/// The checkpoint store, within [`Project::state`].
pub(crate) const CHECKPOINTS_FOLDER: &str = "checkpoints";

/// A working tree.
#[derive(Clone, Debug)]
pub struct Project {
    /// Absolute, with no symlink in it.
    pub root: PathBuf,
    pub git: Option<GitFolders>,
    /// Private state of this working tree: checkpoints, metrics, breakers.
    pub state: PathBuf,
    /// Private state that the worktrees of one repository share: memories, trust.
    pub workspace_state: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitFolders {
    /// Holds this working tree's HEAD and index.
    pub private: PathBuf,
    /// Holds objects and refs. It differs from `private` in a linked worktree.
    pub common: PathBuf,
}

impl Project {
    /// The project of an event or command whose working folder is `cwd`: the working tree around
    /// the folder that the agent started in, or around `cwd` when there is none or `cwd` is in a linked worktree.
    pub fn locate(environment: &Environment, cwd: &Path) -> Self {
        let cwd = environment.cwd.join(cwd);
        let (root, git) = match environment.agent.project_folder.as_ref().filter(|start| **start != cwd) {
            None => working_tree(environment, &cwd),
            Some(start) => linked_worktree(&cwd).unwrap_or_else(|| working_tree(environment, start)),
        };
        Self::new(environment, root, git)
    }

    /// The project whose root is already known.
    pub fn at(environment: &Environment, root: &Path) -> Self {
        Self::new(environment, root.to_owned(), GitFolders::at(root))
    }

    fn new(environment: &Environment, root: PathBuf, git: Option<GitFolders>) -> Self {
        let state = identity::claim_state(environment, &root);
        let workspace_state = match git.as_ref().filter(|git| git.is_linked()) {
            Some(git) => identity::claim_state(environment, git.main_worktree()),
            None => state.clone(),
        };
        Self { root, git, state, workspace_state }
    }

    pub fn name(&self) -> String {
        self.root.file_name().unwrap_or(self.root.as_os_str()).to_string_lossy().into_owned()
    }

    /// `path` as people read it: from the root if it is inside the project.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }

    /// This working tree, the repository's others, and any that is gone and so may have been one.
    pub fn with_related(&self, environment: &Environment) -> Vec<Self> {
        let common = self.git.as_ref().map(|git| &git.common);
        let is_related =
            |root: &Path| !root.exists() || GitFolders::at(root).is_some_and(|git| Some(&git.common) == common);
        let others =
            known_projects(environment).into_iter().filter(|(root, state)| *state != self.state && is_related(root));
        others.map(|(root, state)| Self { root, state, ..self.clone() }).chain([self.clone()]).collect()
    }

    /// Whether the project's own files may run commands and loosen protections on an event.
    pub fn is_trusted(&self) -> bool {
        self.workspace_state.join(identity::TRUST_FILE).exists()
    }

    pub fn set_trusted(&self, trusted: bool) -> io::Result<()> {
        let marker = self.workspace_state.join(identity::TRUST_FILE);
        if trusted {
            files::replace_private(&marker, b"")
        } else {
            files::if_present(fs::remove_file(marker)).map(drop)
        }
    }

    /// Records what the project can be recognised by after a move. Called when a conversation starts.
    pub fn refresh_identity(&self) -> io::Result<()> {
        identity::record(&self.state, &self.root)
    }
}

impl GitFolders {
    /// The git folders of the working tree whose root is `root`.
    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        if dot_git.metadata().ok()?.is_dir() {
            return Some(Self { private: dot_git.clone(), common: dot_git });
        }
        let private = read_pointer(&dot_git, b"gitdir:", root)?;
        let common = read_pointer(&private.join("commondir"), b"", &private);
        Some(Self { common: common.unwrap_or_else(|| private.clone()), private })
    }

    pub fn is_linked(&self) -> bool {
        self.private != self.common
    }

    pub fn main_worktree(&self) -> &Path {
        match self.common.parent() {
            Some(parent) if self.common.ends_with(".git") => parent,
            _ => &self.common,
        }
    }
}

/// The path that a one-line git file holds.
fn read_pointer(file: &Path, prefix: &[u8], base: &Path) -> Option<PathBuf> {
    let line = fs::read(file).ok()?;
    let target = line.strip_prefix(prefix)?.trim_with(|c| c.is_ascii_whitespace());
    Some(files::resolve(&base.join(sys::path(target))))
}

/// The working tree around `start`. Outside git it is the nearest folder that has project files or
/// saved state, else `start`. The home folder and those above it are never found from below.
fn working_tree(environment: &Environment, start: &Path) -> (PathBuf, Option<GitFolders>) {
    // The kernel reports the working folder without symlinks, which saves a call per component.
    let start = if start == environment.cwd { environment.cwd.clone() } else { files::resolve(start) };
    let candidates = || {
        let above = start.ancestors().skip(1).take_while(|folder| !environment.is_home_or_above(folder));
        std::iter::once(start.as_path()).chain(above)
    };
    if let Some((root, git)) = candidates().find_map(|folder| Some((folder, GitFolders::at(folder)?))) {
        return (root.to_owned(), Some(git));
    }
    let has_state = |folder: &Path| identity::state_folder(environment, folder).join(CHECKPOINTS_FOLDER).exists();
    let chosen_by_client = environment.agent.project_folder.is_some();
    let root = candidates().find(|folder| {
        folder.join(".moai").exists() || !chosen_by_client && (folder.join(".claude").exists() || has_state(folder))
    });
    (root.unwrap_or(&start).to_owned(), None)
}

fn linked_worktree(cwd: &Path) -> Option<(PathBuf, Option<GitFolders>)> {
    // A submodule of the worktree has a `.git` file too, and is looked through.
    let (root, git) = cwd
        .ancestors()
        .filter_map(|folder| Some((folder, GitFolders::at(folder)?)))
        .find(|(folder, git)| git.is_linked() || git.private == folder.join(".git"))?;
    git.is_linked().then(|| (files::resolve(root), Some(git)))
}
