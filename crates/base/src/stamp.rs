//! Tells by one `stat` whether a file has changed, for caches that must never answer stale.

use std::hash::{BuildHasher, Hash};
use std::io;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::sys::{Stat, Time};

/// Two changes that are closer together than this may leave a file with the same times.
pub const TICK: Duration = Duration::from_millis(20);

/// A digest of a file's times, size, inode and mode. The ctime is what gives away an edit whose size
/// and mtime were put back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp(pub u64);

impl Stamp {
    pub const MISSING: Self = Self(0);
    /// The file changed so lately that it may change again without its times showing it.
    pub const UNSETTLED: Self = Self(1);

    /// `now` is a time from before the `stat` and before the file is read.
    pub fn of(stat: &Stat, now: SystemTime) -> Self {
        let Time { seconds, nanoseconds } = stat.changed;
        // A file system without nanoseconds may count in steps of two seconds.
        let tick = if nanoseconds == 0 { Duration::from_secs(2) } else { TICK };
        let changed = UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanoseconds);
        // A time far ahead means that the clock was set back, and says nothing of late changes.
        if changed + tick > now && changed < now + Duration::from_secs(600) {
            return Self::UNSETTLED;
        }
        Self::of_value((stat.modified, stat.changed, stat.size, stat.id.inode, stat.kind, stat.permissions))
    }

    /// As [`Self::of`], for a path that need not exist.
    pub fn or_missing(found: io::Result<Stat>, now: SystemTime) -> Self {
        found.map_or(Self::MISSING, |stat| Self::of(&stat, now))
    }

    /// A stamp that is neither of the two special ones.
    pub fn of_value(value: impl Hash) -> Self {
        Self(foldhash::quality::FixedState::default().hash_one(value) | 2)
    }

    /// A stamp that also changes with `value`.
    pub fn with(self, value: impl Hash) -> Self {
        if self == Self::UNSETTLED { self } else { Self::of_value((self, value)) }
    }

    /// A stamp that changes with either.
    pub fn and(self, other: Self) -> Self {
        if other == Self::UNSETTLED { other } else { self.with(other) }
    }

    pub fn is_unchanged_from(self, earlier: Self) -> bool {
        self == earlier && self != Self::UNSETTLED
    }
}
