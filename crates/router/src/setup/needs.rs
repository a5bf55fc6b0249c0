//! The events, matchers and timeouts that the bound chains need from the client.

use std::time::Duration;

use alfred_chain::{Chain, Matcher};
use alfred_protocol::{EventName, ToolCall};
use once_cell::sync::Lazy;

use super::entry::Entry;
use crate::chains;
use crate::settings::Settings;
use crate::steps::memory::is_memory_step;

/// Built-in steps that have nothing to do on a tool that only reads.
const STEPS_FOR_WRITING_TOOLS: [&str; 5] = ["guard", "checkpoint", "checkpoint-close", "undo-notice", "memory-stream"];

/// The router answers before its own deadline; the client's timeout is only the backstop.
const MARGIN_SECONDS: u64 = 5;

/// Every tool but the known readers, so that MCP tools and tools newer than this program match.
static WRITING_TOOLS: Lazy<String> = Lazy::new(|| format!("^(?!(?:{})$).*", ToolCall::READING.join("|")));

#[derive(Clone, Debug)]
pub(crate) struct Need {
    pub(crate) event: EventName,
    wants_writing_tools: bool,
    /// What is wanted besides. `None` is everything.
    matchers: Vec<Option<String>>,
    longest_run: Duration,
}

pub(crate) fn needs(settings: &Settings) -> Vec<Need> {
    // A hook on WorktreeCreate would replace the client's own way of creating worktrees.
    let events = EventName::ALL.iter().filter(|&&event| event != EventName::WorktreeCreate);
    events.filter_map(|&event| Need::of(settings, event)).collect()
}

impl Need {
    fn of(settings: &Settings, event: EventName) -> Option<Self> {
        let is_tool_call = event == EventName::PreToolUse || event.follows_tool();
        let has_work = |name: &str, chain: &Chain| {
            (name != "file_documents" || settings.context.has_file_rules())
                && (settings.memory.enabled || !chain.has_only(is_memory_step))
        };
        let (mut wants_writing_tools, mut matchers) = (false, Vec::new());
        // The protections run as they are shipped, whatever a file says.
        let chains = settings.chains.iter().chain(chains::protections());
        for (_, chain) in chains.filter(|(name, chain)| chain.is_enabled() && has_work(name, chain)) {
            for matcher in chain.matchers(event) {
                match matcher {
                    Matcher::Everything
                        if is_tool_call && chain.has_only(|step| STEPS_FOR_WRITING_TOOLS.contains(&step)) =>
                    {
                        wants_writing_tools = true
                    }
                    Matcher::Everything => matchers.push(None),
                    Matcher::Names(text) | Matcher::Pattern(text) => matchers.push(Some(text.to_owned())),
                }
            }
        }
        matchers.retain(|matcher| !(wants_writing_tools && names_no_reader(Matcher::new(matcher.as_deref()))));
        (wants_writing_tools || !matchers.is_empty()).then(|| Self {
            event,
            wants_writing_tools,
            matchers,
            longest_run: chains::worst_case(settings, event),
        })
    }

    pub(super) fn timeout_seconds(&self) -> u64 {
        self.longest_run.as_secs() + MARGIN_SECONDS
    }

    pub(super) fn matcher(&self) -> Option<String> {
        let union = Matcher::union(&self.matchers().collect::<Vec<_>>())?;
        Some(match Matcher::new(Some(&union)) {
            _ if !self.wants_writing_tools => union,
            Matcher::Everything => WRITING_TOOLS.clone(),
            Matcher::Names(names) => format!("{}|^({names})$", *WRITING_TOOLS),
            Matcher::Pattern(pattern) => format!("{}|{pattern}", *WRITING_TOOLS),
        })
    }

    /// Whether `entries`, all for this event, let it through in full and give it time.
    pub(crate) fn is_covered_by(&self, entries: &[&Entry]) -> bool {
        let default_timeout = match self.event {
            EventName::SessionEnd => 1.5,
            EventName::MessageDisplay => 10.0,
            EventName::UserPromptSubmit => 30.0,
            _ => 600.0,
        };
        let has_time =
            |entry: &&Entry| entry.hook["timeout"].as_f64().unwrap_or(default_timeout) > self.longest_run.as_secs_f64();
        // Of entries that are spelled alike, the client runs the last, with its timeout.
        let is_last =
            |position: usize| !entries[position + 1..].iter().any(|later| later.is_spelled_like(entries[position]));
        (0..entries.len()).all(|position| !is_last(position) || has_time(&entries[position]))
            && entries.iter().any(|entry| self.is_let_through_by(entry.matcher.as_deref()))
    }

    pub(crate) fn is_answered_by(&self, entry: &Entry) -> bool {
        entry.event == self.event.as_str() && self.is_covered_by(&[entry])
    }

    fn is_let_through_by(&self, registered: Option<&str>) -> bool {
        // Our regular expressions have no look-ahead, so that part is known by its text.
        let Some(rest) = registered.and_then(|text| text.strip_prefix(&*WRITING_TOOLS)) else {
            let registered = Matcher::new(registered);
            return registered == Matcher::Everything
                || !self.wants_writing_tools && self.matchers().all(|wanted| registered.covers(wanted));
        };
        let rest = Matcher::Pattern(rest.strip_prefix('|').unwrap_or("^$"));
        self.matchers().all(|wanted| names_no_reader(wanted) || rest.covers(wanted))
    }

    fn matchers(&self) -> impl Iterator<Item = Matcher<'_>> {
        self.matchers.iter().map(|text| Matcher::new(text.as_deref()))
    }
}

fn names_no_reader(matcher: Matcher<'_>) -> bool {
    matches!(matcher, Matcher::Names(_)) && !ToolCall::READING.iter().any(|tool| matcher.accepts(tool).unwrap_or(true))
}
