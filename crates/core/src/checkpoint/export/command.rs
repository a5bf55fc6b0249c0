//! `checkpoint git`: git's reading commands, run on the checkpoints.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::view::View;
use super::{VIEW, reading};
use crate::checkpoint::Checkpoints;
use crate::checkpoint::recall::Recalled;
use crate::checkpoint::snapshot::Reader;
use crate::checkpoint::store::scratch_folder;
use crate::git_info::ask;
use crate::project::GitFolders;

/// `git`, ready to run on the checkpoints.
pub struct GitView {
    pub command: Command,
    /// Holds the temporary index.
    _scratch: TempDir,
}

impl Checkpoints<'_> {
    /// Prepares `git arguments…` to run on the store, with the project as its working tree. A command
    /// that may write is refused.
    ///
    /// Short ids among the arguments become names. Only the checkpoints that they name get a ref, or
    /// all if they name none.
    pub fn git(&self, arguments: &[OsString]) -> Result<GitView> {
        let (leading, arguments) = arguments.split_at(reading::check(arguments)?);
        let _maintenance = self.lock_maintenance(true)?;
        self.seal()?;
        let (objects, journal) = self.open_for_reading()?;
        let reader = Reader::new(&objects);
        let mut view = View::open(self, &reader)?;

        let scratch = scratch_folder(&self.folder)?;
        let folders = GitFolders { private: self.folder.join(VIEW), common: self.folder.join(VIEW) };
        let git = |folder: &Path| {
            let mut command = ask::command(&self.project.root, &folders);
            command.current_dir(folder).env("GIT_INDEX_FILE", scratch.path().join("index"));
            command
        };
        let (cwd, root) = (&self.environment.cwd, &self.project.root);
        let mut command = git(if cwd.starts_with(root) { cwd } else { root });
        command.args(leading);
        let mut commits = Vec::new();
        for argument in arguments {
            let mut rewritten = argument.clone();
            for word in argument
                .to_str()
                .into_iter()
                .flat_map(|text| text.split(['^', '~', ':', '@']))
                .flat_map(|text| text.split(".."))
            {
                let word = word.trim_start_matches('.');
                let may_be_name = word.contains("before-") || word.len() == 8;
                if let Some(call) = may_be_name.then(|| self.find(&journal, word).ok()).flatten() {
                    rewritten = rewritten.to_string_lossy().replacen(word, &call.open.checkpoint.name, 1).into();
                    commits.push(
                        view.add_ref_with_large_files(&call.open.checkpoint, &Recalled::at(&journal, &call).state)?,
                    );
                }
            }
            command.arg(rewritten);
        }
        if commits.is_empty() {
            commits.extend(view.add_all_refs(&journal)?);
        }
        if let Some(commit) = commits.first() {
            view.set_head(*commit)?;
            ask::output(git(root).args(["read-tree", "--no-recurse-submodules", &commit.to_string()]), b"")?;
        }
        Ok(GitView { command, _scratch: scratch })
    }
}
