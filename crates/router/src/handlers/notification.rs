//! Events that only tell us something: a notification, a piece of the answer, a compaction, a slash command.

use alfred_protocol::{Event, Outcome};

use crate::chains::Chains;
use crate::run::Run;

/// They have no policy of their own, so the chains that are bound to them say all.
pub(super) fn tell(run: &Run, event: &Event<'_>) -> Outcome {
    Chains::bound_to(run, event, Outcome::default()).run_to_end()
}
