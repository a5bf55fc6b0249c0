//! The working trees whose history a project shows. Each has a store of its own.

use std::path::{Path, PathBuf};

use alfred_core::Project;
use alfred_core::checkpoint::Checkpoints;

use crate::run::Run;

pub(super) struct Tree {
    /// For a worktree that is gone, its state with the main checkout's files, whose rules then say what is private.
    pub(super) project: Project,
    /// Its root, unless it is the project itself.
    pub(super) worktree: Option<PathBuf>,
    pub(super) is_gone: bool,
}

impl Tree {
    /// Its root from that of the `main` checkout, or absolute if it lies outside.
    pub(super) fn place<'a>(&'a self, main: &Project) -> &'a Path {
        self.worktree.as_ref().map_or(Path::new(""), |root| main.relative(root))
    }

    /// Absolute `paths` from this tree's root. One in the `main` checkout stands for the same place here.
    pub(super) fn own_paths(&self, main: &Project, paths: &[PathBuf]) -> Vec<PathBuf> {
        let here = |path: &PathBuf| Some(path.strip_prefix(self.worktree.as_ref()?).ok()?.to_owned());
        paths.iter().map(|path| here(path).unwrap_or_else(|| main.relative(path).to_owned())).collect()
    }
}

impl Run {
    /// The project first. A main checkout also has its worktrees, and those inside it that have been removed.
    pub(super) fn trees(&self) -> Vec<Tree> {
        let main = &self.project;
        let is_main = main.git.as_ref().is_some_and(|git| !git.is_linked());
        let related = if is_main { main.with_related(&self.environment) } else { Vec::new() };
        let others = related.into_iter().filter(|other| other.state != main.state).filter_map(|other| {
            let is_gone = !other.root.exists();
            let project = match is_gone {
                true if other.root.starts_with(&main.root) => Project { state: other.state, ..main.clone() },
                true => return None,
                false => Project::at(&self.environment, &other.root),
            };
            Some(Tree { project, worktree: Some(other.root), is_gone })
        });
        std::iter::once(Tree { project: main.clone(), worktree: None, is_gone: false }).chain(others).collect()
    }

    pub(super) fn checkpoints_of<'a>(&'a self, tree: &'a Tree) -> Checkpoints<'a> {
        self.checkpoints_in(&tree.project)
    }

    /// With the calls closed that an interrupt has left open. One that cannot be closed shows as unfinished.
    pub(super) fn settled_checkpoints_of<'a>(&'a self, tree: &'a Tree) -> Checkpoints<'a> {
        let checkpoints = self.checkpoints_of(tree);
        if !tree.is_gone {
            let _ = checkpoints.close_ended_calls();
        }
        checkpoints
    }
}
