//! Counts the lines of `git status --short`, without writing to the repository or running any
//! program that it configures.

use std::io;
use std::path::Path;

use alfred_base::{files, sys};
use bstr::ByteSlice;

use super::ask;
use super::index::Index;
use crate::project::GitFolders;

const SUBMODULE: u32 = 0o160_000;

pub(super) fn count(root: &Path, git: &GitFolders) -> io::Result<usize> {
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
    git.map_or(Ok(false), |git| Ok(count(submodule, &git)? > 0))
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
