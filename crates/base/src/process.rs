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
