//! Changes the entries of an open folder. A symlink at `name` is not followed, unless a method says so.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{self, Access, AtFlags, Gid, Mode, OFlags, RawMode, Uid};
use rustix::io::Errno;
use rustix::process::geteuid;

use super::{Dir, Kind, Stat};

impl Dir {
    /// Fails with `NotADirectory` for a symlink too.
    pub fn open_folder(&self, name: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let opened = fs::openat(&self.0, name, flags, Mode::empty());
        Ok(Self(opened.map_err(|error| if error == Errno::LOOP { Errno::NOTDIR } else { error })?))
    }

    /// Opens a file that exists, and leaves its content.
    pub fn open_to_write(&self, name: &Path) -> io::Result<File> {
        Ok(fs::openat(&self.0, name, OFlags::WRONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?.into())
    }

    /// Makes a private file, where nothing has that name.
    pub fn create_file(&self, name: &Path) -> io::Result<File> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(fs::openat(&self.0, name, flags, mode(0o600))?.into())
    }

    pub fn create_folder(&self, name: &Path, permissions: u16) -> io::Result<()> {
        Ok(fs::mkdirat(&self.0, name, mode(permissions))?)
    }

    pub fn symlink(&self, target: &Path, name: &Path) -> io::Result<()> {
        Ok(fs::symlinkat(target, &self.0, name)?)
    }

    /// `source` is a whole path.
    pub fn hard_link(&self, source: &Path, name: &Path) -> io::Result<()> {
        Ok(fs::linkat(fs::CWD, source, &self.0, name, AtFlags::empty())?)
    }

    pub fn rename(&self, name: &Path, folder: &Self, new_name: &Path) -> io::Result<()> {
        Ok(fs::renameat(&self.0, name, &folder.0, new_name)?)
    }

    pub fn remove_file(&self, name: &Path) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub fn remove_folder(&self, name: &Path) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    /// Of what `name` leads to.
    pub fn set_permissions(&self, name: &Path, permissions: u16) -> io::Result<()> {
        Ok(fs::chmodat(&self.0, name, mode(permissions), AtFlags::empty())?)
    }

    pub fn set_own_permissions(&self, permissions: u16) -> io::Result<()> {
        Ok(fs::fchmod(&self.0, mode(permissions))?)
    }

    /// Whether this user may add and remove entries.
    pub fn is_writable(&self) -> bool {
        fs::accessat(&self.0, ".", Access::WRITE_OK, AtFlags::empty()).is_ok()
    }

    /// If we are root, gives what we have `made` to the owner of what it `replaces`, or else of this folder.
    pub fn hand_over(&self, made: &Path, replaces: Option<&Path>) -> io::Result<()> {
        if !geteuid().is_root() {
            return Ok(());
        }
        let model = match replaces.map(|name| fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)) {
            None | Some(Err(Errno::NOENT)) => fs::fstat(&self.0)?,
            Some(old) => old?,
        };
        let (user, group) = (Uid::from_raw(model.st_uid), Gid::from_raw(model.st_gid));
        match fs::chownat(&self.0, made, Some(user), Some(group), AtFlags::SYMLINK_NOFOLLOW) {
            // Some file systems have no owners, and a container's root cannot name every user.
            Err(Errno::PERM | Errno::INVAL | Errno::NOTSUP) => Ok(()),
            result => Ok(result?),
        }
    }
}

/// If we are root, gives what root has written in `folder` since the second `since` to the owner of `model`.
pub fn hand_over_new(folder: &Path, model: Stat, since: i64) -> io::Result<()> {
    if !geteuid().is_root() || model.owner == 0 {
        return Ok(());
    }
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        let found = Stat::of_link(entry.path())?;
        // A file with a second name was not made here.
        if found.owner == 0 && found.changed.seconds >= since && (found.kind == Kind::Folder || found.links == 1) {
            std::os::unix::fs::lchown(entry.path(), Some(model.owner), Some(model.group))?;
        }
    }
    Ok(())
}

/// Whether permission bits were in the way. `PermissionDenied` also covers what no change of them cures.
pub fn is_refused_by_mode(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::ACCESS)
}

fn mode(permissions: u16) -> Mode {
    Mode::from_raw_mode(RawMode::from(permissions))
}
