//! A tool call is about to run, waits for permission, or has ended.

use alfred_base::activity::names;
use alfred_protocol::{Event, EventName, Outcome};

use super::fitting::{ask_for_rewrite, run_chains};
use crate::chains::Chains;
use crate::run::Run;
use crate::safety;

/// Safety comes last, so that it sees the input that the tool will get.
pub(super) fn before(run: &Run, event: &Event<'_>) -> Outcome {
    note_subject(run, event);
    run.trace().call(names::CALL, call_id(event).filter(|_| run.client.abilities().reports_end));
    let mut chains = Chains::bound_to(run, event, Outcome::default());
    run_chains(run, event, &mut chains);
    if !run.client.abilities().rewrites {
        ask_for_rewrite(run, event, &mut chains.outcome);
    }
    if !chains.outcome.is_denied() {
        chains.judge_final_input(|event| safety::before_call(run, event));
    }
    safety::passes::settle(run, event, &mut chains.outcome);
    chains.deliver_results();
    if chains.outcome.is_denied() {
        chains.outcome.updated_input = None;
        chains.skip_users();
    }
    chains.finish()
}

/// What the user changes while they are being asked is not the call's work.
pub(super) fn asking(run: &Run, event: &Event<'_>) -> Outcome {
    Chains::bound_to(run, event, safety::note_question(run, event)).run_to_end()
}

/// The call is closed first, so that what a script changes is not taken for the agent's work. Only the
/// formatting of the call's own files is.
pub(super) fn after(run: &Run, event: &Event<'_>) -> Outcome {
    run.trace().call(names::RAN, call_id(event));
    if event.name == EventName::PostToolUseFailure {
        note_subject(run, event);
        event.result.error.iter().for_each(|error| run.trace().note(names::TOOL_ERROR, error));
    }
    let mut chains = Chains::bound_to(run, event, safety::close_calls(run, event));
    run_chains(run, event, &mut chains);
    chains.run_to_end()
}

fn call_id<'a>(event: &'a Event<'_>) -> Option<&'a str> {
    event.tool.as_ref()?.id.as_deref()
}

fn note_subject(run: &Run, event: &Event<'_>) {
    let path = || Some(run.project.relative(event.file()?).to_string_lossy());
    if let Some(subject) = event.command().map(Into::into).or_else(path) {
        run.trace().note(names::SUBJECT, &subject);
    }
}
