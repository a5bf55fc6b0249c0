//! Joins the chain engine to the router, for an event, a typed command or a background job.

mod bound;
mod host;
mod jobs;
mod typed;
mod unwatched;

pub(crate) use bound::Chains;
pub use host::Watcher;
pub(crate) use jobs::background;
pub use typed::{Execution, execute, replay};
