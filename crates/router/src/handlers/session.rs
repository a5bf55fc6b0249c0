//! A conversation starts or ends.

use alfred_base::activity::names;
use alfred_chain::Runs;
use alfred_protocol::{Event, Outcome};

use crate::catalog::catalog;
use crate::chains::Chains;
use crate::run::Run;
use crate::safety;

/// The default chains show the card and start the first snapshot.
pub(super) fn start(run: &Run, event: &Event<'_>) -> Outcome {
    event.subject.iter().for_each(|source| run.trace().note(names::SOURCE, source));
    let outcome = Chains::bound_to(run, event, Outcome::default()).run_to_end();
    if catalog(&run.configuration).own_names().next().is_some() {
        Runs::new(&run.project.state).expire_failed();
    }
    outcome
}

/// Every call of the conversation is over, those in the background too.
pub(super) fn end(run: &Run, event: &Event<'_>) -> Outcome {
    Chains::bound_to(run, event, safety::close_calls(run, event)).run_to_end()
}
