//! The step that records why the client wants attention, and raises a desktop notification if asked to.

use alfred_base::desktop;
use alfred_core::context::NotifyingEvent;
use alfred_protocol::{EventName, Outcome};
use anyhow::Result;

use crate::StepInput;

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = input;
    let (kind, fallback) = match event.name {
        EventName::Notification => (NotifyingEvent::Notification, "Claude Code needs your attention"),
        EventName::Stop => (NotifyingEvent::Stop, "The agent has finished"),
        // Compaction ends with this event too, for a subagent that has no type.
        EventName::SubagentStop if event.matcher_subject().as_deref() != Some("") => {
            (NotifyingEvent::SubagentStop, "A subagent has finished")
        }
        _ => return Ok(Outcome::default()),
    };
    let message = event.notification_message();
    if let Some(subject) = message.clone().or_else(|| event.matcher_subject()) {
        run.trace().note("subject", &subject);
    }
    if run.settings().context.desktop_notifications.contains(&kind) {
        let body = message.or_else(|| event.last_answer()).filter(|body| !body.trim().is_empty());
        let title = format!("Claude Code: {}", run.project.name());
        let is_raised = desktop::notify(&run.environment, &title, body.as_deref().unwrap_or(fallback));
        run.trace().note("desktop_notification", if is_raised { "raised" } else { "remote session, or no notifier" });
    }
    Ok(Outcome::default())
}
