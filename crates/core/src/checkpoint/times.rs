//! Converts between the journal's times and the file system's.

use std::time::SystemTime;

use alfred_base::sys;
use jiff::Timestamp;

/// A file system's time, or the nearest that a timestamp can hold.
pub(super) fn timestamp(time: sys::Time) -> Timestamp {
    let limit = if time.seconds < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::new(time.seconds, time.nanoseconds as i32).unwrap_or(limit)
}

pub(super) fn system_time(time: Timestamp) -> SystemTime {
    SystemTime::UNIX_EPOCH + time.as_duration().unsigned_abs()
}
