//! The list of checkpoints: one checksummed JSON line per record, read from the end.

mod index;
mod record;
pub(super) mod stored_path;
mod turns;

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use alfred_base::files;
use bstr::{ByteSlice, Finder};
use foldhash::{HashMap, HashSet};
pub(crate) use index::Heading;
use index::{CHECKSUM_LENGTH, Index};
use memmap2::Mmap;
pub use record::{Checkpoint, Facts, Overlap, Subagent};
pub(crate) use record::{Close, Look, Open, Record, Reverted};
pub(crate) use stored_path::StoredPath;
pub(crate) use turns::TURN_GAP;
pub use turns::{Selection, turn_id};

use super::reach::Need;
use super::snapshot::Snapshot;

pub(crate) const FILE: &str = "journal";

/// A checkpoint with what followed it.
#[derive(Clone, Debug)]
pub(crate) struct RecordedCall {
    pub(crate) open: Open,
    pub(crate) close: Option<Close>,
    /// What its looks saw, and the ends that a later one has replaced.
    earlier_states: Vec<Snapshot>,
    /// The journal's bytes from the start of its first record to the end of its last.
    span: Range<usize>,
}

impl RecordedCall {
    pub(crate) fn after(&self) -> Option<&Snapshot> {
        self.close.as_ref()?.after.as_ref()
    }

    /// The state before it, and the one after it if it has run.
    pub(crate) fn ends(&self) -> impl Iterator<Item = &Snapshot> {
        std::iter::once(&self.open.before).chain(self.after())
    }

    /// The entries from which everything that it needs can be reached.
    pub(super) fn needs(&self) -> impl Iterator<Item = Need> {
        self.after().into_iter().chain(&self.earlier_states).chain([&self.open.before]).flat_map(Need::roots)
    }

    pub(crate) fn was_denied(&self) -> bool {
        self.close.as_ref().is_some_and(|close| close.after.is_none())
    }
}

/// A record starts its own line, so that one cut short by a kill cannot spoil the next.
fn encode(record: &Record) -> io::Result<Vec<u8>> {
    let json = serde_json::to_string(record)?;
    Ok(format!("\n{:08x} {json}", crc32fast::hash(json.as_bytes())).into_bytes())
}

fn decode(line: &[u8]) -> Option<Record> {
    let (checksum, json) = line.split_once_str(" ")?;
    let is_intact = u32::from_str_radix(checksum.to_str().ok()?, 16).ok()? == crc32fast::hash(json);
    is_intact.then(|| serde_json::from_slice(json).ok())?
}

pub(crate) fn append(folder: &Path, record: &Record) -> io::Result<()> {
    files::append_private(&folder.join(FILE), &encode(record)?).map(drop)
}

/// Call with the store locked.
pub(crate) fn rewrite(folder: &Path, records: impl Iterator<Item = Record>) -> io::Result<()> {
    let lines = records.map(|record| encode(&record)).collect::<io::Result<Vec<_>>>()?;
    files::replace_private(&folder.join(FILE), &lines.concat())
}

/// Call with the store locked.
pub(crate) fn remove_calls(folder: &Path, ids: &HashSet<String>) -> io::Result<()> {
    rewrite(folder, Journal::open(folder)?.records().filter(|record| !ids.contains(record.id())))
}

/// The journal as it stood when it was opened. Reading it needs no lock.
pub(crate) struct Journal {
    map: Option<Mmap>,
    index: RefCell<Index>,
    shared: RefCell<HashMap<usize, Option<Rc<RecordedCall>>>>,
}

impl Journal {
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        let file = files::if_present(File::open(folder.join(FILE)))?;
        Ok(Self {
            map: file.as_ref().map(files::map).transpose()?,
            index: RefCell::default(),
            shared: RefCell::default(),
        })
    }

    fn bytes(&self) -> &[u8] {
        self.map.as_deref().unwrap_or_default()
    }

    /// Oldest first.
    pub(crate) fn records(&self) -> impl Iterator<Item = Record> {
        self.records_from(0)
    }

    /// The records that have been appended since the journal had that `length`.
    pub(crate) fn records_from(&self, length: usize) -> impl Iterator<Item = Record> {
        self.bytes().get(length..).unwrap_or_default().lines().filter_map(decode)
    }

    pub(crate) fn length(&self) -> usize {
        self.bytes().len()
    }

    pub(crate) fn count(&self) -> usize {
        self.bytes().find_iter(r#" {"open":"#).count()
    }

    /// How many calls were denied. Nothing is decoded: a record that closes one starts with its id and its end.
    pub(crate) fn count_denied(&self) -> usize {
        const START: &str = r#" {"close":{"id":""#;
        let (mut denied, end) = (HashSet::default(), Finder::new(r#""after":"#));
        for start in self.bytes().find_iter(START) {
            let record = &self.bytes()[start + START.len()..];
            let id = &record[..record.find_byte(b'"').unwrap_or(0)];
            match end.find(record).is_some_and(|at| record[at + end.needle().len()..].starts_with(b"null")) {
                true => denied.insert(id),
                false => denied.remove(id),
            };
        }
        denied.len()
    }

    /// Newest first.
    pub(crate) fn headings(&self) -> impl Iterator<Item = Heading<'_>> {
        self.headings_from(0)
    }

    pub(crate) fn headings_from(&self, position: usize) -> impl Iterator<Item = Heading<'_>> {
        let first_line =
            |position| Some((position, self.index.borrow_mut().lines(self.bytes(), position)?.last()?.clone()));
        (position..).map_while(first_line).filter_map(|(position, line)| Heading::parse(position, &self.bytes()[line]))
    }

    /// Newest first.
    pub(crate) fn calls(&self) -> impl Iterator<Item = RecordedCall> {
        self.headings().filter_map(|heading| self.read(heading))
    }

    pub(crate) fn call(&self, id: &str) -> Option<RecordedCall> {
        let position = self.index.borrow_mut().position(self.bytes(), id)?;
        self.read_at(position)
    }

    /// As [`Self::call`], for one that many others ran beside, and that is decoded once.
    pub(crate) fn shared_call(&self, id: &str) -> Option<Rc<RecordedCall>> {
        let position = self.index.borrow_mut().position(self.bytes(), id)?;
        self.shared.borrow_mut().entry(position).or_insert_with(|| self.read_at(position).map(Rc::new)).clone()
    }

    /// `None` if its first record is damaged.
    pub(crate) fn read(&self, heading: Heading<'_>) -> Option<RecordedCall> {
        self.read_at(heading.position)
    }

    fn read_at(&self, position: usize) -> Option<RecordedCall> {
        let (mut last, mut earlier_states) = (None, Vec::new());
        for line in self.index.borrow_mut().lines(self.bytes(), position)? {
            match decode(&self.bytes()[line.clone()]) {
                Some(Record::Open(open)) => {
                    let (close, end) = last.unzip();
                    return Some(RecordedCall {
                        open,
                        close,
                        earlier_states,
                        span: line.start..end.unwrap_or(line.end),
                    });
                }
                Some(Record::Look(look)) => earlier_states.push(look.state),
                Some(Record::Close(close)) if last.is_none() => last = Some((close, line.end)),
                Some(Record::Close(close)) => earlier_states.extend(close.after),
                None => {}
            }
        }
        None
    }

    /// The checksums of a call's first and last records, which change when it gets another.
    pub(crate) fn fingerprint(&self, heading: Heading<'_>) -> u64 {
        let mut index = self.index.borrow_mut();
        let lines = index.lines(self.bytes(), heading.position).unwrap_or_default();
        let checksum = |line: &Range<usize>| crc32fast::hash(&self.bytes()[line.start..][..CHECKSUM_LENGTH]);
        lines.last().into_iter().chain(lines.first()).fold(0, |both, line| both << 32 | u64::from(checksum(line)))
    }

    /// The records after the first of `call`, up to its last.
    pub(crate) fn records_within(&self, call: &RecordedCall) -> impl Iterator<Item = Record> {
        self.bytes()[call.span.clone()].lines().skip(1).filter_map(decode)
    }

    /// The first record of `call`, and all after it.
    pub(crate) fn records_since(&self, call: &RecordedCall) -> impl Iterator<Item = Record> {
        self.records_from(call.span.start)
    }

    /// The records before `call`, newest first.
    pub(crate) fn records_before(&self, call: &RecordedCall) -> impl Iterator<Item = Record> {
        self.bytes()[..call.span.start].rsplit_str("\n").filter_map(decode)
    }

    /// The records after the end of `call`, oldest first.
    pub(crate) fn records_after(&self, call: &RecordedCall) -> impl Iterator<Item = Record> {
        self.records_from(call.span.end)
    }
}

#[cfg(test)]
mod tests;
