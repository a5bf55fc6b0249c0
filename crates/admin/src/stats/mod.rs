//! Reads the activity log: as figures for `stats`, and event by event for `log`.

mod entry;
mod fate;
mod figures;
mod named;
mod summary;
mod tally;

pub use entry::{Entry, EntryStep, Filter, Tail};
pub(crate) use fate::{CallKey, Fate};
pub use figures::*;
pub(crate) use named::Named;
pub use summary::advice_on_silence;
pub(crate) use tally::{Sample, Tally, is_call};
