//! A SQLite database and the files beside it are one thing: saved as one image, and restored through SQLite.
//!
//! Saving never opens the user's database with SQLite, which would take locks and write its `-shm` file.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use alfred_base::files;
use alfred_base::sys::{Positioned, Stat};
use anyhow::{Context, Result, ensure};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};

use super::Gap;
use super::store::{ObjectId, scratch_folder};

const MAGIC: &[u8; 16] = b"SQLite format 3\0";
/// The files that hold changes which the database itself may lack.
pub(super) const LOGS: [&str; 2] = ["-wal", "-journal"];
pub(super) const COMPANIONS: [&str; 3] = ["-wal", "-journal", "-shm"];

const HEADER_SIZE: usize = 100;
/// The header's counters and versions, which SQLite sets anew in a database that it restores.
const BOOKKEEPING: [std::ops::Range<usize>; 4] = [18..20, 24..28, 40..44, 92..100];

const ATTEMPTS: usize = 8;

/// The database that a file of this name would belong to.
pub(super) fn owner_of(name: &[u8]) -> Option<&[u8]> {
    COMPANIONS.iter().find_map(|ending| name.strip_suffix(ending.as_bytes()))
}

pub(super) fn companion(path: &Path, ending: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

pub(super) fn is_one(file: &File, size: u64) -> bool {
    let mut start = [0; MAGIC.len()];
    size > 0 && size.is_multiple_of(512) && file.read_exact_at(&mut start, 0).is_ok() && start == *MAGIC
}

pub(super) fn is_at(path: &Path) -> bool {
    let regular = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
    regular.is_some_and(|metadata| File::open(path).is_ok_and(|file| is_one(&file, metadata.len())))
}

pub(super) fn has_log(path: &Path) -> bool {
    LOGS.iter().any(|ending| companion(path, ending).symlink_metadata().is_ok_and(|log| log.is_file() && log.len() > 0))
}

/// A log that outlived its database would be played into the next one of that name.
pub(super) fn remove_companions(path: &Path) -> io::Result<()> {
    let companions = COMPANIONS.map(|ending| companion(path, ending));
    if companions.iter().any(|file| file.exists()) && is_at(path) {
        companions.iter().try_for_each(|file| files::if_present(fs::remove_file(file)).map(drop))?;
    }
    Ok(())
}

/// Reads the first bytes of a file. If it is a database, what says nothing of its rows is blanked.
pub(super) fn read_header(file: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    file.take(HEADER_SIZE as u64).read_to_end(&mut start)?;
    if is_header(&start) {
        BOOKKEEPING.into_iter().for_each(|field| start[field].fill(0));
    }
    Ok(start)
}

pub(super) fn is_header(start: &[u8]) -> bool {
    start.len() == HEADER_SIZE && start.starts_with(MAGIC)
}

/// Hands `store` the database `file` at `path` as it stood after some transaction.
pub(super) fn save(
    path: &Path,
    file: &File,
    store_folder: &Path,
    goes_on: &dyn Fn() -> bool,
    store: impl Fn(&File, u64) -> io::Result<Result<ObjectId, Gap>>,
) -> io::Result<Result<ObjectId, Gap>> {
    for _ in 0..ATTEMPTS {
        let Ok(before) = state(path, file) else {
            return Ok(Err(Gap::Unreadable));
        };
        let is_undisturbed = || state(path, file).is_ok_and(|after| after == before);
        if !has_log(path) {
            let saved = store(file, file.metadata()?.len())?;
            if is_undisturbed() {
                return Ok(saved);
            }
        } else {
            let scratch = scratch_folder(store_folder)?;
            let image = scratch.path().join("image");
            // Frames that are added to the log meanwhile are whole transactions or count for nothing.
            match copy_with_logs(path, &image) {
                Err(error) if error.kind() == io::ErrorKind::StorageFull => return Ok(Err(Gap::NoRoom)),
                Ok(()) if is_undisturbed() && recover(&image).is_ok() => {
                    let image = File::open(image)?;
                    return store(&image, image.metadata()?.len());
                }
                _ => {}
            }
        }
        if !goes_on() {
            return Ok(Err(Gap::NoTime));
        }
    }
    Ok(Err(Gap::Busy))
}

/// What changes when the database's own file is written, or one of its logs is started again.
fn state(path: &Path, file: &File) -> io::Result<impl PartialEq + use<>> {
    let mut starts = Vec::new();
    for (ending, length) in [("", HEADER_SIZE as u64), (LOGS[0], 32), (LOGS[1], 28)] {
        let part = companion(path, ending);
        if files::if_present(part.symlink_metadata())?.is_some_and(|part| part.is_file()) {
            files::if_present(File::open(part))?.map(|part| part.take(length).read_to_end(&mut starts)).transpose()?;
        }
    }
    Stat::of_file(file).map(|stat| (starts, stat.size, stat.modified))
}

fn copy_with_logs(path: &Path, image: &Path) -> io::Result<()> {
    for ending in ["", LOGS[0], LOGS[1]] {
        let source = companion(path, ending);
        if files::if_present(source.symlink_metadata())?.is_some_and(|source| source.is_file()) {
            let mut copy = files::open_private(&companion(image, ending), File::options().write(true))?;
            io::copy(&mut File::open(source)?, &mut copy)?;
        }
    }
    Ok(())
}

/// Has SQLite move the log's transactions into the copy, or roll back the one that was cut short.
fn recover(image: &Path) -> rusqlite::Result<()> {
    let connection = Connection::open(image)?;
    connection.pragma_update(None, "synchronous", "OFF")?;
    connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
    connection.close().map_err(|(_, error)| error)
}

/// Puts the rows of the database `image` into the one at `path`, in one transaction that its other
/// connections see as any other.
pub(super) fn restore(image: &Path, path: &Path) -> Result<()> {
    let source = Connection::open(image)?;
    let mut target =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NOFOLLOW)?;
    target.busy_timeout(Duration::from_secs(5))?;
    let copied = Backup::new(&source, &mut target).and_then(|backup| backup.step(-1));
    let copied = copied.context("SQLite cannot restore it; stop the programs that use it")?;
    ensure!(copied == StepResult::Done, "a program is in the middle of a transaction on it");
    Ok(())
}
