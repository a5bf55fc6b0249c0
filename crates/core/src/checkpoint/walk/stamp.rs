//! One number that changes whenever a file does.

use std::hash::BuildHasher;
use std::path::Path;

use foldhash::quality::FixedState;
use jiff::Timestamp;
use rustix::fs::Stat;

/// A change within this many nanoseconds of the last may leave the times as they are.
const FINE_TICK: i128 = 20_000_000;
const COARSE_TICK: i128 = 2_000_000_000;

/// Stamps files as of one moment, before any of them is read.
#[derive(Clone, Copy)]
pub(crate) struct Stamper(i128);

impl Stamper {
    pub(crate) fn now() -> Self {
        Self(Timestamp::now().as_nanosecond())
    }

    /// Zero for a file that changed so lately that it could change again unseen. The ctime is what
    /// gives away an edit whose size and mtime were put back.
    pub(crate) fn stamp(self, stat: &Stat) -> u64 {
        let changed = i128::from(stat.st_ctime) * 1_000_000_000 + i128::from(stat.st_ctime_nsec);
        let tick = if stat.st_ctime_nsec == 0 {
            COARSE_TICK
        } else {
            FINE_TICK
        };
        // A time far ahead means that the clock was set back.
        if (self.0 - tick..self.0 + 30 * COARSE_TICK).contains(&changed) {
            return 0;
        }
        combine((
            changed,
            stat.st_mtime,
            stat.st_mtime_nsec,
            stat.st_size,
            stat.st_ino,
            stat.st_mode,
        ))
    }

    /// The stamp of a file that may be missing, through symlinks.
    pub(crate) fn stamp_path(self, path: &Path) -> u64 {
        rustix::fs::stat(path).map_or(ABSENT, |stat| self.stamp(&stat))
    }
}

/// The stamp of a file that is not there.
pub(crate) const ABSENT: u64 = 1;

pub(crate) fn combine(parts: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(parts).max(ABSENT + 1)
}

pub(crate) fn is_unchanged(old: u64, new: u64) -> bool {
    old == new && new != 0
}
