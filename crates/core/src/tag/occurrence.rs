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

/// Adds a line for each TAG: its line number, a space, the TAG, a space, and the line's text.
pub(super) fn encode_line(number: u64, line: &[u8], encoded: &mut Vec<u8>) {
    let content = once_cell::unsync::Lazy::new(|| text::excerpt(&line[..line.len().min(8192)].to_str_lossy(), 200));
    for tag in syntax::tags(line) {
        encoded.extend(format!("{number} {} {}\n", line[tag.range].as_bstr(), *content).bytes());
    }
}

pub(super) fn encode_text(text: &[u8]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for (line, number) in text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).lines().zip(1..) {
        encode_line(number, line, &mut encoded);
    }
    encoded
}

pub(super) fn decode_links<'a>(path: &'a [u8], tags: &'a [u8]) -> impl Iterator<Item = Occurrence<'a>> {
    let occurrences = tags.to_str().unwrap_or_default().split_terminator('\n').filter_map(move |line| {
        let (number, rest) = line.split_once(' ')?;
        let (tag, content) = rest.split_once(' ')?;
        let syntax::Tag { kind, id, .. } = syntax::tags(tag.as_bytes()).next()?;
        Some(Occurrence { path, line: number.parse().ok()?, kind, id, tag, content })
    });
    occurrences.filter(|occurrence| occurrence.kind.counts_in(occurrence.path))
}
