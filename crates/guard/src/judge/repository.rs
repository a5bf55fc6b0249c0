//! What git knows of a file.

use std::path::Path;

use alfred_base::text;
use git2::{Repository, Status};

use crate::effects::Sweep;
use crate::value;

/// The repository around `file`, and the file's path in it.
fn around(file: &Path) -> Option<(Repository, &Path)> {
    let root = root_of(file.parent()?)?;
    Some((Repository::open(root).ok()?, file.strip_prefix(root).ok()?))
}

/// The top of the working tree that `path` is or lies in.
pub(super) fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// Whether the file is as it was last committed.
pub(super) fn is_committed(file: &Path) -> bool {
    around(file).is_some_and(|(repository, path)| repository.status_file(path) == Ok(Status::CURRENT))
}

pub(super) fn is_ignored(path: &Path) -> bool {
    around(path).is_some_and(|(repository, path)| repository.is_path_ignored(path) == Ok(true))
}

/// The text of `file` after the sweep, which is empty if the file goes. `None` if it is left alone, or if that
/// cannot be told.
pub(super) fn after_sweep(sweep: &Sweep, file: &Path) -> Option<String> {
    let (repository, path) = around(file)?;
    let index = repository.index().ok()?;
    if let Some(entry) = index.get_path(path, 0) {
        let id = match sweep.revision.as_deref()? {
            "" => Some(entry.id),
            revision => {
                let tree = repository.revparse_single(revision).ok()?.peel_to_tree().ok()?;
                tree.get_path(path).ok().map(|entry| entry.id())
            }
        };
        let blob = id.map(|id| repository.find_blob(id)).transpose().ok()?;
        return Some(blob.map(|blob| text::decode(blob.content()).into_owned()).unwrap_or_default());
    }
    let is_taken = if repository.is_path_ignored(path).ok()? { sweep.takes_ignored } else { sweep.takes_untracked };
    let folder = path.parent()?;
    let is_in_spared_folder =
        sweep.spares_folders && folder != Path::new("") && index.find_prefix(folder.join("")).is_err();
    (is_taken && !is_in_spared_folder && !sweep.spared.iter().any(|pattern| matches(pattern, path))).then(String::new)
}

/// Whether a line of an ignore file covers `path`.
fn matches(line: &str, path: &Path) -> bool {
    let Some(pattern) = value::glob(line.trim_start_matches("**/").trim_matches('/')) else { return false };
    path.ancestors().any(|part| pattern.matches_path(part))
        || path.iter().any(|name| pattern.matches_path(name.as_ref()))
}
