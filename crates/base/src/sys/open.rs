//! Opening what may not be a regular file.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

/// What to do about a symlink at the end of a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    Follow,
    Refuse,
}

/// Opens for reading, without waiting for a pipe's writer.
pub fn open_to_read(path: &Path, links: Links) -> io::Result<File> {
    let refusal = if links == Links::Refuse { OFlags::NOFOLLOW } else { OFlags::empty() };
    Ok(rustix::fs::open(path, refusal | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into())
}

/// Whether a symlink was refused, or leads in a circle.
pub fn is_link_error(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::LOOP)
}
