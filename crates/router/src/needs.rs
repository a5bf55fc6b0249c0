//! The events, matchers and timeouts that the bound chains need from the client.

use alfred_chain::Chain;
use alfred_clients::Need;
use alfred_protocol::{EventName, Matcher};

use crate::catalog::{self, is_memory_step};
use crate::settings::Settings;

/// Built-in steps that have nothing to do on a tool that only reads.
const STEPS_FOR_WRITING_TOOLS: [&str; 6] =
    ["guard", "checkpoint", "checkpoint-close", "undo-notice", "memory-hint", "memory-stream"];

pub fn needs(settings: &Settings) -> Vec<Need> {
    // A hook on WorktreeCreate would replace the client's own way of creating worktrees.
    let events = EventName::ALL.iter().filter(|&&event| event != EventName::WorktreeCreate);
    events.filter_map(|&event| need(settings, event)).collect()
}

fn need(settings: &Settings, event: EventName) -> Option<Need> {
    let is_tool_call = event == EventName::PreToolUse || event.follows_tool();
    let has_work = |name: &str, chain: &Chain| {
        (name != "file_documents" || settings.context.has_file_rules())
            && (settings.memory.enabled || !chain.has_only(is_memory_step))
    };
    let (mut wants_writing_tools, mut matchers) = (false, Vec::new());
    let chains = settings.chains.iter().chain(catalog::safety_chains());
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
    (wants_writing_tools || !matchers.is_empty()).then(|| Need {
        event,
        wants_writing_tools,
        matchers,
        longest_run: catalog::worst_case(settings, event),
    })
}
