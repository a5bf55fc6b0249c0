//! Starting git, and work that outlives a hook.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Environment, Project};

/// The first argument of a background job. Every binary that answers hooks understands it.
pub const BACKGROUND_FLAG: &str = "--background";

/// Runs `job` for `project` in a copy of this program that has its own session and no stdio, so
/// that the client neither waits for it nor kills it.
#[expect(unsafe_code, reason = "`setsid` has to run between fork and exec")]
pub fn spawn_background(
    environment: &Environment,
    project: &Project,
    job: &str,
    arguments: &[&OsStr],
) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args([OsStr::new(BACKGROUND_FLAG), job.as_ref(), project.root.as_ref()])
        .args(arguments)
        .env("ALFRED_HOME", &environment.state_home)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // SAFETY: `setsid` is async-signal-safe, and the closure allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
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
