//! What happens on each event, and in what order.

mod deferred;
mod fitting;
mod notification;
mod prompt;
mod session;
mod stop;
mod tool;

use alfred_protocol::{Event, EventName, Outcome};

use crate::run::Run;

pub(crate) fn handle(run: &Run, event: &Event<'_>) -> Outcome {
    use EventName as E;

    let asks_permission = event.notification.as_ref().is_some_and(|notification| notification.asks_permission);
    let handler = match event.name {
        E::SessionStart => session::start,
        E::UserPromptSubmit => prompt::submit,
        E::PreToolUse | E::PreSkillShellCommand => tool::before,
        E::PermissionRequest => tool::asking,
        E::Notification if asks_permission && !run.client.abilities().reports_questions => tool::asking,
        E::PostToolUse | E::PostToolUseFailure | E::PostToolBatch => tool::after,
        E::Stop | E::SubagentStop => stop::finished,
        E::Interrupt | E::SessionEnd => stop::for_good,
        _ => notification::tell,
    };
    let mut outcome = handler(run, event);
    if let Err(error) = deferred::settle(run, event, &mut outcome) {
        run.trace().fault(&format!("cannot keep context for later: {error}"));
    }
    outcome
}
