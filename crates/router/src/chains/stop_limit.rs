//! Keeps a chain that fails on Stop from sending the agent back for ever.

use alfred_base::state_file::{StateFile, file_name};
use alfred_base::text;
use alfred_core::session::Session;
use alfred_protocol::{Event, EventName, Outcome};

use crate::Run;

/// Past `max_stop_blocks` in a row, the agent may stop and the user is told what still fails.
pub(super) fn apply(run: &Run, event: &Event<'_>, outcome: &mut Outcome) {
    if !matches!(event.name, EventName::Stop | EventName::SubagentStop) || !outcome.is_denied() {
        return;
    }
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
    let is_sent_back = event.stop_hook_active();
    if limit <= 1 {
        return is_sent_back.into();
    }
    let name = file_name(&format!("stop-blocks-{}", event.agent_id.as_deref().unwrap_or_default()));
    let count = StateFile(Session::new(&run.project, &event.session_id).folder.join(name)).update(|count: &mut u32| {
        let earlier = if is_sent_back { (*count).max(1) } else { 0 };
        *count = earlier.saturating_add(1);
        earlier
    });
    count.unwrap_or(if is_sent_back { limit } else { 0 })
}
