//! Runs git for what only it can tell, and takes its failure for an error.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use alfred_base::{process, sys};
use bstr::ByteSlice;

use crate::project::GitFolders;

/// `git` on exactly this repository: it does not look for another if this one is damaged, nor fetch
/// what a partial clone lacks.
pub(crate) fn command(root: &Path, git: &GitFolders) -> Command {
    let mut command = process::git(root);
    command.env("GIT_DIR", &git.private).env("GIT_WORK_TREE", root);
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
    command
}

/// What `command` prints, given `input`.
pub(crate) fn output(command: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    let pipe = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // The write fails only if git has, and its status says more.
        scope.spawn(move || pipe.map(|mut pipe| pipe.write_all(input)));
        child.wait_with_output()
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(io::Error::other(format!("git failed: {}", output.stderr.trim().to_str_lossy())))
}

/// The settings that `git`, given `options` of `git config`, has: each name with its last value.
pub(crate) fn settings(mut git: Command, options: &[&str], input: &[u8]) -> io::Result<Settings> {
    let listing = output(git.args(["config", "--list", "-z"]).args(options), input)?;
    let pairs = listing.split_str("\0").map(|setting| setting.split_once_str("\n").unwrap_or((setting, b"true")));
    Ok(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
}

pub(crate) type Settings = std::collections::BTreeMap<Vec<u8>, Vec<u8>>;

/// For each of `paths`, the driver that its `attribute` names, such as `lfs` for `filter=lfs`.
pub(crate) fn drivers(mut git: Command, attribute: &str, paths: &[&Path]) -> io::Result<Vec<Option<Vec<u8>>>> {
    let answer = output(git.args(["check-attr", "-z", "--stdin", attribute]), &path_list(paths))?;
    let values = answer.split_str("\0").skip(2).step_by(3);
    Ok(values.map(|value| (!matches!(value, b"unspecified" | b"unset" | b"set")).then(|| value.to_owned())).collect())
}

/// As git's `-z --stdin` reads it.
pub(crate) fn path_list(paths: &[&Path]) -> Vec<u8> {
    paths.iter().flat_map(|path| [sys::bytes(*path), b"\0"]).flatten().copied().collect()
}
