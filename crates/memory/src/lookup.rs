//! The exact keys by which memories are found without a search.

use crate::hash::stable_hash;
use crate::memory::{Kind, Memory};

/// One key. A new kind is a variant, an arm of `hash`, and a line in `of`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lookup<'a> {
    Kind(Kind),
    Pinned,
    /// In any case.
    Tag(&'a str),
    /// The note that has this text.
    Note(&'a str),
}

impl Lookup<'_> {
    /// The hashes of the keys of `memory`. They follow from the memory alone, so one that is edited,
    /// imported or upgraded has them too. A release that changes them needs an upgrade of the store.
    pub(crate) fn of(memory: &Memory) -> Vec<i64> {
        let mut hashes = vec![Lookup::Kind(memory.kind()).hash()];
        hashes.extend(memory.pinned.then(|| Lookup::Pinned.hash()));
        hashes.extend((memory.kind() == Kind::Note).then(|| Lookup::Note(&memory.text).hash()));
        hashes.extend(memory.tags.iter().map(|tag| Lookup::Tag(tag).hash()));
        hashes
    }

    pub(crate) fn hash(self) -> i64 {
        let hash = |kind: &str, value: &str| stable_hash(&[kind.as_bytes(), value.as_bytes()]);
        match self {
            Self::Kind(Kind::Note) => hash("kind", "note"),
            Self::Kind(Kind::Turn) => hash("kind", "turn"),
            Self::Kind(Kind::Other) => hash("kind", "other"),
            Self::Pinned => hash("pinned", ""),
            Self::Note(text) => hash("note", text),
            Self::Tag(tag) => hash("tag", &tag.to_lowercase()),
        }
    }
}
