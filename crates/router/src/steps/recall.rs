//! The step that puts memories in front of the model.

use alfred_base::activity::names;
use alfred_memory::{Limits, is_busy, is_damage};
use alfred_protocol::Outcome;
use anyhow::Result;

use super::StepInput;
use super::memory::{INJECTED, REPAIR, conversation};
use crate::run::Job;

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, deadline, .. } = *input;
    if !run.settings().memory.enabled {
        return Ok(Outcome::default());
    }
    let memories = run.memories();
    let conversation = conversation(input, &memories);
    if event.is_compaction && event.agent_id.is_none() {
        conversation.note_compaction()?;
    }
    let Some(prompt) = event.typed_prompt() else {
        return Ok(Outcome::default());
    };
    let settings = &run.settings().context;
    let limits = Limits {
        bytes: run.context_left(),
        memories: settings.max_memories,
        least_relevance: settings.relevance_threshold,
        deadline,
    };
    let recalled = match conversation.recall(prompt, limits) {
        // Both pass without the user's help, so the prompt just goes on without memory.
        Err(error) if is_busy(&error) || is_damage(&error) => {
            run.trace().fault(&format!("memory store: {error:#}"));
            if is_damage(&error) {
                run.start(Job::Memory, &[REPAIR.as_ref()])?;
            }
            None
        }
        recalled => recalled?,
    };
    let trace = run.trace();
    trace.count(names::MEMORY_RECALLED, recalled.as_ref().map_or(0, |recalled| recalled.ids.len()) as f64);
    let Some(recalled) = recalled else {
        return Ok(Outcome::default());
    };
    trace.count(names::MEMORY_RELEVANCE, recalled.relevance);
    trace.count(names::MEMORY_TOKENS, recalled.context.len().div_ceil(4) as f64);
    trace.note(names::MEMORIES, &recalled.ids.join(" "));
    run.spend_context(&recalled.context);
    let mut outcome = Outcome::context(recalled.context);
    outcome.data.insert(INJECTED.into(), recalled.ids.into());
    Ok(outcome)
}
