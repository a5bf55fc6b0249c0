//! What git commands put at stake beyond the paths that they name.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use alfred_core::checkpoint::Target;
use alfred_core::{Project, process};
use alfred_guard::GitCall;

pub(super) fn widen(target: &mut Target, project: &Project, calls: &[GitCall]) {
    let Some(git) = &project.git else { return };
    for call in calls.iter().filter(|call| call.folder.as_ref().is_some_and(|folder| folder.starts_with(&project.root)))
    {
        let operands: Vec<&str> =
            call.arguments.iter().map(String::as_str).filter(|word| !word.starts_with('-')).collect();
        match (call.subcommand.as_str(), &operands[..]) {
            // Git overwrites an ignored file without a word if the other commit tracks that path.
            ("checkout" | "switch" | "reset" | "merge" | "rebase", [.., revision])
                if !project.root.join(revision).exists() =>
            {
                target.writes.extend(added_by(project, revision).filter(|path| path.exists()));
            }
            // A worktree's HEAD and index are kept under its folder's name.
            ("worktree", ["remove", folders @ ..]) => {
                let names = folders.iter().filter_map(|folder| Path::new(folder).file_name());
                let is_inside = |name: &&OsStr| target.destroys.iter().any(|path| path.ends_with(name));
                target.files.extend(
                    names.filter(is_inside).map(|name| git.common.join("worktrees").join(name)).collect::<Vec<_>>(),
                );
            }
            _ => {}
        }
    }
}

/// The files that `revision` has and HEAD lacks. None, if it names no commit.
fn added_by(project: &Project, revision: &str) -> impl Iterator<Item = PathBuf> {
    let mut git = process::git(&project.root);
    git.env("GIT_NO_LAZY_FETCH", "1").args([
        "diff-tree",
        "-r",
        "-z",
        "--name-only",
        "--diff-filter=A",
        "HEAD",
        revision,
        "--",
    ]);
    let listing = git.output().map(|output| output.stdout).unwrap_or_default();
    let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| project.root.join(OsStr::from_bytes(name))).collect::<Vec<_>>().into_iter()
}
