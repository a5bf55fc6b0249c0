//! Checksummed bytes, and caches made of them.

use std::path::Path;

use crate::files;

/// A cache that is a list of numbers. It is empty if it is missing or damaged.
///
/// The format's version is part of each cache's file name, so versions never touch each other's.
pub fn read_numbers(path: &Path) -> Vec<u64> {
    numbers(checked(&std::fs::read(path).unwrap_or_default()).unwrap_or_default()).collect()
}

/// A cache that cannot be written only costs time, so failure is not reported.
pub fn write_numbers(path: &Path, numbers: &[u64]) {
    let bytes = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    let _ = files::replace_private_unsynced(path, &with_checksum(bytes));
}

pub fn numbers(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.as_chunks().0.iter().map(|&number| u64::from_le_bytes(number))
}

/// The first `N` numbers, and the bytes after them.
pub fn split_numbers<const N: usize>(bytes: &[u8]) -> Option<([u64; N], &[u8])> {
    let (start, rest) = bytes.split_at_checked(N * 8)?;
    Some((start.as_chunks().0.first_chunk()?.map(u64::from_le_bytes), rest))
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
