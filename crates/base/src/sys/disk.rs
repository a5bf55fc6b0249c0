//! What only some file systems can do: clone a file, and sync as a whole.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs;

/// Makes `path` a file that shares the blocks of `file`, where the file system can.
pub fn clone_file(file: &File, path: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    let cloned = fs::ioctl_ficlone(super::with_mode(File::options().write(true).create(true), 0o600).open(path)?, file)
        .inspect_err(|_| drop(std::fs::remove_file(path)));
    #[cfg(target_os = "macos")]
    let cloned = fs::fclonefileat(file, fs::CWD, path, fs::CloneFlags::empty());
    Ok(cloned?)
}

/// Makes all that has been written to the file system that holds `_file` survive a power cut.
pub fn sync_file_system(_file: &File) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    fs::syncfs(_file)?;
    #[cfg(not(target_os = "linux"))]
    fs::sync();
    Ok(())
}
