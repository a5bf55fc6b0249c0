//! `error-tracker`, `audit-logger` and `desktop-notification`.

use alfred_base::state_file::StateFile;
use alfred_base::{desktop, text};
use alfred_core::log_file::{self, AUDIT_LOG, ERROR_LOG};
use alfred_protocol::Outcome;
use anyhow::Result;
use serde_json::json;

use crate::input::{Input, fields};

/// These are so frequent that only every tenth call is audited.
const SAMPLED_TOOLS: [&str; 3] = ["Read", "Glob", "Grep"];

pub(super) fn track_error(input: &Input<'_>) -> Result<Outcome> {
    let (error, code) = (input.event.result.error.as_deref(), input.event.result.exit_code.unwrap_or(0));
    if error.is_none() && code == 0 {
        return Ok(Outcome::default());
    }
    let error = text::excerpt(error.unwrap_or_default(), 200);
    log_file::append(input.project, ERROR_LOG, &format!("{} | exit: {code} | {error}", tool_name(input)))?;
    Ok(Outcome { data: fields(json!({"error_count": count(input, "errors")?})), ..Outcome::default() })
}

pub(super) fn audit(input: &Input<'_>) -> Result<Outcome> {
    let event = input.event;
    if SAMPLED_TOOLS.contains(&event.tool_name()) && count(input, "reads")? % 10 != 0 {
        return Ok(Outcome::default());
    }
    let detail = match (event.command(), event.file()) {
        (Some(command), _) => text::excerpt(command, 100),
        (None, Some(path)) => text::excerpt(&path.to_string_lossy(), 1000),
        (None, None) => {
            let about = event.tool.as_ref().and_then(|tool| tool.about.as_deref());
            text::excerpt(about.unwrap_or_default(), 100)
        }
    };
    log_file::append(input.project, AUDIT_LOG, &format!("{} | {detail}", tool_name(input)))?;
    Ok(Outcome::default())
}

pub(super) fn notify(input: &Input<'_>) -> Result<Outcome> {
    if let Some(notification) = input.event.notification.as_ref().filter(|notification| notification.awaits_user) {
        desktop::notify(input.environment, input.client, &notification.message);
    }
    Ok(Outcome::default())
}

fn tool_name(input: &Input<'_>) -> String {
    match input.event.tool_name() {
        "" => "unknown".to_owned(),
        name => text::one_line(name, 100),
    }
}

/// Adds one to a counter of this project's, and returns it.
fn count(input: &Input<'_>, counter: &str) -> Result<u64> {
    StateFile(input.project.state.join(format!("chains/{counter}.json"))).update(|count: &mut u64| {
        *count = count.wrapping_add(1);
        *count
    })
}
