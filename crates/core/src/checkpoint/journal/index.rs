//! Finds the journal's calls without decoding their records, reading back from its end only as far as it is asked to.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashMap;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::value::{BorrowedStrDeserializer, Error};

use crate::checkpoint::Operation;

/// A line's checksum, and the space after it.
pub(super) const CHECKSUM_LENGTH: usize = 9;

/// What the start of a call's first record says. Its checksum has not been checked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heading<'a> {
    /// How many calls are newer.
    pub(crate) position: usize,
    pub(crate) id: &'a str,
    pub(crate) name: &'a str,
    time: &'a str,
    pub(crate) operation: Operation,
    /// Its session and its prompt, as [`super::turn_key`] writes them.
    pub(crate) turn: &'a [u8],
}

impl<'a> Heading<'a> {
    /// Of these fields, only the session and the prompt can hold a quote, and that is escaped.
    pub(super) fn parse(position: usize, line: &'a [u8]) -> Option<Self> {
        let fields = line.get(CHECKSUM_LENGTH..)?.strip_prefix(br#"{"open":{"checkpoint":{"#)?;
        let (mut quotes, mut done) = (memchr::memchr_iter(b'"', fields), 0);
        let mut value = || {
            let start = quotes.nth(2)? + 1;
            done = quotes.next()?;
            fields[start..done].to_str().ok()
        };
        let (id, name, time) = (value()?, value()?, value()?);
        let operation = Operation::deserialize(BorrowedStrDeserializer::<Error>::new(value()?)).ok()?;
        let rest = fields[done + 1..].strip_prefix(b",")?;
        let end = memchr::memchr_iter(b',', rest).find(|at| rest[*at..].starts_with(br#","tool":""#))?;
        Some(Self { position, id, name, time, operation, turn: &rest[..end] })
    }

    pub(crate) fn time(&self) -> Timestamp {
        self.time.parse().unwrap_or_default()
    }
}

/// Where the records of the calls that have been met so far lie.
#[derive(Default)]
pub(super) struct Index {
    /// How many bytes at the journal's end have been looked through.
    seen: usize,
    /// Newest first, as are each call's lines.
    calls: Vec<Vec<Range<usize>>>,
    positions: HashMap<u64, usize>,
    /// The lines of the calls whose first record has not been reached.
    later_lines: HashMap<u64, Vec<Range<usize>>>,
}

impl Index {
    /// The lines of the call at `position`. The last is the one that opens it.
    pub(super) fn lines(&mut self, journal: &[u8], position: usize) -> Option<&[Range<usize>]> {
        while self.calls.len() <= position {
            self.read_line(journal)?;
        }
        Some(&self.calls[position])
    }

    /// That of the newest call with this id.
    pub(super) fn position(&mut self, journal: &[u8], id: &str) -> Option<usize> {
        let key = key(id.as_bytes());
        while !self.positions.contains_key(&key) {
            self.read_line(journal)?;
        }
        self.positions.get(&key).copied()
    }

    /// `None` at the journal's start.
    fn read_line(&mut self, journal: &[u8]) -> Option<()> {
        let end = journal.len().checked_sub(self.seen)?;
        let start = memchr::memrchr(b'\n', &journal[..end]).map_or(0, |newline| newline + 1);
        self.seen = journal.len() - start + 1;
        let json = journal[start..end].get(CHECKSUM_LENGTH..).unwrap_or_default();
        let id_after = |start: &[u8]| Some(key(json.strip_prefix(start)?.split(|byte| *byte == b'"').next()?));
        if let Some(id) = id_after(br#"{"open":{"checkpoint":{"id":""#) {
            let mut lines = self.later_lines.remove(&id).unwrap_or_default();
            lines.push(start..end);
            self.positions.entry(id).or_insert(self.calls.len());
            self.calls.push(lines);
        } else if let Some(id) = id_after(br#"{"close":{"id":""#).or_else(|| id_after(br#"{"look":{"id":""#)) {
            self.later_lines.entry(id).or_default().push(start..end);
        }
        Some(())
    }
}

/// An id has eight bytes.
fn key(id: &[u8]) -> u64 {
    id.iter().fold(0, |key, byte| key << 8 | u64::from(*byte))
}
