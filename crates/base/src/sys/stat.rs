//! What the file system knows of a file.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{FileType, RawMode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub kind: Kind,
    /// The low twelve bits of the mode.
    pub permissions: u32,
    pub size: u64,
    pub id: FileId,
    /// How many names it has.
    pub links: u64,
    pub owner: u32,
    pub group: u32,
    pub modified: Time,
    /// When its content or any of these facts last changed. No program can set this.
    pub changed: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    File,
    Folder,
    Symlink,
    /// A socket, a pipe or a device.
    Other,
}

/// The same for all names of one file. It may be reused once that file is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId {
    pub device: u64,
    pub inode: u64,
}

/// Since 1970, by the file system's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Time {
    pub seconds: i64,
    pub nanoseconds: u32,
}

impl Stat {
    /// Of what `path` leads to.
    pub fn of(path: &Path) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::stat(path)?))
    }

    /// A symlink stands for itself.
    pub fn of_link(path: &Path) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::lstat(path)?))
    }

    pub fn of_file(file: &File) -> io::Result<Self> {
        Ok(Self::new(&rustix::fs::fstat(file)?))
    }

    #[inline]
    #[expect(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub(super) fn new(stat: &rustix::fs::Stat) -> Self {
        Self {
            kind: Kind::of(stat.st_mode),
            permissions: stat.st_mode as u32 & 0o7777,
            size: stat.st_size as u64,
            id: FileId { device: stat.st_dev as u64, inode: stat.st_ino as u64 },
            links: stat.st_nlink as u64,
            owner: stat.st_uid,
            group: stat.st_gid,
            modified: Time { seconds: stat.st_mtime as i64, nanoseconds: stat.st_mtime_nsec as u32 },
            changed: Time { seconds: stat.st_ctime as i64, nanoseconds: stat.st_ctime_nsec as u32 },
        }
    }
}

impl From<&Metadata> for Stat {
    fn from(metadata: &Metadata) -> Self {
        Self {
            kind: Kind::of(metadata.mode() as RawMode),
            permissions: metadata.mode() & 0o7777,
            size: metadata.len(),
            id: FileId { device: metadata.dev(), inode: metadata.ino() },
            links: metadata.nlink(),
            owner: metadata.uid(),
            group: metadata.gid(),
            modified: Time { seconds: metadata.mtime(), nanoseconds: metadata.mtime_nsec() as u32 },
            changed: Time { seconds: metadata.ctime(), nanoseconds: metadata.ctime_nsec() as u32 },
        }
    }
}

impl Kind {
    #[inline]
    fn of(mode: RawMode) -> Self {
        match FileType::from_raw_mode(mode) {
            FileType::RegularFile => Self::File,
            FileType::Directory => Self::Folder,
            FileType::Symlink => Self::Symlink,
            _ => Self::Other,
        }
    }
}
