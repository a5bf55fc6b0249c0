//! The step that puts memories in front of the model.

use alfred_base::activity::names;
use alfred_memory::{Limits, Recalled, is_busy, is_damage};
use alfred_protocol::Outcome;
use anyhow::Result;

use super::StepInput;
use super::memory::{INJECTED, REPAIR, conversation};
use crate::run::{Job, Run};

/// How the line starts that tells the user.
pub(crate) const NOTICE: &str = "alfred-hooks: recalled";

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = *input;
    if !run.settings().memory.enabled {
        return Ok(Outcome::default());
    }
    let memories = run.memories();
    let conversation = conversation(input, &memories);
    let is_compacted = event.is_compaction && event.agent_id.is_none();
    if is_compacted {
        conversation.note_compaction()?;
    }
    let limits = limits(input);
    let recalled = match event.typed_prompt() {
        Some(prompt) => conversation.recall(prompt, limits),
        None if is_compacted && event.name.takes_context() => conversation.hand_over(limits),
        None => return Ok(Outcome::default()),
    };
    let recalled = match recalled {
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
    Ok(tell(run, recalled))
}

pub(super) fn limits(input: &StepInput<'_>) -> Limits {
    let StepInput { run, deadline, .. } = *input;
    let settings = &run.settings().context;
    Limits {
        bytes: run.context_left(),
        memories: settings.max_memories,
        least_relevance: settings.relevance_threshold,
        deadline,
    }
}

/// Tells the model, the user and the log.
pub(super) fn tell(run: &Run, recalled: Recalled) -> Outcome {
    run.trace().note(names::MEMORIES, &recalled.ids.join(" "));
    run.spend_context(&recalled.context);
    let mut outcome = Outcome::context(recalled.context);
    let others = recalled.ids.len() - 1;
    let more = if others > 0 { format!(" and {others} more") } else { String::new() };
    outcome.messages.push(format!("{NOTICE} {}{more}.", recalled.title));
    outcome.data.insert(INJECTED.into(), recalled.ids.into());
    outcome
}
