//! The exact keys by which memories are found without a search.

use std::ops::Range;

use crate::hash::stable_hash;
use crate::memory::{Kind, Memory};
use crate::{signature, warning};

/// Warnings hash into this range, so that one query lists them all.
pub(crate) const WARNINGS: Range<i64> = 0..1 << 40;

/// One key. A new kind is a variant, an arm of `hash`, and a line in `of`.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lookup<'a> {
    Kind(Kind),
    Pinned,
    /// The signature of an error that a turn solved, and of one that it solved with its very next call.
    Error(&'a str),
    QuickFix(&'a str),
    /// The name of a file or folder that the user warned about.
    Warning(&'a str),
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
        for fix in memory.turn.iter().flat_map(|turn| &turn.fixes) {
            for signature in signature::of_fix(fix) {
                hashes.push(Lookup::Error(&signature).hash());
                hashes.extend(fix.was_quick.then(|| Lookup::QuickFix(&signature).hash()));
            }
        }
        hashes.extend(warning::of(memory).iter().map(|warning| Lookup::Warning(warning.name()).hash()));
        hashes
    }

    pub(crate) fn hash(self) -> i64 {
        let hash = |kind: &str, value: &str| stable_hash(&[kind.as_bytes(), value.as_bytes()]);
        match self {
            Self::Error(signature) => hash("error", signature),
            Self::QuickFix(signature) => hash("quick fix", signature),
            Self::Warning(name) => hash("warning", name).rem_euclid(WARNINGS.end),
            Self::Kind(Kind::Note) => hash("kind", "note"),
            Self::Kind(Kind::Turn) => hash("kind", "turn"),
            Self::Kind(Kind::Other) => hash("kind", "other"),
            Self::Pinned => hash("pinned", ""),
            Self::Note(text) => hash("note", text),
            Self::Tag(tag) => hash("tag", &tag.to_lowercase()),
        }
    }
}
