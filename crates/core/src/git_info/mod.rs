//! A repository's branch, last commit and number of changes.

pub(crate) mod ask;
pub(crate) mod index;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use alfred_base::{files, sys, text};
use bstr::ByteSlice;
use git2::{Repository, RepositoryOpenFlags};
use serde::Serialize;

use self::index::Index;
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
                let changes = scope.spawn(|| count_changes(&root, &git).ok());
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

const SUBMODULE: u32 = 0o160_000;

/// The lines of `git status --short`, without writing to the repository or running any program that it configures.
fn count_changes(root: &Path, git: &GitFolders) -> io::Result<usize> {
    let changed = changed_paths(root, git)?;
    let mut count = changed.len();
    // Git would look into a submodule with that one's own filters switched on.
    for (path, entry) in Index::read(git).iter().flat_map(Index::entries) {
        if entry.mode == SUBMODULE && !changed.iter().any(|changed| changed == path) {
            count += usize::from(has_changes(&root.join(sys::path(path)))?);
        }
    }
    Ok(count)
}

fn has_changes(submodule: &Path) -> io::Result<bool> {
    // A link in a submodule's place, or a path such as `.`, could lead back to the repository around it.
    let git = GitFolders::at(submodule).filter(|_| files::resolve(submodule).as_os_str() == submodule.as_os_str());
    git.map_or(Ok(false), |git| Ok(count_changes(submodule, &git)? > 0))
}

/// The path on each line. A submodule is among them only if its commit has changed.
fn changed_paths(root: &Path, git: &GitFolders) -> io::Result<Vec<Vec<u8>>> {
    let mut status = ask::command(root, git);
    let settings = ask::settings(ask::command(root, git), &[], b"")?;
    // An empty value switches a filter off. Unlike `-c`, this option takes a name with `=` in it.
    for name in settings.keys().filter(|name| name.starts_with(b"filter.")) {
        status.arg(sys::path(&[b"--config-env=", &name[..], b"=ALFRED_EMPTY"].concat()));
    }
    status.env("ALFRED_EMPTY", "").args(["status", "--porcelain", "-z", "--ignore-submodules=dirty"]);
    let output = ask::output(&mut status, b"")?;
    let (mut fields, mut paths) = (output.split_str("\0"), Vec::new());
    while let Some((state, path)) = fields.next().and_then(|field| field.split_at_checked(3)) {
        paths.push(path.to_owned());
        // A rename or a copy is followed by its old name.
        if state.find_byteset("RC").is_some() {
            fields.next();
        }
    }
    Ok(paths)
}
