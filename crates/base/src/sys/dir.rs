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
