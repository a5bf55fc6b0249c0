//! A repository's branch, last commit and number of changes.

pub(crate) mod ask;
mod changes;
pub(crate) mod index;
mod survey;

use std::path::Path;
use std::sync::mpsc;
use std::time::Instant;

use alfred_base::{Environment, text};
use git2::{Repository, RepositoryOpenFlags};
use serde::Serialize;

use crate::Project;
use crate::project::GitFolders;
use crate::spec::Seen;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct GitInfo {
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<String>,
    /// The commit's subject.
    pub subject: Option<String>,
    /// The lines of `git status --short`, if they were counted in time.
    pub changes: Option<usize>,
}

/// Git information that another thread is gathering.
pub struct PendingGitInfo {
    info: mpsc::Receiver<GitInfo>,
    specs: mpsc::Receiver<Seen>,
}

impl GitInfo {
    /// Starts to gather the information, unless the project is outside git.
    pub fn start(environment: &Environment, project: &Project) -> Option<PendingGitInfo> {
        let (git, environment) = (project.git.clone()?, environment.clone());
        let (root, cache) = (project.root.clone(), project.state.join("tidy-folders-1.cache"));
        let ((sender, info), (spec_sender, specs)) = (mpsc::channel(), mpsc::channel());
        let gather = move || {
            std::thread::scope(|scope| {
                let survey = scope.spawn(|| {
                    let index = index::Index::read(&git)?;
                    // Dropping the sender at once lets the caller look at untracked SPECs meanwhile.
                    let spec_sender = index.has(survey::SPECS).then_some(spec_sender);
                    let (index, mut survey) = changes::survey(&root, index, Some(&cache))?;
                    if let Some((sender, seen)) = spec_sender.zip(survey.specs.take()) {
                        let _ = sender.send(seen);
                    }
                    Some((index, survey))
                });
                let repository = open(&root)?;
                let mut info = Self::of_head(&repository);
                sender.send(info.clone()).ok()?;
                info.changes = changes::count(&environment, &root, &repository, survey.join().ok()?);
                sender.send(info).ok()
            })
        };
        std::thread::Builder::new().spawn(gather).ok()?;
        Some(PendingGitInfo { info, specs })
    }

    fn of_head(repository: &Repository) -> Self {
        let commit = repository.head().and_then(|head| head.peel_to_commit()).ok();
        let subject = commit.as_ref().and_then(|commit| commit.summary_bytes());
        Self {
            branch: branch_of(repository),
            commit: commit.as_ref().map(|commit| commit.id().to_string()),
            subject: subject.map(|subject| text::excerpt(&String::from_utf8_lossy(subject), 200)),
            changes: None,
        }
    }
}

impl PendingGitInfo {
    /// The SPECs' files, if git tracks their folder and they have been looked at by `deadline`.
    pub fn specs(&self, deadline: Instant) -> Option<Seen> {
        self.specs.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
    }

    /// What is known by `deadline`: nothing, if the repository cannot be opened.
    pub fn wait(self, deadline: Instant) -> Option<GitInfo> {
        let next = || self.info.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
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
