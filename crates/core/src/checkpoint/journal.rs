//! The list of checkpoints: one checksummed JSON line per record, read from the end.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use alfred_base::files;
use bstr::{ByteSlice, ByteVec};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use memmap2::Mmap;
use serde::{Deserialize, Serialize};

use super::reach::Need;
use super::snapshot::Snapshot;
use super::{Operation, Unheld};

pub(crate) const FILE: &str = "journal";

/// A checkpoint, and the occasion for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Eight hexadecimal digits.
    pub id: String,
    /// `checkpoint/before-{operation}-{time}`.
    pub name: String,
    pub time: Timestamp,
    pub operation: Operation,
    /// For an undo or a redo, these and the summary are those of its step.
    pub session: String,
    pub prompt: String,
    pub tool: String,
    /// The command or the file, cleared of secrets.
    pub summary: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Open(Open),
    Close(Close),
    Look(Look),
}

/// The project as it was while the user was being asked about a step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Look {
    pub(crate) id: String,
    /// From after the last file was looked at.
    pub(crate) time: Timestamp,
    pub(crate) state: Snapshot,
}

impl Record {
    pub(crate) fn into_snapshot(self) -> Option<Snapshot> {
        match self {
            Self::Open(open) => Some(open.before),
            Self::Close(close) => close.after,
            Self::Look(look) => Some(look.state),
        }
    }
}

/// A checkpoint is taken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Open {
    pub(crate) checkpoint: Checkpoint,
    pub(crate) before: Snapshot,
    /// The paths that the call named. Ignored files among them are the agent's work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) named: Vec<StoredPath>,
    /// The folders that it moves or writes in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) named_folders: Vec<StoredPath>,
    /// The steps that were open at the time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) beside: Vec<String>,
    /// The folders that a written file was going to need.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) missing_folders: Vec<StoredPath>,
    /// The snapshot holds something less well than by a copy, so the step's end has to look for losses.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_exposed: bool,
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub(crate) facts: Facts,
}

/// What the guard could tell of a call before it ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// It runs a git command that may write.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub runs_git: bool,
    /// It only tests, builds or lints, and so is not meant to change source files.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_checks: bool,
    /// It changes no file of the working tree but at and beneath the paths that it names.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub names_all: bool,
    /// What it does that no checkpoint holds, each with what to run about it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lasting: Vec<String>,
}

impl Facts {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// The step that followed a checkpoint has ended. A later record for the same id replaces it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Close {
    pub(crate) id: String,
    pub(crate) time: Timestamp,
    /// Nothing told when the call ended.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_presumed: bool,
    /// `None` if the call was denied.
    pub(crate) after: Option<Snapshot>,
    /// When the call began, if it had waited for permission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) started: Option<Timestamp>,
    /// It waited, and nothing says when it was approved, or whether.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) may_not_have_run: bool,
    /// Nobody looked at the project for the last part of that wait.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) was_unwatched: bool,
    /// When it returned, if a formatter or its background work came after that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) returned: Option<Timestamp>,
    /// When it was over at the latest, if no event told of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ended: Option<Timestamp>,
    /// Paths that changed too close to its start or end to tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unsure: Vec<StoredPath>,
    /// Paths that changed while the step was open but its call was not running. Git's files are among them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) foreign: Vec<StoredPath>,
    /// What was changed or removed although the checkpoint does not hold it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) lost: Vec<Unheld>,
    /// The folders that the checkpoint had no time to list, nor the step's end to look through.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unchecked: Vec<StoredPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reverted: Option<Reverted>,
}

/// What an undo or a redo has taken back.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reverted {
    pub(crate) steps: Vec<String>,
    /// The paths that it was limited to, if it was.
    pub(crate) only: Vec<StoredPath>,
    /// The paths that it left because of a conflict.
    pub(crate) except: Vec<StoredPath>,
}

/// A path from the project's root, or an absolute one outside it. Bytes that are not UTF-8 are escaped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) struct StoredPath(pub(crate) PathBuf);

impl From<String> for StoredPath {
    fn from(escaped: String) -> Self {
        Self(OsString::from_vec(Vec::unescape_bytes(escaped)).into())
    }
}

impl From<StoredPath> for String {
    fn from(path: StoredPath) -> Self {
        path.as_os_str().as_bytes().escape_bytes().to_string()
    }
}

/// Stores a plain path as a [`StoredPath`].
pub(super) mod escaped_path {
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::StoredPath;

    pub(crate) fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        StoredPath(path.to_owned()).serialize(serializer)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(StoredPath::deserialize(deserializer)?.0)
    }
}

impl Deref for StoredPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl std::borrow::Borrow<Path> for StoredPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

/// A checkpoint with what followed it.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub(crate) open: Open,
    pub(crate) close: Option<Close>,
    /// What its looks saw, and the ends that a later one has replaced.
    earlier_states: Vec<Snapshot>,
    /// The journal's bytes from the start of its first record to the end of its last.
    span: Range<usize>,
}

impl Step {
    pub(crate) fn after(&self) -> Option<&Snapshot> {
        self.close.as_ref()?.after.as_ref()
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
pub(crate) fn remove_steps(folder: &Path, ids: &HashSet<String>) -> io::Result<()> {
    let is_kept = |record: &Record| match record {
        Record::Open(open) => !ids.contains(&open.checkpoint.id),
        Record::Close(Close { id, .. }) | Record::Look(Look { id, .. }) => !ids.contains(id),
    };
    rewrite(folder, Journal::open(folder)?.records().filter(is_kept))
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
    pub(crate) fn steps(&self) -> impl Iterator<Item = Step> {
        Self::steps_in(self.bytes(), 0)
    }

    /// The steps whose opening record holds `text`, newest first, found without decoding the others.
    pub(crate) fn search<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Step> {
        let bytes = self.bytes();
        let mut starts: Vec<usize> =
            bytes.find_iter(text).map(|at| bytes[..at].rfind_byte(b'\n').unwrap_or(0)).collect();
        starts.dedup();
        starts.into_iter().rev().filter_map(move |start| {
            let mut lines = bytes[start..].lines_with_terminator();
            let Record::Open(open) = lines.find_map(|line| decode(line.trim_end()))? else {
                return None;
            };
            let last_mention = start + bytes[start..].rfind(format!(r#""id":"{}""#, open.checkpoint.id))?;
            let end = bytes[last_mention..].find_byte(b'\n').map_or(bytes.len(), |length| last_mention + length);
            Self::steps_in(&bytes[start..end], start).last()
        })
    }

    pub(crate) fn step(&self, id: &str) -> Option<Step> {
        self.search(&format!(r#"{{"checkpoint":{{"id":"{id}""#)).next()
    }

    /// The records after the first of `step`, up to its last.
    pub(crate) fn records_within(&self, step: &Step) -> impl Iterator<Item = Record> {
        self.bytes()[step.span.clone()].lines().skip(1).filter_map(decode)
    }

    /// The records before `step`, newest first.
    pub(crate) fn records_before(&self, step: &Step) -> impl Iterator<Item = Record> {
        self.bytes()[..step.span.start].rsplit_str("\n").filter_map(decode)
    }

    /// The records after the end of `step`, oldest first.
    pub(crate) fn records_after(&self, step: &Step) -> impl Iterator<Item = Record> {
        self.records_from(step.span.end)
    }

    /// `bytes` start at `offset` in the journal.
    fn steps_in(bytes: &[u8], offset: usize) -> impl Iterator<Item = Step> {
        type End = Option<(Close, usize)>;
        let mut ends: HashMap<String, (End, Vec<Snapshot>)> = HashMap::default();
        let start_of = move |line: &[u8]| offset + line.as_ptr().addr() - bytes.as_ptr().addr();
        bytes.rsplit_str("\n").filter_map(move |line| {
            let (record, line_end) = (decode(line)?, start_of(line) + line.len());
            match record {
                Record::Open(open) => {
                    let (last, earlier_states) = ends.remove(&open.checkpoint.id).unwrap_or_default();
                    let (close, end) = last.unzip();
                    return Some(Step { open, close, earlier_states, span: start_of(line)..end.unwrap_or(line_end) });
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
