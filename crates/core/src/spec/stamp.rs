//! Tells by one `stat` whether a file has changed, for caches that must never answer stale.

use std::hash::BuildHasher;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, Stat};

use crate::files;

/// A digest of a file's times, size, inode and mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp(pub(crate) u64);

impl Stamp {
    pub(crate) const MISSING: Self = Self(0);
    /// The file changed so lately that it may change again without its times showing it.
    pub(crate) const UNSETTLED: Self = Self(1);

    /// `now` is a time from before the `stat` and before the file is read.
    pub(crate) fn of(stat: &Stat, now: SystemTime) -> Self {
        // A file system without nanoseconds may count in steps of two seconds.
        let tick = Duration::from_millis(if stat.st_ctime_nsec == 0 { 2000 } else { 20 });
        let changed =
            UNIX_EPOCH + Duration::new(stat.st_ctime.max(0) as u64, stat.st_ctime_nsec as u32);
        if changed + tick > now {
            return Self::UNSETTLED;
        }
        let times = (
            stat.st_mtime,
            stat.st_mtime_nsec,
            stat.st_ctime,
            stat.st_ctime_nsec,
        );
        let hasher = foldhash::quality::FixedState::default();
        Self(hasher.hash_one((times, stat.st_size, stat.st_ino, stat.st_mode)) | 2)
    }

    /// The stamp of what `path` leads to, from the open folder `base`.
    pub(crate) fn at(base: impl AsFd, path: impl rustix::path::Arg, now: SystemTime) -> Self {
        rustix::fs::statat(base, path, AtFlags::empty())
            .map_or(Self::MISSING, |stat| Self::of(&stat, now))
    }

    pub(crate) fn is_unchanged_from(self, earlier: Self) -> bool {
        self == earlier && self != Self::UNSETTLED
    }
}

/// A cache's content, unless it is missing, damaged or in another format.
///
/// The format's version is part of each cache's file name, so versions never touch each other's.
pub(crate) fn read_cache(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = std::fs::read(path).ok()?;
    let (content, checksum) = bytes.split_last_chunk::<4>()?;
    (crc32fast::hash(content).to_le_bytes() == *checksum).then_some(())?;
    bytes.truncate(bytes.len() - 4);
    Some(bytes)
}

/// A cache that cannot be written only costs time, so failure is not reported.
pub(crate) fn write_cache(path: &Path, mut content: Vec<u8>) {
    content.extend(crc32fast::hash(&content).to_le_bytes());
    let _ = files::replace_private(path, &content);
}

/// A cache that is a list of numbers.
pub(crate) fn read_numbers(path: &Path) -> Vec<u64> {
    let bytes = read_cache(path).unwrap_or_default();
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&number| u64::from_le_bytes(number))
        .collect()
}

pub(crate) fn write_numbers(path: &Path, numbers: &[u64]) {
    write_cache(
        path,
        numbers
            .iter()
            .flat_map(|number| number.to_le_bytes())
            .collect(),
    );
}

/// Maps `items` in order, on several threads if there are enough to pay for them. `work` is
/// expected to cost about a system call; a pool would take longer to start than most calls run.
pub(crate) fn map_in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    const ITEMS_PER_THREAD: usize = 600;
    const BATCH: usize = 64;
    let threads = match items.len().div_ceil(ITEMS_PER_THREAD) {
        wanted @ ..=4 => wanted.min(2),
        wanted => wanted
            .min(8)
            .min(std::thread::available_parallelism().map_or(2, usize::from)),
    };
    if threads <= 1 {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let take_batches = || {
        let batches = std::iter::from_fn(|| {
            let number = next.fetch_add(1, Ordering::Relaxed);
            Some((
                number,
                items.chunks(BATCH).nth(number)?.iter().map(&work).collect(),
            ))
        });
        batches.collect::<Vec<(usize, Vec<R>)>>()
    };
    let mut batches = std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(take_batches)).collect();
        let mut batches = take_batches();
        for helper in helpers {
            batches.extend(
                helper
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        batches
    });
    batches.sort_unstable_by_key(|(number, _)| *number);
    batches
        .into_iter()
        .flat_map(|(_, results)| results)
        .collect()
}
