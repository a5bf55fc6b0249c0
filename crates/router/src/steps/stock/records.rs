//! `error-tracker`, `audit-logger` and `desktop-notification`.

use alfred_base::state_file::StateFile;
use alfred_base::{desktop, text};
use alfred_chain::ToolFacts;
use alfred_core::log_file::{self, AUDIT_LOG, ERROR_LOG, LogFile, ROTATE_AT};
use alfred_protocol::Outcome;
use anyhow::{Context, Result};
use serde_json::json;

use super::fields;
use crate::StepInput;

/// These are so frequent that only every tenth call is audited.
const SAMPLED_TOOLS: [&str; 3] = ["Read", "Glob", "Grep"];

pub(super) fn track_error(input: &StepInput<'_>) -> Result<Outcome> {
    let facts = ToolFacts::of(input.event);
    let (error, code) = (facts.error(), facts.exit_code().unwrap_or(0));
    if error.is_none() && code == 0 {
        return Ok(Outcome::default());
    }
    let error = text::excerpt(&error.unwrap_or_default(), 200);
    append(input, ERROR_LOG, &format!("{} | exit: {code} | {error}", tool_name(&facts)))?;
    Ok(Outcome { data: fields(json!({"error_count": count(input, "errors")?})), ..Outcome::default() })
}

pub(super) fn audit(input: &StepInput<'_>) -> Result<Outcome> {
    let facts = ToolFacts::of(input.event);
    let call = &facts.call;
    if SAMPLED_TOOLS.contains(&call.name.as_str()) && count(input, "reads")? % 10 != 0 {
        return Ok(Outcome::default());
    }
    let detail = match (call.command(), call.file_path()) {
        (Some(command), _) => text::excerpt(&command, 100),
        (None, Some(path)) => text::excerpt(&path.to_string_lossy(), 1000),
        (None, None) => {
            let subject = ["subagent_type", "pattern"].iter().find_map(|key| call.input.text(key));
            text::excerpt(&subject.unwrap_or_default(), 100)
        }
    };
    append(input, AUDIT_LOG, &format!("{} | {detail}", tool_name(&facts)))?;
    Ok(Outcome::default())
}

pub(super) fn notify(input: &StepInput<'_>) -> Result<Outcome> {
    let event = input.event;
    if let (Some("permission_prompt" | "idle_prompt"), Some(message)) =
        (event.notification_type().as_deref(), event.notification_message())
    {
        desktop::notify(&input.run.environment, "Claude Code", &message);
    }
    Ok(Outcome::default())
}

fn tool_name(facts: &ToolFacts<'_>) -> String {
    if facts.call.name.is_empty() { "unknown".to_owned() } else { text::one_line(&facts.call.name, 100) }
}

fn append(input: &StepInput<'_>, log: &str, text: &str) -> Result<()> {
    let environment = &input.run.environment;
    log_file::prepare_folder(&input.run.project)
        .and_then(|folder| LogFile::open(&folder.join(log)))
        .and_then(|log| log.append(environment, &log_file::line(environment, text), ROTATE_AT))
        .with_context(|| format!("cannot write .claude/logs/{log}"))
}

/// Adds one to a counter of this project's, and returns it.
fn count(input: &StepInput<'_>, counter: &str) -> Result<u64> {
    StateFile(input.run.project.state.join(format!("chains/{counter}.json"))).update(|count: &mut u64| {
        *count = count.wrapping_add(1);
        *count
    })
}
