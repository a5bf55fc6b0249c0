//! What happens on each event, and in what order.

mod notification;
mod prompt;
mod session;
mod stop;
mod tool;

use alfred_protocol::{Event, EventName, Outcome};

use crate::run::Run;

pub(crate) fn handle(run: &Run, event: &Event<'_>) -> Outcome {
    use EventName as E;

    let handler = match event.name {
        E::SessionStart => session::start,
        E::UserPromptSubmit => prompt::submit,
        E::PreToolUse | E::PreSkillShellCommand => tool::before,
        E::PermissionRequest => tool::asking,
        E::PostToolUse | E::PostToolUseFailure | E::PostToolBatch => tool::after,
        E::Stop | E::SubagentStop => stop::finished,
        E::Interrupt | E::SessionEnd => stop::for_good,
        _ => notification::tell,
    };
    handler(run, event)
}
