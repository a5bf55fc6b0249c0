//! Checksummed bytes, and caches made of them.

use std::path::Path;

use crate::files;

/// A cache's content, unless it is missing, damaged or in another format.
///
/// The format's version is part of each cache's file name, so versions never touch each other's.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = std::fs::read(path).ok()?;
    bytes.truncate(checked(&bytes)?.len());
    Some(bytes)
}

/// A cache that cannot be written only costs time, so failure is not reported.
pub fn write(path: &Path, content: Vec<u8>) {
    let _ = files::replace_private_unsynced(path, &with_checksum(content));
}

/// A cache that is a list of numbers.
pub fn read_numbers(path: &Path) -> Vec<u64> {
    let bytes = read(path).unwrap_or_default();
    bytes.as_chunks().0.iter().map(|&number| u64::from_le_bytes(number)).collect()
}

pub fn write_numbers(path: &Path, numbers: &[u64]) {
    write(path, numbers.iter().flat_map(|number| number.to_le_bytes()).collect());
}

pub fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The bytes before the checksum, if it is theirs.
pub fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (content, checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(content) == u32::from_le_bytes(*checksum)).then_some(content)
}
