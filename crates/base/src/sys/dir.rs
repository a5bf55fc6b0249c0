//! An open folder, for reading many paths beneath it without looking up its own each time.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags};

use super::Stat;

#[derive(Debug)]
pub struct Dir(pub(super) OwnedFd);

impl Dir {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?))
    }

    /// Of the folder itself.
    pub fn own_stat(&self) -> io::Result<Stat> {
        Ok(Stat::new(&rustix::fs::fstat(&self.0)?))
    }

    /// Whether a file system is mounted at `path`, if the system can tell. Devices alone cannot: a bind
    /// mount has that of its parent, and a subvolume has one of its own without being a mount.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux can tell"))]
    pub fn is_mount(&self, path: &Path) -> Option<bool> {
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{StatxAttributes, StatxFlags, statx};
            let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::NO_AUTOMOUNT;
            if let Ok(found) = statx(&self.0, path, flags, StatxFlags::empty())
                && found.stx_attributes_mask.contains(StatxAttributes::MOUNT_ROOT)
            {
                return Some(found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT));
            }
        }
        None
    }

    /// Of what `path` leads to.
    #[inline]
    pub fn stat(&self, path: &Path) -> io::Result<Stat> {
        Ok(Stat::new(&rustix::fs::statat(&self.0, path, AtFlags::empty())?))
    }

    /// A symlink stands for itself.
    #[inline]
    pub fn stat_link(&self, path: &Path) -> io::Result<Stat> {
        Ok(Stat::new(&rustix::fs::statat(&self.0, path, AtFlags::SYMLINK_NOFOLLOW)?))
    }

    pub fn read_link(&self, path: &Path) -> io::Result<Vec<u8>> {
        Ok(rustix::fs::readlinkat(&self.0, path, Vec::new())?.into_bytes())
    }

    /// Opens for reading, neither following a symlink nor waiting for a pipe's writer.
    pub fn open_file(&self, path: &Path) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        Ok(rustix::fs::openat(&self.0, path, flags, Mode::empty())?.into())
    }
}
