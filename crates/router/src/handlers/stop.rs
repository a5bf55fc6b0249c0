//! The agent or a subagent stops.

use alfred_base::state_file::{StateFile, file_name};
use alfred_base::text;
use alfred_protocol::{Event, EventName, Outcome};

use crate::chains::Chains;
use crate::run::Run;
use crate::safety;

/// A chain that fails sends the agent back to work.
pub(super) fn finished(run: &Run, event: &Event<'_>) -> Outcome {
    let mut chains = Chains::bound_to(run, event, safety::close_calls(run, event));
    if event.is_compaction {
        // There is no agent to send back.
        chains.skip_users();
    }
    chains.run();
    if event.name == EventName::Stop && !event.was_sent_back {
        chains.deliver_failures();
    }
    let mut outcome = chains.finish();
    if outcome.is_denied() {
        limit_blocks(run, event, &mut outcome);
    }
    outcome
}

/// The user interrupts the agent or ends the conversation, so calls are over and nobody can be sent back.
pub(super) fn for_good(run: &Run, event: &Event<'_>) -> Outcome {
    Chains::bound_to(run, event, safety::close_calls(run, event)).run_to_end()
}

/// Past `max_stop_blocks` in a row, the agent may stop and the user is told what still fails.
fn limit_blocks(run: &Run, event: &Event<'_>, outcome: &mut Outcome) {
    let limit = run.settings().execution_settings.max_stop_blocks;
    if limit <= blocks_so_far(run, event, limit)
        && let Some(decision) = outcome.decision.take()
    {
        let reason = text::excerpt(decision.reason(), 500);
        outcome.messages.push(format!("alfred-hooks let the agent stop, although a chain still fails. {reason}"));
    }
}

fn blocks_so_far(run: &Run, event: &Event<'_>, limit: u32) -> u32 {
    // The client's flag tells none from some, so a count is kept only for a higher limit.
    let is_sent_back = event.was_sent_back;
    if limit <= 1 {
        return is_sent_back.into();
    }
    let name = file_name(&format!("stop-blocks-{}", event.agent_id.as_deref().unwrap_or_default()));
    let count = StateFile(run.session(event).folder.join(name)).update(|count: &mut u32| {
        let earlier = if is_sent_back { (*count).max(1) } else { 0 };
        *count = earlier.saturating_add(1);
        earlier
    });
    count.unwrap_or(if is_sent_back { limit } else { 0 })
}
