//! The list of checkpoints: one checksummed JSON line per record, read from the end.

mod record;
pub(super) mod stored_path;

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use alfred_base::files;
use bstr::{ByteSlice, Finder};
use foldhash::{HashMap, HashSet};
use memmap2::Mmap;
pub use record::{Checkpoint, Facts};
pub(crate) use record::{Close, Look, Open, Record, Reverted};
pub(crate) use stored_path::StoredPath;

use super::Operation;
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

/// Which checkpoints to look for.
#[derive(Clone, Copy)]
pub(crate) enum Query<'a> {
    IdPrefix(&'a str),
    Name(&'a str),
    Operation(Operation),
}

impl Query<'_> {
    fn matches(self, checkpoint: &Checkpoint) -> bool {
        match self {
            Self::IdPrefix(prefix) => checkpoint.id.starts_with(prefix),
            Self::Name(name) => checkpoint.name == name,
            Self::Operation(operation) => checkpoint.operation == operation,
        }
    }

    /// Text that the line of every match holds, so that other lines need no decoding. For an id, all
    /// records of the call hold it. No value that we store in these fields needs escaping.
    fn prefilter(self) -> Finder<'static> {
        let (key, start) = match self {
            Self::IdPrefix(prefix) => ("id", prefix.to_owned()),
            Self::Name(name) => ("name", name.to_owned()),
            Self::Operation(operation) => ("operation", operation.to_string()),
        };
        Finder::new(&format!(r#""{key}":"{start}"#)).into_owned()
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
pub(crate) struct Journal(Option<Mmap>);

impl Journal {
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        let file = files::if_present(File::open(folder.join(FILE)))?;
        Ok(Self(file.as_ref().map(files::map).transpose()?))
    }

    fn bytes(&self) -> &[u8] {
        self.0.as_deref().unwrap_or_default()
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

    /// Newest first.
    pub(crate) fn calls(&self) -> impl Iterator<Item = RecordedCall> {
        self.calls_in(self.bytes().rsplit_str("\n"))
    }

    /// Newest first.
    pub(crate) fn search(&self, query: Query<'_>) -> impl Iterator<Item = RecordedCall> {
        self.prefiltered(query).filter_map(|found| {
            self.prefiltered(Query::IdPrefix(&found.open.checkpoint.id))
                .find(|whole| whole.span.start == found.span.start)
        })
    }

    pub(crate) fn call(&self, id: &str) -> Option<RecordedCall> {
        self.prefiltered(Query::IdPrefix(id)).find(|call| call.open.checkpoint.id == id)
    }

    /// The matches, which have all their records only if `query` is for an id.
    fn prefiltered(&self, query: Query<'_>) -> impl Iterator<Item = RecordedCall> {
        let prefilter = query.prefilter();
        let lines = self.bytes().rsplit_str("\n").filter(move |line| prefilter.find(line).is_some());
        self.calls_in(lines).filter(move |call| query.matches(&call.open.checkpoint))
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

    /// `lines` lie in the journal, and come newest first.
    fn calls_in<'a>(&self, lines: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = RecordedCall> {
        type End = Option<(Close, usize)>;
        let mut ends: HashMap<String, (End, Vec<Snapshot>)> = HashMap::default();
        let start_of = move |line: &[u8]| line.as_ptr().addr() - self.bytes().as_ptr().addr();
        lines.filter_map(move |line| {
            let (record, line_end) = (decode(line)?, start_of(line) + line.len());
            match record {
                Record::Open(open) => {
                    let (last, earlier_states) = ends.remove(&open.checkpoint.id).unwrap_or_default();
                    let (close, end) = last.unzip();
                    let span = start_of(line)..end.unwrap_or(line_end);
                    return Some(RecordedCall { open, close, earlier_states, span });
                }
                Record::Look(look) => ends.entry(look.id).or_default().1.push(look.state),
                Record::Close(close) => match ends.entry(close.id.clone()).or_default() {
                    (last @ None, _) => *last = Some((close, line_end)),
                    (_, earlier) => earlier.extend(close.after),
                },
            }
            None
        })
    }
}

#[cfg(test)]
mod tests;
