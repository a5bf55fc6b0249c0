//! Starting git, and work that outlives a hook.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::sys;

/// Starts `command` with a session of its own and no stdio.
pub fn spawn_detached(command: &mut Command) -> io::Result<()> {
    command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    sys::detach(command).spawn().map(drop)
}

/// `path` as the argument of a program that runs in `folder`: from there if it lies beneath, and never like an option.
pub fn path_argument(path: &Path, folder: &Path) -> PathBuf {
    let path = path.strip_prefix(folder).unwrap_or(path);
    let is_plain = |first: &u8| first.is_ascii_alphanumeric() || !first.is_ascii() || b"._".contains(first);
    if sys::bytes(path).first().is_some_and(is_plain) { path.to_owned() } else { Path::new(".").join(path) }
}

/// `paths` in parts that each fit on a command line. macOS has 1 MB for that and the environment together.
pub fn command_lines(paths: &[PathBuf]) -> impl Iterator<Item = &[PathBuf]> {
    const LONGEST: usize = 128 << 10;
    let size = |path: &PathBuf| path.as_os_str().len() + 1 + size_of::<usize>();
    let mut rest = paths;
    std::iter::from_fn(move || {
        let mut total = size(rest.first()?);
        let fits = |path: &&PathBuf| {
            total += size(path);
            total <= LONGEST
        };
        rest.split_off(..1 + rest[1..].iter().take_while(fits).count())
    })
}

/// The path of another binary of this installation.
pub fn sibling(name: &str) -> io::Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name(name))
}

/// `git`, run in `folder`, whatever repository the caller's variables point at. It takes no
/// optional lock, and runs neither the repository's hooks nor its file system monitor.
pub fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    for name in ["DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "NAMESPACE"] {
        command.env_remove(format!("GIT_{name}"));
    }
    command.current_dir(folder).arg("--no-optional-locks");
    command.args(["-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"]);
    command
}
