//! Reads a file of rules or settings, and tells one that is absent from one that cannot be read.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

/// The text, less its byte order mark. It is empty if no regular file is there.
pub(super) fn read(path: &Path, flags: OFlags) -> io::Result<Vec<u8>> {
    let read = || {
        // Opening a FIFO would otherwise wait for a writer.
        let flags = flags | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = match rustix::fs::open(path, flags, Mode::empty()) {
            Err(Errno::NOENT | Errno::NOTDIR) => return Ok(Vec::new()),
            Err(Errno::LOOP) if flags.contains(OFlags::NOFOLLOW) => return Ok(Vec::new()),
            file => File::from(file?),
        };
        let metadata = file.metadata()?;
        let length = if metadata.is_file() { metadata.len() } else { 0 };
        let mut text = Vec::with_capacity(length as usize);
        file.take(length).read_to_end(&mut text)?;
        if text.starts_with("\u{feff}".as_bytes()) {
            text.drain(..3);
        }
        Ok(text)
    };
    read().map_err(|error| failure(path, &error))
}

pub(super) fn failure(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::other(format!("cannot read {}: {cause}", path.display()))
}
