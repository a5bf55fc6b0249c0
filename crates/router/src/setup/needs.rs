//! The events, matchers and timeouts that the bound chains need from the client.

use std::collections::{BTreeMap, BTreeSet};

use alfred_protocol::{EventName, ToolCall};
use once_cell::sync::Lazy;

use super::entry::Entry;
use crate::settings::Settings;

/// Built-in steps that have nothing to do on a tool that only reads.
const STEPS_FOR_WRITING_TOOLS: [&str; 5] = ["guard", "checkpoint", "checkpoint-close", "undo-notice", "tag-check"];

/// The router answers before its own deadline; the client's timeout is only the backstop.
const MARGIN_SECONDS: u64 = 5;

/// Every tool but the known readers, so that MCP tools and tools newer than this program match.
static WRITING_TOOLS: Lazy<String> = Lazy::new(|| format!("^(?!(?:{})$).*", ToolCall::READING.join("|")));

#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub(crate) event: EventName,
    /// Names and regular expressions, of which any may match. `None` is every occurrence.
    alternatives: Option<BTreeSet<String>>,
    pub(super) timeout_seconds: u64,
}

pub(crate) fn needs(settings: &Settings) -> Vec<Need> {
    let mut by_event: BTreeMap<EventName, Option<BTreeSet<String>>> = BTreeMap::new();
    for chain in settings.chains.values() {
        let skips_readers = chain.sequence.iter().all(|step| STEPS_FOR_WRITING_TOOLS.contains(&step.as_str()));
        for binding in &chain.on {
            // A hook on WorktreeCreate would replace the client's own way of creating worktrees.
            let Some(event) = EventName::parse(&binding.event).filter(|&event| event != EventName::WorktreeCreate) else {
                continue;
            };
            let is_tool_call = event == EventName::PreToolUse || event.follows_tool();
            let wanted = alternatives(binding.matcher.as_deref())
                .or_else(|| (skips_readers && is_tool_call).then(|| BTreeSet::from([WRITING_TOOLS.clone()])));
            let merged = by_event.entry(event).or_insert_with(|| Some(BTreeSet::new()));
            *merged = merged.take().zip(wanted).map(|(merged, wanted)| &merged | &wanted);
        }
    }
    let need = |(event, alternatives)| Need {
        event,
        alternatives,
        timeout_seconds: u64::from(settings.execution_settings.timeout_ms).div_ceil(1000) + MARGIN_SECONDS,
    };
    by_event.into_iter().map(need).collect()
}

impl Need {
    pub(super) fn matcher(&self) -> Option<String> {
        let alternatives = self.alternatives.as_ref()?;
        let only_names = alternatives.iter().all(|alternative| is_name(alternative));
        let has_writing_tools = alternatives.contains(&*WRITING_TOOLS);
        let parts: Vec<String> = alternatives
            .iter()
            .filter(|alternative| !(has_writing_tools && is_writing_tool(alternative)))
            .map(|part| if only_names || !is_name(part) { part.clone() } else { format!("^{part}$") })
            .collect();
        Some(parts.join("|"))
    }

    /// Whether `entries`, all for this event, let it through in full and give it time.
    pub(crate) fn is_covered_by(&self, entries: &[&Entry]) -> bool {
        let default_timeout = match self.event {
            EventName::SessionEnd => 1.5,
            EventName::MessageDisplay => 10.0,
            EventName::UserPromptSubmit => 30.0,
            _ => 600.0,
        };
        let has_time = |entry: &&Entry| entry.hook["timeout"].as_f64().unwrap_or(default_timeout) >= self.timeout_seconds as f64;
        let lets_through = |wanted: Option<&str>| entries.iter().any(|entry| lets_through(entry.matcher.as_deref(), wanted));
        entries.iter().all(has_time)
            && match &self.alternatives {
                Some(alternatives) => alternatives.iter().all(|wanted| lets_through(Some(wanted))),
                None => lets_through(None),
            }
    }
}

/// Compares text, since the client's regular expressions are JavaScript's.
fn lets_through(matcher: Option<&str>, wanted: Option<&str>) -> bool {
    let Some(registered) = alternatives(matcher) else { return true };
    let Some(wanted) = wanted else { return false };
    let has_part = |part: &str| format!("|{}|", matcher.unwrap_or_default()).contains(&format!("|{part}|"));
    registered.contains(wanted)
        || has_part(&format!("^{wanted}$"))
        || !is_name(wanted) && has_part(wanted)
        || is_writing_tool(wanted) && has_part(&WRITING_TOOLS)
}

/// The client reads a matcher as everything, as a list of exact names, or as a regular expression.
fn alternatives(matcher: Option<&str>) -> Option<BTreeSet<String>> {
    let matcher = matcher.filter(|matcher| !["", "*", ".*"].contains(&matcher.trim()))?;
    let names = || matcher.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty());
    Some(if names().all(is_name) { names().map(str::to_owned).collect() } else { [matcher.to_owned()].into() })
}

fn is_name(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

fn is_writing_tool(text: &str) -> bool {
    is_name(text) && !ToolCall::READING.contains(&text)
}
