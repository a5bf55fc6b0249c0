//! Reads the activity log: as figures for `stats`, and event by event for `log`.

mod entry;
mod figures;
mod summary;
mod tally;

pub use alfred_base::since::parse_since;
pub use entry::{Entry, EntryStep, Filter, Tail};
pub use figures::*;
pub(crate) use tally::{Named, Sample, Tally};
