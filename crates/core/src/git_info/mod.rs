//! A repository's branch, last commit and number of changes.

pub(crate) mod ask;
mod changes;
pub(crate) mod index;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use alfred_base::text;
use git2::{Repository, RepositoryOpenFlags};
use serde::Serialize;

use crate::project::{GitFolders, Project};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct GitInfo {
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// The commit's subject.
    pub subject: Option<String>,
    /// The lines of `git status --short`, if git has counted them in time.
    pub changes: Option<usize>,
}

/// Git information that another thread is gathering.
pub struct PendingGitInfo(mpsc::Receiver<GitInfo>);

impl GitInfo {
    /// Starts to gather the information, unless the project is outside git.
    pub fn start(project: &Project) -> Option<PendingGitInfo> {
        let (root, git) = (project.root.clone(), project.git.clone()?);
        let (sender, receiver) = mpsc::channel();
        let gather = move || {
            std::thread::scope(|scope| {
                let changes = scope.spawn(|| changes::count(&root, &git).ok());
                let head = Self::of_head(&open(&root)?);
                sender.send(head.clone()).ok()?;
                sender.send(Self { changes: changes.join().ok()?, ..head }).ok()
            })
        };
        std::thread::Builder::new().spawn(gather).ok()?;
        Some(PendingGitInfo(receiver))
    }

    fn of_head(repository: &Repository) -> Self {
        let commit = repository.head().and_then(|head| head.peel_to_commit()).ok();
        let subject = commit.as_ref().and_then(|commit| commit.summary_bytes());
        Self {
            branch: branch_of(repository),
            commit: commit.as_ref().map(|commit| commit.id().to_string()),
            subject: subject.map(|subject| text::excerpt(&text::decode(subject), 200)),
            changes: None,
        }
    }
}

impl PendingGitInfo {
    /// What is known by `deadline`: nothing, if the repository cannot be opened.
    pub fn wait(self, deadline: Instant) -> Option<GitInfo> {
        let next = || self.0.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        let head = next()?;
        next().or(Some(head))
    }
}

/// The branch that is checked out in the working tree around `folder`. `None` outside git, and when HEAD is detached.
pub fn current_branch(folder: &Path) -> Option<String> {
    branch(&folder.ancestors().find_map(GitFolders::at)?)
}

/// The branch that is checked out, at the cost of one small read unless refs are in a reftable.
pub fn branch(git: &GitFolders) -> Option<String> {
    let head = std::fs::read(git.private.join("HEAD")).ok()?;
    match head.trim_ascii_end().strip_prefix(b"ref: refs/heads/")? {
        b".invalid" => branch_of(&open(&git.private)?),
        name => Some(String::from_utf8_lossy(name).into_owned()),
    }
}

fn branch_of(repository: &Repository) -> Option<String> {
    let head = repository.find_reference("HEAD").ok()?;
    let name = head.symbolic_target_bytes()?.strip_prefix(b"refs/heads/")?;
    Some(String::from_utf8_lossy(name).into_owned())
}

fn open(root: &Path) -> Option<Repository> {
    Repository::open_ext(root, RepositoryOpenFlags::NO_SEARCH, [""; 0]).ok()
}
