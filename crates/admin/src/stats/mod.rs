//! Reads the activity log: as figures for `stats`, and event by event for `log`.

mod entry;
mod figures;
mod since;
mod summary;
mod tally;

pub use entry::{Entry, EntryStep, Filter, Tail};
pub use figures::*;
pub use since::parse_since;
pub(crate) use tally::{Named, Sample, Tally};
