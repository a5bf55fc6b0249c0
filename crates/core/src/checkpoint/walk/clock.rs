//! Decides how long a walk goes on reading. It still lists the rest, and the next walk goes on from there.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use once_cell::sync::OnceCell;

use crate::checkpoint::store::Queue;

/// So much of each class is read whatever the clock says, so that a slow machine holds no less.
const ALWAYS_READ: u64 = 16 << 20;
/// What opening a file or listing a folder costs, in bytes read.
const LEAST_COST: u64 = 32 << 10;
const BYTES_PER_MICROSECOND: u64 = 500;

/// Who is waiting for a walk.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Hook,
    /// A person, who has typed a command.
    Typed,
    /// Nobody. It copies what is only pinned, and gives way to whoever wants the store.
    Background,
    /// Nobody. It only counts paths, and saves nothing.
    Census,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// The project's own small files, without which a checkpoint is unfinished.
    Source,
    /// Its own large files, and what lies in folders outside it.
    Bulk,
    /// What git ignores.
    Data,
}

pub(crate) struct Clock {
    pub(crate) pace: Pace,
    deadline: Instant,
    queue: Option<Queue>,
    classes: [Spent; 3],
}

#[derive(Default)]
struct Spent {
    since: OnceCell<Instant>,
    bytes: AtomicU64,
    has_run_out: AtomicBool,
}

impl Clock {
    /// With a `queue`, reading stops as soon as anybody is in it.
    pub(crate) fn new(pace: Pace, deadline: Instant, queue: Option<Queue>) -> Self {
        Self { pace, deadline, queue, classes: Default::default() }
    }

    /// Whether to start on `size` bytes.
    pub(crate) fn may_read(&self, class: Class, size: u64) -> bool {
        let cost = size.max(LEAST_COST);
        let spent = &self.classes[class as usize].bytes;
        let is_free = spent.load(Ordering::Relaxed) + cost <= ALWAYS_READ;
        let expected = if self.pace == Pace::Background { 0 } else { size / BYTES_PER_MICROSECOND };
        let is_in_time = self.elapsed(class) + Duration::from_micros(expected) < self.allowance(class);
        let may_read = (is_free || is_in_time) && self.is_wanted();
        spent.fetch_add(if may_read { cost } else { 0 }, Ordering::Relaxed);
        may_read
    }

    /// Whether to finish a large file, or to pin one that there is no time to read.
    pub(crate) fn may_finish(&self, class: Class) -> bool {
        let is_free = self.classes[class as usize].bytes.load(Ordering::Relaxed) <= ALWAYS_READ;
        let has_time = self.elapsed(class) < self.allowance(class).saturating_add(Duration::from_millis(100));
        (is_free || has_time || self.pace == Pace::Background) && self.is_wanted()
    }

    /// As [`Self::may_finish`], for work that is not counted in bytes.
    pub(crate) fn may_pin(&self, class: Class) -> bool {
        self.may_read(class, 0) || self.elapsed(class) < self.allowance(class).mul_f32(1.2) && self.is_wanted()
    }

    /// Notes that something of `class` is left for a later walk.
    pub(crate) fn run_out(&self, class: Class) {
        self.classes[class as usize].has_run_out.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_run_out(&self, class: Class) -> bool {
        self.classes[class as usize].has_run_out.load(Ordering::Relaxed)
    }

    fn is_wanted(&self) -> bool {
        Instant::now() < self.deadline && self.queue.as_ref().is_none_or(Queue::is_empty)
    }

    fn elapsed(&self, class: Class) -> Duration {
        self.classes[class as usize].since.get_or_init(Instant::now).elapsed()
    }

    fn allowance(&self, class: Class) -> Duration {
        Duration::from_millis(match (self.pace, class) {
            (Pace::Census, _) | (Pace::Hook | Pace::Typed, Class::Source) => 3_600_000,
            (Pace::Hook, Class::Data) => 220,
            (Pace::Hook, Class::Bulk) | (Pace::Background, _) => 2000,
            (Pace::Typed, _) => 10_000,
        })
    }
}
