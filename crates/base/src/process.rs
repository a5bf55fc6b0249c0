//! Starting git, and work that outlives a hook.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Environment, sys};

/// The first argument of a background job. Every binary that answers hooks understands it.
pub const BACKGROUND_FLAG: &str = "--background";

/// Runs `job` for the project at `root` in a copy of this program that has its own session and no stdio, so
/// that the client neither waits for it nor kills it.
pub fn spawn_background(environment: &Environment, root: &Path, job: &str, arguments: &[&OsStr]) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args([OsStr::new(BACKGROUND_FLAG), job.as_ref(), root.as_ref()])
        .args(arguments)
        .env("ALFRED_HOME", &environment.state_home)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    sys::detach(&mut command);
    command.spawn().map(drop)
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
    command.current_dir(folder).args([
        "--no-optional-locks",
        "-c",
        "core.fsmonitor=false",
        "-c",
        "core.hooksPath=/dev/null",
    ]);
    command
}
