//! The logs in `.claude/logs`: many writers, rotated by size, hidden from git.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use alfred_base::{files, sys, text};
use anyhow::Context;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use once_cell::sync::Lazy;

use crate::project::Project;

/// From the project's root.
pub const FOLDER: &str = ".claude/logs";

pub const CHAIN_LOG: &str = "chain-execution.log";
pub const ERROR_LOG: &str = "errors.log";
pub const AUDIT_LOG: &str = "audit.log";
pub const EVIDENCE: &str = "evidence.json";

/// Each file that the engine, the stock hooks and the shell library write in the log folder starts
/// with one of these names.
pub const OWN_FILES: [&str; 7] = [CHAIN_LOG, ERROR_LOG, AUDIT_LOG, EVIDENCE, "hooks.log", "metrics.json", ".gitignore"];

/// The size past which a log is rotated.
pub const ROTATE_AT: u64 = 200 << 10;

const ARCHIVES_KEPT: usize = 5;
const ARCHIVE_STAMP: &str = "%Y%m%d-%H%M%S";
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

pub fn folder(project: &Project) -> PathBuf {
    project.root.join(FOLDER)
}

/// Creates the project's log folder, with a `.gitignore` that hides it, and returns its path.
pub fn prepare_folder(project: &Project) -> io::Result<PathBuf> {
    let folder = folder(project);
    let ignore = folder.join(".gitignore");
    // An empty one is what a kill, or a full disk, leaves behind.
    if !ignore.symlink_metadata().is_ok_and(|metadata| metadata.len() > 0) {
        fs::create_dir_all(&folder)?;
        fs::write(ignore, "*\n")?;
    }
    Ok(folder)
}

/// Where the logs go when the hooks are uninstalled, for the first time and each later one.
pub fn moved_folders(project: &Project) -> impl Iterator<Item = PathBuf> {
    (1..).map(|number| project.state.join(format!("logs-{number}")))
}

/// Takes the lines that `is_unwanted` picks out of the project's logs and their archives.
pub fn remove_lines(project: &Project, mut is_unwanted: impl FnMut(&str) -> bool) -> io::Result<()> {
    let mut kept = |mut log: Box<dyn Read + '_>| -> io::Result<Option<Vec<u8>>> {
        let mut all = Vec::new();
        log.read_to_end(&mut all)?;
        let lines = all.split_inclusive(|&byte| byte == b'\n');
        let kept: Vec<u8> =
            lines.filter(|line| !is_unwanted(text::decode(line).trim_end())).flatten().copied().collect();
        Ok((kept.len() < all.len()).then_some(kept))
    };
    let is_file = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_file());
    let folders = moved_folders(project).take_while(|moved| moved.exists()).chain([folder(project)]);
    let paths = folders.flat_map(|folder| [CHAIN_LOG, ERROR_LOG, AUDIT_LOG].map(|name| folder.join(name)));
    for path in paths.filter(|path| is_file(path)) {
        let log = LogFile::open(&path)?;
        files::lock_until(&log.file, Instant::now() + LOCK_TIMEOUT)?;
        if let Some(kept) = kept(Box::new(&log.file))? {
            // Other writers hold this file open, so it is changed in place.
            let mut file = File::options().write(true).open(path)?;
            file.write_all(&kept)?;
            file.set_len(kept.len() as u64)?;
        }
        for (_, path) in log.archives()? {
            if is_file(&path)
                && path.extension().is_some_and(|extension| extension == "gz")
                && let Ok(Some(kept)) = kept(Box::new(GzDecoder::new(File::open(&path)?)))
            {
                let mut archive = GzEncoder::new(Vec::new(), Compression::fast());
                archive.write_all(&kept)?;
                files::replace(&path, &archive.finish()?, 0o600)?;
            }
        }
    }
    Ok(())
}

/// Adds `text` as a line to the project's log of this `name`.
pub fn append(project: &Project, name: &str, text: &str) -> anyhow::Result<()> {
    prepare_folder(project)
        .and_then(|folder| LogFile::open(&folder.join(name))?.append(&line(text), ROTATE_AT))
        .with_context(|| format!("cannot write {FOLDER}/{name}"))
}

fn now() -> DateTime {
    // Asked for the system's zone, jiff first lists every zone, which takes half as long as a script does.
    static ZONE: Lazy<TimeZone> = Lazy::new(|| {
        let file = std::env::vars_os().all(|(name, _)| name != "TZ").then(|| fs::read("/etc/localtime").ok());
        file.flatten().and_then(|bytes| TimeZone::tzif("Local", &bytes).ok()).unwrap_or_else(TimeZone::system)
    });
    ZONE.to_datetime(Timestamp::now())
}

/// `[YYYY-MM-DD HH:MM:SS] text` in local time, and a newline.
pub fn line(text: &str) -> String {
    format!("[{}] {text}\n", now().strftime("%F %T"))
}

/// When a [`line`] was written, if the time zone is still the same.
pub fn time_of(line: &str) -> Option<Timestamp> {
    let (stamp, _) = line.strip_prefix('[')?.split_once(']')?;
    TimeZone::system().to_timestamp(DateTime::strptime("%F %T", stamp).ok()?).ok()
}

/// An open log. Writers take turns by its lock, and rotation empties it in place, so no writer is
/// ever left holding a file that has been archived.
#[derive(Debug)]
pub struct LogFile {
    path: PathBuf,
    file: File,
}

impl LogFile {
    /// Opens or creates the log. A symlink is refused, since a cloned project could aim it anywhere.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = sys::open(path, OpenOptions::new().read(true).append(true).create(true), sys::Links::Refuse)?;
        Ok(Self { path: path.to_owned(), file })
    }

    /// Appends whole `lines`, after rotating the log if it is over `limit` bytes.
    pub fn append(&self, lines: &str, limit: u64) -> io::Result<()> {
        // Without the lock the lines are still written, by one append, and rotation can wait.
        let is_locked = files::lock_until(&self.file, Instant::now() + LOCK_TIMEOUT).is_ok();
        let mut length = self.file.metadata().ok().filter(|_| is_locked).map(|metadata| metadata.len());
        let mut rotated = Ok(());
        if length.is_some_and(|length| length > limit) {
            rotated = self.rotate(now());
            length = self.file.metadata().ok().map(|metadata| metadata.len());
        }
        let written = (&self.file).write_all(lines.as_bytes());
        if let (Err(_), Some(length)) = (&written, length) {
            // A full disk takes part of a line, which the next line would be joined to.
            let _ = self.file.set_len(length);
        }
        self.file.unlock().and(written).and(rotated)
    }

    /// A kill between the rename and the truncation repeats lines in the next archive, and loses none.
    fn rotate(&self, now: DateTime) -> io::Result<()> {
        let partial = self.path.with_added_extension("rotating");
        files::if_present(fs::remove_file(&partial))?;
        let mut archive = GzEncoder::new(File::create_new(&partial)?, Compression::fast());
        (&self.file).rewind()?;
        io::copy(&mut &self.file, &mut archive)?;
        archive.finish()?;

        // Stamps only rise, so that neither two rotations in a second nor a clock that was set back
        // overwrites an archive or has the newest taken for the oldest.
        let mut archives = self.archives()?;
        let after_newest = archives.last().and_then(|(stamp, _)| stamp.checked_add(SignedDuration::from_secs(1)).ok());
        let stamp = now.max(after_newest.unwrap_or(now));
        fs::rename(&partial, self.path.with_added_extension(format!("old.{}.gz", stamp.strftime(ARCHIVE_STAMP))))?;
        self.file.set_len(0)?;
        archives.truncate(archives.len().saturating_sub(ARCHIVES_KEPT - 1));
        archives.iter().try_for_each(|(_, path)| fs::remove_file(path))
    }

    /// Oldest first.
    fn archives(&self) -> io::Result<Vec<(DateTime, PathBuf)>> {
        let name = self.path.file_name().ok_or(ErrorKind::InvalidInput)?.to_string_lossy();
        let archive = |entry: io::Result<fs::DirEntry>| {
            let path = entry.ok()?.path();
            let file_name = path.file_name()?.to_string_lossy();
            let stamp = file_name.strip_prefix(&*name)?.strip_prefix(".old.")?.trim_end_matches(".gz");
            Some((DateTime::strptime(ARCHIVE_STAMP, stamp).ok()?, path))
        };
        let mut archives: Vec<_> = fs::read_dir(self.path.with_file_name("."))?.filter_map(archive).collect();
        archives.sort();
        Ok(archives)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_text(log: &LogFile) -> String {
        let mut text = String::new();
        for (_, path) in log.archives().unwrap() {
            GzDecoder::new(File::open(path).unwrap()).read_to_string(&mut text).unwrap();
        }
        text + &fs::read_to_string(&log.path).unwrap()
    }

    #[test]
    fn writers_lose_and_tear_no_line_across_rotations() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("a.log");
        let line = |writer: usize, number: usize| format!("{writer} {number:03} {}\n", "x".repeat(43));
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || {
                    let log = LogFile::open(path).unwrap();
                    (0..100).for_each(|number| log.append(&line(writer, number), 8000).unwrap());
                });
            }
        });
        let log = LogFile::open(path).unwrap();
        assert_eq!(log.archives().unwrap().len(), 4);
        let text = all_text(&log);
        let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
        lines.sort_unstable();
        assert_eq!(lines, (0..800).map(|index| line(index / 100, index % 100)).collect::<Vec<_>>());
    }

    #[test]
    fn the_five_newest_archives_stay_even_if_the_clock_went_back() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.log.old.29990101-000000.gz"), "").unwrap();
        let log = LogFile::open(&folder.path().join("a.log")).unwrap();
        (0..9).for_each(|number| log.append(&format!("{number}\n"), 1).unwrap());
        assert_eq!(all_text(&log), "3\n4\n5\n6\n7\n8\n");
    }

    #[test]
    fn a_symlink_is_not_written_through() {
        let folder = tempfile::tempdir().unwrap();
        sys::symlink("target", folder.path().join("a.log")).unwrap();
        assert!(LogFile::open(&folder.path().join("a.log")).is_err());
    }
}
