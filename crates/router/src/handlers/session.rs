//! A conversation starts.

use alfred_base::activity::names;
use alfred_chain::Runs;
use alfred_protocol::{Event, Outcome};

use crate::chains::Chains;
use crate::run::Run;

/// The default chains show the card and start the first snapshot.
pub(super) fn start(run: &Run, event: &Event<'_>) -> Outcome {
    event.subject.iter().for_each(|source| run.trace().note(names::SOURCE, source));
    let chains = Chains::bound_to(run, event, Outcome::default());
    if chains.has_configured() {
        Runs::new(&run.project.state).expire_failed();
    }
    chains.run_to_end()
}
