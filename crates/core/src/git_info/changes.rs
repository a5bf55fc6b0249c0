//! Counts the lines of `git status --short`, without writing to the repository or running any
//! program that it configures.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Stdio;

use alfred_base::{Environment, files, process};
use foldhash::HashSet;
use git2::{DiffFindOptions, ObjectType, Oid, Repository, StatusOptions, StatusShow};

use super::index::{Entry, Index};
use super::survey::{self, Finding, SUBMODULE, Survey};
use crate::ignored::Ignored;
use crate::project::GitFolders;

/// The part of the count that needs no libgit2, and so can run while that starts.
pub(super) fn survey(root: &Path, index: Index, cache: Option<&Path>) -> Option<(Index, Survey)> {
    survey::survey(root, &index, cache).map(|survey| (index, survey))
}

pub(super) fn count(
    environment: &Environment,
    root: &Path,
    repository: &Repository,
    survey: Option<(Index, Survey)>,
) -> Option<usize> {
    let own = survey.and_then(|(index, survey)| {
        Some(
            tracked(environment, root, repository, &index, &survey)?
                + untracked(environment, root, repository, &survey)?,
        )
    });
    own.or_else(|| ask_git(root, repository))
}

fn tracked(
    environment: &Environment,
    root: &Path,
    repository: &Repository,
    index: &Index,
    survey: &Survey,
) -> Option<usize> {
    let mut changed = staged(repository, index)?;
    let mut options = StatusOptions::new();
    let mut has_doubts = false;
    for ((path, entry), finding) in index.entries().zip(&survey.findings) {
        let file = || root.join(OsStr::from_bytes(path));
        match finding {
            Finding::Same => {}
            // A link in a submodule's place, or a path such as `.`, could lead back to this repository.
            Finding::Doubtful
                if entry.mode == SUBMODULE && files::resolve(&file()).as_os_str() == file().as_os_str() =>
            {
                let is_changed = is_submodule_changed(environment, &file(), index.id(entry));
                changed.extend(is_changed.then(|| path.to_owned()));
            }
            Finding::Doubtful if has_same_bytes(&file(), entry, index.id(entry)) => {}
            Finding::Doubtful => {
                has_doubts = true;
                options.pathspec(path).ok()?;
            }
            Finding::Changed => drop(changed.insert(path.to_owned())),
        }
    }
    if has_doubts {
        // libgit2 knows about line endings and `core.fileMode`, and runs no filter program.
        options.show(StatusShow::Workdir).update_index(false).exclude_submodules(true).disable_pathspec_match(true);
        changed
            .extend(repository.statuses(Some(&mut options)).ok()?.iter().map(|status| status.path_bytes().to_owned()));
    }
    Some(changed.len())
}

/// Settles the usual doubt, a small file that was only touched, without loading the index again.
fn has_same_bytes(file: &Path, entry: &Entry, id: &[u8]) -> bool {
    use std::os::unix::fs::MetadataExt;
    let is_alike = |metadata: std::fs::Metadata| metadata.is_file() && (metadata.mode() ^ entry.mode) & 0o170_100 == 0;
    id.len() == 20
        && file.symlink_metadata().is_ok_and(is_alike)
        && Oid::hash_file(ObjectType::Blob, file).is_ok_and(|hash| hash.as_bytes() == id)
}

/// The paths whose entry differs from HEAD's. A rename is one line, under its new name.
fn staged(repository: &Repository, index: &Index) -> Option<HashSet<Vec<u8>>> {
    let commit = repository.head().and_then(|head| head.peel_to_commit()).ok();
    let Some(commit) = commit else {
        return Some(index.entries().map(|(path, _)| path.to_owned()).collect());
    };
    if index.tree() == Some(commit.tree_id().as_bytes()) {
        return Some(HashSet::default());
    }
    let mut diff = repository.diff_tree_to_index(Some(&commit.tree().ok()?), None, None).ok()?;
    // In a partial clone the old content may be absent; a rename then counts as two lines.
    let _ = diff.find_similar(Some(DiffFindOptions::new().renames(true)));
    Some(diff.deltas().filter_map(|delta| Some(delta.new_file().path_bytes()?.to_owned())).collect())
}

fn is_submodule_changed(environment: &Environment, root: &Path, commit: &[u8]) -> bool {
    let (Some(git), Some(repository)) = (GitFolders::at(root), super::open(root)) else {
        return false;
    };
    repository.refname_to_id("HEAD").is_ok_and(|head| head.as_bytes() != commit)
        || count(environment, root, &repository, Index::read(&git).and_then(|index| survey(root, index, None)))
            .is_some_and(|changes| changes > 0)
}

/// `None` where git's settings ask for more than a comparison of names byte by byte, or its rules cannot be read.
fn untracked(environment: &Environment, root: &Path, repository: &Repository, survey: &Survey) -> Option<usize> {
    let ignored = Ignored::without_defaults(environment, root, GitFolders::at(root));
    let shown = survey.strangers.iter().map(|path| is_shown(root, &ignored, path).map(usize::from));
    let count = shown.sum::<io::Result<usize>>().ok()?;
    if count == 0 {
        return Some(0);
    }
    let config = repository.config().ok()?;
    let is_usual =
        !config.get_bool("core.ignorecase").unwrap_or(false) && config.get_string("status.showUntrackedFiles").is_err();
    is_usual.then_some(count)
}

/// A folder shows, as one line, if it is a repository or holds anything that is not ignored.
fn is_shown(root: &Path, ignored: &Ignored<'_>, path: &[u8]) -> io::Result<bool> {
    let folder = path.strip_suffix(b"/");
    if ignored.contains_untracked(folder.unwrap_or(path), folder.is_some())? {
        return Ok(false);
    }
    if folder.is_none() || root.join(OsStr::from_bytes(path)).join(".git").exists() {
        return Ok(true);
    }
    let mut children = survey::children(root, path).map(|child| is_shown(root, ignored, &child));
    children.find(|is_shown| !matches!(is_shown, Ok(false))).unwrap_or(Ok(false))
}

/// For what only git reads, such as a split or sparse index.
fn ask_git(root: &Path, repository: &Repository) -> Option<usize> {
    let mut overrides = Vec::new();
    repository
        .config()
        .ok()?
        .entries(Some("^filter\\."))
        .ok()?
        .for_each(|entry| overrides.push(entry.name_bytes().to_owned()))
        .ok()?;
    let mut command = process::git(root);
    // An empty value switches a filter off. Variables can carry any name, which `-c` cannot.
    command.env("GIT_CONFIG_COUNT", overrides.len().to_string());
    for (number, key) in overrides.iter().enumerate() {
        command
            .env(format!("GIT_CONFIG_KEY_{number}"), OsStr::from_bytes(key))
            .env(format!("GIT_CONFIG_VALUE_{number}"), "");
    }
    // A partial clone must not fetch, and a submodule's own filters are not in the list above.
    command.env("GIT_ALLOW_PROTOCOL", "").args(["status", "--porcelain", "--ignore-submodules=dirty"]);
    let output = command.stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| memchr::memchr_iter(b'\n', &output.stdout).count())
}
