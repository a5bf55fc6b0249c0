//! Reads the activity log: as figures for `stats`, and event by event for `log`.

mod entry;
mod figures;
mod since;
mod summary;
mod tally;

use alfred_base::activity::Log;
use alfred_core::Project;
use alfred_router::Run;
use anyhow::{Context, Result};
pub use entry::{Entry, EntryStep, Filter, Tail};
pub use figures::*;
use jiff::Timestamp;
pub use since::parse_since;
pub(crate) use tally::{Sample, Tally};

impl Stats {
    /// The figures for `run`'s project, from `since` on or for all that the log holds.
    pub fn gather(run: &Run, since: Option<Timestamp>) -> Result<Self> {
        let mut log = open_log(&run.project)?;
        let tally = Tally::read(&mut log, since)?;
        Ok(Self::new(run, &log, since, tally))
    }
}

pub(crate) fn open_log(project: &Project) -> Result<Log> {
    Log::open(&project.state).with_context(|| format!("cannot open the activity log in {}", project.state.display()))
}
