//! What the engine keeps between processes, under `chains/` in the project's state folder.

mod breakers;
mod runs;

pub(crate) use breakers::Admission;
pub use breakers::{Breaker, BreakerState, Breakers};
pub use runs::{FailedRun, Runs};
