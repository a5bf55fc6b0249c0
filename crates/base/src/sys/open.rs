//! Opening what may not be a regular file.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::OFlags;
use rustix::io::Errno;

/// What to do about a symlink at the end of a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    Follow,
    Refuse,
}

/// Opens without waiting for the other end of a pipe.
pub fn open(path: &Path, options: &mut OpenOptions, links: Links) -> io::Result<File> {
    let refusal = if links == Links::Refuse { OFlags::NOFOLLOW } else { OFlags::empty() };
    options.custom_flags((refusal | OFlags::NONBLOCK).bits().cast_signed()).open(path)
}

/// Whether a symlink was refused, or leads in a circle.
pub fn is_link_error(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::LOOP)
}
