//! A file's TAGs, and the form in which the index keeps them.

use alfred_base::text;
use bstr::ByteSlice;

use super::syntax::{self, TagType};

/// One TAG in one file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occurrence<'a> {
    pub(super) path: &'a [u8],
    pub(super) line: u64,
    pub(super) kind: TagType,
    pub(super) id: &'a str,
    pub(super) tag: &'a str,
    pub(super) content: &'a str,
}

/// Adds a line for each TAG: its line number, a space, the TAG, a space, and the line's text. Before a
/// file's first come its path and a NUL.
pub(super) fn encode_line(path: &[u8], number: u64, line: &[u8], encoded: &mut Vec<u8>) {
    let content = once_cell::unsync::Lazy::new(|| text::excerpt(&line[..line.len().min(8192)].to_str_lossy(), 200));
    for tag in syntax::tags(line) {
        if encoded.is_empty() {
            encoded.extend([path, b"\0"].concat());
        }
        encoded.extend(format!("{number} {} {}\n", line[tag.range].as_bstr(), *content).bytes());
    }
}

pub(super) fn encode_text(path: &[u8], bytes: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for (line, number) in text::without_mark(bytes).lines().zip(1..) {
        encode_line(path, number, line, &mut encoded);
    }
    encoded
}

/// An encoded file's path, and the rest.
pub(super) fn split(encoded: &[u8]) -> (&[u8], &[u8]) {
    encoded.split_once_str("\0").unwrap_or_default()
}

pub(super) fn decode_links(encoded: &[u8]) -> impl Iterator<Item = Occurrence<'_>> {
    decode(encoded).filter(|occurrence| occurrence.kind.counts_in(occurrence.path))
}

pub(super) fn decode(encoded: &[u8]) -> impl Iterator<Item = Occurrence<'_>> {
    let (path, tags) = split(encoded);
    tags.to_str().unwrap_or_default().split_terminator('\n').filter_map(move |line| {
        let (number, rest) = line.split_once(' ')?;
        let (tag, content) = rest.split_once(' ')?;
        let syntax::Tag { kind, id, .. } = syntax::tags(tag.as_bytes()).next()?;
        Some(Occurrence { path, line: number.parse().ok()?, kind, id, tag, content })
    })
}
