//! Where new objects land: raw bytes appended to one file, and an index that commits them.
//!
//! Creating a file per object is most of the cost of a small checkpoint. The spool is sealed into a
//! git pack later, off the hot path.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use alfred_base::cache_file::{checked, with_checksum};
use alfred_base::files;
use alfred_base::sys::{Positioned, Stat};
use foldhash::HashMap;

use super::ObjectId;
use super::damage::{self, Mark};

pub(super) const INDEX_FILE: &str = "spool.index";
const HEADER_SIZE: usize = 20;
const RECORD_SIZE: usize = 40;

/// How far the store has come. A walk cache is good only for the same lineage and no lower a count;
/// otherwise objects that it vouches for may have been lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) lineage: u64,
    pub(crate) count: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) offset: u64,
    pub(crate) length: u64,
}

pub(crate) struct Spool {
    folder: PathBuf,
    /// The position at which this spool began.
    start: Position,
    index: File,
    data: File,
    end: AtomicU64,
    records: Mutex<Records>,
}

#[derive(Default)]
struct Records {
    spans: HashMap<ObjectId, Span>,
    committed: usize,
    /// The records that the next commit adds to the index.
    pending: Vec<u8>,
}

impl Spool {
    /// Call with the store locked. Whatever a killed writer left uncommitted is overwritten.
    pub(crate) fn open(folder: &Path) -> io::Result<Self> {
        let open = |path: &Path| files::open_private(path, OpenOptions::new().read(true).write(true));
        let mut index = open(&folder.join(INDEX_FILE))?;
        let mut bytes = Vec::new();
        index.read_to_end(&mut bytes)?;
        let header = bytes.get(..HEADER_SIZE).and_then(checked);
        let mut start = header
            .map_or_else(Position::default, |header| Position { lineage: number(header, 0), count: number(header, 8) });
        let data = open(&data_path(folder, start))?;
        let data_length = data.metadata()?.len();

        let mut records = Records::default();
        let mut end = 0;
        let stored = bytes.get(HEADER_SIZE..).unwrap_or_default().chunks_exact(RECORD_SIZE);
        let mut is_damaged = header.is_none();
        records.spans.reserve(stored.len());
        for record in stored {
            let span = Span { offset: number(record, 20), length: number(record, 28) };
            if checked(record).is_some() && span.offset + span.length <= data_length {
                end = end.max(span.offset + span.length);
                records.spans.insert(ObjectId(record[..20].try_into().expect("20 bytes")), span);
            } else {
                is_damaged = true;
            }
            records.committed += 1;
        }
        if is_damaged {
            start.lineage = new_lineage();
            records.committed = records.spans.len();
            let intact = records.spans.iter().flat_map(|(id, span)| encode_record(*id, *span));
            let bytes: Vec<u8> = encode_header(start).into_iter().chain(intact).collect();
            index.write_all_at(&bytes, 0)?;
            index.set_len(bytes.len() as u64)?;
        }
        Ok(Self { folder: folder.to_owned(), start, index, data, end: end.into(), records: Mutex::new(records) })
    }

    pub(crate) fn find(&self, id: ObjectId) -> Option<Span> {
        self.records().spans.get(&id).copied()
    }

    /// Every object, in the order in which it lies in the file.
    pub(crate) fn objects(&self) -> Vec<(ObjectId, Span)> {
        let mut objects: Vec<_> = self.records().spans.iter().map(|(id, span)| (*id, *span)).collect();
        objects.sort_by_key(|(_, span)| span.offset);
        objects
    }

    fn read(&self, span: Span) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; span.length as usize];
        self.data.read_exact_at(&mut bytes, span.offset)?;
        Ok(bytes)
    }

    /// `None` if the bytes are damaged. A failure to read them says nothing of that.
    pub(crate) fn read_intact(&self, id: ObjectId, span: Span) -> io::Result<Option<Vec<u8>>> {
        match self.read(span) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            bytes => Ok(Some(bytes?).filter(|bytes| ObjectId::of(bytes) == id)),
        }
    }

    pub(super) fn append(&self, id: ObjectId, bytes: &[u8]) -> io::Result<()> {
        let length = bytes.len() as u64;
        // An empty object lies nowhere, even if room before it was set aside and never filled.
        let span = Span { offset: if length == 0 { 0 } else { self.end.fetch_add(length, Ordering::Relaxed) }, length };
        self.data.write_all_at(bytes, span.offset)?;
        let mut records = self.records();
        if records.spans.insert(id, span).is_none() {
            records.pending.extend(encode_record(id, span));
        }
        Ok(())
    }

    /// Makes the objects added so far last.
    pub(crate) fn commit(&self) -> io::Result<Position> {
        let mut records = self.records();
        self.index.write_all_at(&records.pending, (HEADER_SIZE + records.committed * RECORD_SIZE) as u64)?;
        records.committed += records.pending.len() / RECORD_SIZE;
        records.pending.clear();
        drop(records);
        Ok(self.position())
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.data.sync_data()?;
        self.index.sync_data()
    }

    pub(crate) fn position(&self) -> Position {
        Position { count: self.start.count + self.records().committed as u64, ..self.start }
    }

    pub(super) fn mark(&self) -> io::Result<Mark> {
        Ok(damage::mark(&Stat::of_file(&self.data)?))
    }

    pub(crate) fn size(&self) -> u64 {
        self.end.load(Ordering::Relaxed)
    }

    /// Whether reading the index has begun to cost a hook time, or the raw bytes to cost disk.
    pub(crate) fn wants_sealing(&self) -> bool {
        self.records().committed > 1000 || self.size() > 32 << 20
    }

    /// Replaces the spool's files with ones that hold only the objects that `keep` picks. It has to
    /// be opened again afterwards.
    pub(super) fn retain(&self, keep: impl Fn(ObjectId) -> bool, has_lost_objects: bool) -> io::Result<()> {
        let mut start = self.position();
        start.count += 1;
        if has_lost_objects {
            start.lineage = new_lineage();
        }
        let path = data_path(&self.folder, start);
        let data = files::open_private(&path, OpenOptions::new().write(true).truncate(true))?;
        let mut index = encode_header(start);
        let mut offset = 0;
        for (id, span) in self.objects().into_iter().filter(|(id, _)| keep(*id)) {
            data.write_all_at(&self.read(span)?, offset)?;
            index.extend(encode_record(id, Span { offset, ..span }));
            offset += span.length;
        }
        data.sync_data()?;
        files::replace_private(&self.folder.join(INDEX_FILE), &index)?;
        for entry in fs::read_dir(&self.folder)? {
            let other = entry?.path();
            if other != path && other.extension().is_some_and(|extension| extension == "data") {
                fs::remove_file(other)?;
            }
        }
        Ok(())
    }

    fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The name changes with each spool, so that replacing the index switches both files at once.
fn data_path(folder: &Path, start: Position) -> PathBuf {
    folder.join(format!("spool.{}.data", start.count))
}

fn new_lineage() -> u64 {
    jiff::Timestamp::now().as_nanosecond() as u64
}

fn encode_header(start: Position) -> Vec<u8> {
    with_checksum([start.lineage.to_le_bytes(), start.count.to_le_bytes()].concat())
}

fn encode_record(id: ObjectId, span: Span) -> Vec<u8> {
    with_checksum([&id.0[..], &span.offset.to_le_bytes(), &span.length.to_le_bytes()].concat())
}

pub(crate) fn number(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(bytes[offset..offset + 8].try_into().expect("8 bytes"))
}
