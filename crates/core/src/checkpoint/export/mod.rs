//! Opens checkpoints to plain git: as refs in the store, or as a branch in the project.
//!
//! Trees and commits are made only here, when somebody asks, and never on the hot path.

mod branch;
mod command;
mod staging;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use alfred_base::sys;
use anyhow::Result;
pub use command::GitView;
use git2::{Oid, Repository, Signature};

use super::entry::{Entry, Kind};
use super::snapshot::{GitSnapshot, Reader, Snapshot};
use super::{Checkpoint, Gap};

/// The folder in the store that is a bare repository over its objects. Pruning deletes it.
pub(super) const VIEW: &str = "view.git";

/// What lies directly in `folder`, which is at `path`, with the paths that were saved one by one.
fn children(
    reader: &Reader<'_>,
    snapshot: &Snapshot,
    path: &Path,
    folder: Option<Entry>,
) -> Result<BTreeMap<PathBuf, Entry>> {
    let listing = reader.children(folder)?;
    let mut children: BTreeMap<PathBuf, Entry> =
        listing.iter().map(|(name, entry)| (path.join(sys::path(name)), *entry)).collect();
    for child in overridden_children(snapshot, path) {
        let listed = children.remove(&child);
        let entry = match snapshot.overrides.get(child.as_path()) {
            // In format 1, only a walk of the whole project noted what git ignores.
            Some(saved) => saved.map(|saved| Entry {
                flags: saved.flags | listed.map_or(0, |listed| listed.flags & Entry::IGNORED),
                ..saved
            }),
            None => listed.or(Some(Entry::unsaved(Gap::OutOfScope, 0))),
        };
        children.extend(
            entry.map(|entry| Reader::up_to_date(reader.objects, b"", entry)).transpose()?.map(|entry| (child, entry)),
        );
    }
    for entry in children.values_mut() {
        entry.kind = reader.objects.gap(*entry)?.map_or(entry.kind, Kind::Unsaved);
    }
    Ok(children)
}

/// The children of `path` that were saved one by one, or lead to one that was.
fn overridden_children(snapshot: &Snapshot, path: &Path) -> impl Iterator<Item = PathBuf> {
    let overrides = snapshot.overrides.keys().filter(|overridden| overridden.is_relative());
    overrides.filter_map(move |overridden| Some(path.join(overridden.strip_prefix(path).ok()?.iter().next()?)))
}

fn is_dot_git(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(".git"))
}

/// `None` for what git would not store as a blob.
fn blob_mode(entry: Entry) -> Option<i32> {
    match entry.kind {
        Kind::Link => Some(0o120_000),
        Kind::File => Some(if entry.mode & 0o100 == 0 { 0o100_644 } else { 0o100_755 }),
        _ => None,
    }
}

/// The text of a file that all worktrees share, from the saved git folder. It is empty if there was none.
fn saved_git_file(reader: &Reader<'_>, git: GitSnapshot, name: &str) -> Result<Vec<u8>> {
    let entry = reader.find(&Snapshot::of_tree(git.common.unwrap_or(git.private)), Path::new(name))?;
    entry.filter(|entry| entry.kind == Kind::File).map_or(Ok(Vec::new()), |file| reader.objects.read(file.id))
}

/// The commit's parent is `head`, the project's HEAD of that time, if `repository` has it.
fn commit(
    repository: &Repository,
    checkpoint: &Checkpoint,
    message: &str,
    tree: Oid,
    head: Option<&str>,
) -> Result<Oid> {
    let time = git2::Time::new(checkpoint.time.as_second(), 0);
    let author = Signature::new("alfred-hooks", "alfred-hooks@localhost", &time)?;
    let (tree, parent) = (repository.find_tree(tree)?, find_commit(repository, head)?);
    Ok(repository.commit(None, &author, &author, message, &tree, &Vec::from_iter(&parent))?)
}

fn find_commit<'r>(repository: &'r Repository, id: Option<&str>) -> Result<Option<git2::Commit<'r>>> {
    match id.and_then(|id| object_id(repository, id)).map(|id| repository.find_commit(id)) {
        Some(Err(error)) if error.code() == git2::ErrorCode::NotFound => Ok(None),
        found => Ok(found.transpose()?),
    }
}

/// `None` if `id` is of another hash function than the repository's.
fn object_id(repository: &Repository, id: &str) -> Option<Oid> {
    Oid::from_str_ext(id, repository.object_format()).ok().filter(|parsed| parsed.as_bytes().len() * 2 == id.len())
}
