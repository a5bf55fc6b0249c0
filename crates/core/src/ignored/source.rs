//! Reads a file of rules or settings, and tells one that is absent from one that cannot be read.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use alfred_base::sys::{self, Links};
use alfred_base::{files, text};

/// The text, less its byte order mark. It is empty if no regular file is there.
pub(super) fn read(path: &Path, links: Links) -> io::Result<Vec<u8>> {
    let read = || {
        let file = match files::if_present(sys::open(path, File::options().read(true), links)) {
            Ok(Some(file)) => file,
            Err(error) if !(links == Links::Refuse && sys::is_link_error(&error)) => return Err(error),
            _ => return Ok(Vec::new()),
        };
        let metadata = file.metadata()?;
        let length = if metadata.is_file() { metadata.len() } else { 0 };
        let mut bytes = Vec::with_capacity(length as usize);
        file.take(length).read_to_end(&mut bytes)?;
        Ok(text::without_mark(&bytes).to_owned())
    };
    read().map_err(|error| failure(path, &error))
}

pub(super) fn failure(path: &Path, cause: &io::Error) -> io::Error {
    io::Error::other(format!("cannot read {}: {cause}", path.display()))
}
