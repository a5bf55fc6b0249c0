//! The log's files: `current.log`, and the numbered segments that it becomes when it is full.
//!
//! Writers take no lock. Rotation is one rename, so a kill leaves it done or not done, and a writer
//! that opened the file before the rename still lands its line in the renamed file.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

use crate::files;
use crate::sys::Stat;

/// Each version of the format has a folder of its own, so none ever touches another's files.
const FORMAT_VERSION: u32 = 1;
const CURRENT: &str = "current.log";

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub(super) segment_bytes: u64,
    pub(super) most_segments: usize,
    /// These are kept whatever their age, so a clock that jumps ahead cannot empty the log.
    pub(super) least_segments: usize,
    pub(super) age: Duration,
}

/// At most 256 MB with the current file, which is room for over a million events.
pub(super) const LIMITS: Limits = Limits {
    segment_bytes: 4_000_000,
    most_segments: 63,
    least_segments: 2,
    age: Duration::from_secs(30 * 24 * 60 * 60),
};

pub(super) fn folder(state: &Path) -> PathBuf {
    state.join(format!("activity/v{FORMAT_VERSION}"))
}

pub(super) fn append(folder: &Path, line: &[u8], limits: Limits) -> io::Result<()> {
    let mut file = files::append_private(&folder.join(CURRENT), line)?;
    if file.stream_position()? >= limits.segment_bytes {
        rotate(folder, &file, limits)?;
    }
    Ok(())
}

fn rotate(folder: &Path, full: &File, limits: Limits) -> io::Result<()> {
    let current = folder.join(CURRENT);
    // Of the writers that find this file full, one gets the lock while the file still has this name.
    let is_current = |named: Stat| Stat::of_file(full).is_ok_and(|full| full.id == named.id);
    if full.try_lock().is_err() || !Stat::of(&current).is_ok_and(is_current) {
        return Ok(());
    }
    let mut closed = closed_segments(folder)?;
    let number = closed.last().map_or(1, |(number, _)| number + 1);
    closed.push((number, folder.join(format!("{number:08}.log"))));
    // Pruning comes first, so that no series of kills can let the log outgrow its bound.
    for (newer, (_, path)) in closed.iter().rev().enumerate().skip(limits.least_segments) {
        if newer >= limits.most_segments || files::is_older_than(path, limits.age) {
            files::if_present(fs::remove_file(path))?;
        }
    }
    fs::rename(current, &closed[closed.len() - 1].1)
}

/// Oldest first. The order is that of their numbers, which no clock affects.
fn closed_segments(folder: &Path) -> io::Result<Vec<(u64, PathBuf)>> {
    numbered(folder, |name| name.strip_suffix(".log"))
}

fn numbered(folder: &Path, digits: impl Fn(&str) -> Option<&str>) -> io::Result<Vec<(u64, PathBuf)>> {
    let entries = files::if_present(fs::read_dir(folder))?.into_iter().flatten().flatten();
    let mut numbered: Vec<_> = entries
        .filter_map(|entry| Some((digits(entry.file_name().to_str()?)?.parse::<u32>().ok()?.into(), entry.path())))
        .collect();
    numbered.sort();
    Ok(numbered)
}

/// A project's log, open for reading.
#[derive(Debug)]
pub struct Log {
    state: PathBuf,
    is_writable: bool,
    /// Oldest first.
    pub segments: Vec<Segment>,
}

/// One file of the log, and how far it has been read.
#[derive(Debug)]
pub struct Segment {
    pub(super) file: File,
    stat: Stat,
    position: u64,
}

impl Log {
    /// The log in a project's `state` folder. It has no segments if nothing was ever recorded.
    pub fn open(state: &Path) -> io::Result<Self> {
        Self::open_with(state, false)
    }

    pub(super) fn open_with(state: &Path, is_writable: bool) -> io::Result<Self> {
        let mut log = Self { state: state.to_owned(), is_writable, segments: Vec::new() };
        log.refresh()?;
        Ok(log)
    }

    /// Catches up with rotation. Segments that were already open keep their position.
    pub fn refresh(&mut self) -> io::Result<()> {
        let folder = folder(&self.state);
        // Opened first, the current file cannot be renamed unseen between the two looks.
        let current = self.open_segment(&folder.join(CURRENT))?;
        let mut segments = Vec::new();
        for (_, path) in closed_segments(&folder)? {
            segments.extend(self.open_segment(&path)?);
        }
        let is_new = |current: &Segment| segments.iter().all(|closed| closed.stat.id != current.stat.id);
        segments.extend(current.filter(is_new));
        self.segments = segments;
        Ok(())
    }

    fn open_segment(&self, path: &Path) -> io::Result<Option<Segment>> {
        let opened = File::options().read(true).write(self.is_writable).open(path);
        let Some(file) = files::if_present(opened)? else {
            return Ok(None);
        };
        let stat = Stat::of_file(&file)?;
        let known = self.segments.iter().find(|segment| segment.stat.id == stat.id);
        let position = known.map(|known| known.position).filter(|&position| position <= stat.size);
        Ok(Some(Segment { file, stat, position: position.unwrap_or(0) }))
    }

    pub fn bytes(&self) -> u64 {
        self.segments.iter().map(|segment| segment.stat.size).sum()
    }

    /// What to tell the user if a newer version has recorded events here.
    pub fn newer_version_notice(&self) -> Option<String> {
        let versions = numbered(folder(&self.state).parent()?, |name| name.strip_prefix('v')).ok()?;
        let (_, path) = versions.last().filter(|(version, _)| *version > FORMAT_VERSION.into())?;
        Some(format!("a newer alfred-hooks recorded events in {}; upgrade to see them", path.display()))
    }
}

impl Segment {
    /// Replaces `buffer` with the whole lines that have not been read yet.
    pub fn read_new(&mut self, buffer: &mut Vec<u8>) -> io::Result<()> {
        buffer.clear();
        self.file.seek(SeekFrom::Start(self.position))?;
        self.file.read_to_end(buffer)?;
        buffer.truncate(memchr::memrchr(b'\n', buffer).map_or(0, |end| end + 1));
        self.position += buffer.len() as u64;
        Ok(())
    }

    /// All that it holds, of which only what is looked at is read. The last line may be cut short.
    pub fn map(&self) -> io::Result<impl std::ops::Deref<Target = [u8]>> {
        files::map(&self.file)
    }

    /// Counts what it held when it was opened as read.
    pub fn skip(&mut self) {
        self.position = self.stat.size;
    }

    /// Whether it was last written before `time`, and so need not be read for later events.
    pub fn ends_before(&self, time: Timestamp) -> bool {
        // File times are coarser than the clock.
        self.stat.modified.seconds + 2 < time.as_second()
    }
}
