//! The step that records why the client wants attention, and raises a desktop notification if asked to.

use alfred_base::desktop;
use alfred_core::context::NotifyingEvent;
use alfred_protocol::{EventName, Outcome};
use anyhow::Result;

use super::StepInput;

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = input;
    let (kind, fallback) = match event.name {
        EventName::Notification => {
            (NotifyingEvent::Notification, format!("{} needs your attention", run.client.title()))
        }
        EventName::Stop => (NotifyingEvent::Stop, "The agent has finished".to_owned()),
        EventName::SubagentStop if !event.is_compaction => {
            (NotifyingEvent::SubagentStop, "A subagent has finished".to_owned())
        }
        _ => return Ok(Outcome::default()),
    };
    let message = event.notification.as_ref().map(|notification| &notification.message);
    if let Some(subject) = message.or(event.subject.as_ref()) {
        run.trace().note("subject", subject);
    }
    if run.settings().context.desktop_notifications.contains(&kind) {
        let body = message.or(event.answer.as_ref()).filter(|body| !body.trim().is_empty());
        let title = format!("{}: {}", run.client.title(), run.project.name());
        let is_raised = desktop::notify(&run.environment, &title, body.unwrap_or(&fallback));
        run.trace().note("desktop_notification", if is_raised { "raised" } else { "remote session, or no notifier" });
    }
    Ok(Outcome::default())
}
