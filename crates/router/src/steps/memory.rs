//! The steps that capture a turn, and the job that stores it once the hook has answered.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use alfred_base::activity::names;
use alfred_memory::{Conversation, Memories};
use alfred_protocol::{EventName, Outcome};
use anyhow::{Context, Result};
use serde_json::json;

use super::StepInput;
use crate::run::{Job, Run};

/// The keys under which the ids of memories are passed on.
pub(crate) const CAPTURED: &str = "memories_captured";
pub(crate) const INJECTED: &str = "memories_injected";

pub(super) const REPAIR: &str = "repair";
/// How long the job waits for the store before it leaves the queue to the next one.
const JOB_TIMEOUT: Duration = Duration::from_secs(10);

/// The event's conversation, which keeps a buffer only if a chain will store it.
pub(super) fn conversation<'a>(input: &StepInput<'a>, memories: &'a Memories<'a>) -> Conversation<'a> {
    let settings = input.run.settings();
    let is_stored = settings.memory.enabled
        && settings
            .chains
            .iter()
            .any(|(name, chain)| chain.is_enabled() && (name == "memory_capture" || chain.has_step("memory-store")));
    Conversation::new(memories, input.event).with_buffer(is_stored)
}

pub(super) fn prompt(input: &StepInput<'_>) -> Result<Outcome> {
    let memories = input.run.memories();
    let prompt = conversation(input, &memories).begin_turn().context("cannot note the prompt")?;
    let mut outcome = Outcome::default();
    if let Some(prompt) = prompt {
        let noted =
            json!({"files": prompt.files, "code_references": prompt.code_references, "priority": prompt.priority});
        outcome.data.insert("prompt_analysis".into(), noted);
    }
    Ok(outcome)
}

pub(super) fn stream(input: &StepInput<'_>) -> Result<Outcome> {
    // A message for every piece of an answer would bury it; the prompt step has told the user.
    if let Err(error) = conversation(input, &input.run.memories()).note_progress() {
        input.run.trace().fault(&format!("memory buffer: {error}"));
    }
    Ok(Outcome::default())
}

pub(super) fn store(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = *input;
    if !run.settings().memory.enabled {
        return Ok(Outcome::default());
    }
    let memories = run.memories();
    let conversation = Conversation::new(&memories, event);
    let mut outcome = Outcome::default();
    let mut end_turn = |how| {
        let id = conversation.end_turn(how)?;
        outcome.data.extend(id.map(|id| (CAPTURED.into(), json!([id]))));
        Ok(true)
    };
    let queued = match event.name {
        EventName::Stop => end_turn(alfred_memory::TurnEnd::Completed),
        EventName::StopFailure => end_turn(alfred_memory::TurnEnd::Failed),
        // Notices, asides and compactions come in the middle of a turn.
        EventName::UserPromptSubmit if conversation.goes_on() => Ok(false),
        EventName::SessionStart if event.is_compaction => Ok(false),
        EventName::SessionStart => {
            conversation.queue_open_turn().and_then(|own| Ok(own | conversation.queue_abandoned_turns()?))
        }
        _ => conversation.queue_open_turn(),
    };
    if queued.context("cannot queue the turn")? {
        run.start(Job::Memory, &[])?;
    }
    Ok(outcome)
}

/// The `memory` background job.
pub(crate) fn background(run: &Run, arguments: &[OsString]) -> Result<()> {
    let memories = run.memories();
    if arguments == [REPAIR] {
        memories.repair()?;
    }
    let settled = memories.settle(Instant::now() + JOB_TIMEOUT)?;
    if settled.captured + settled.dropped > 0 {
        run.trace().count(names::MEMORY_CAPTURED, settled.captured as f64);
        run.trace().count(names::MEMORY_DROPPED, settled.dropped as f64);
    }
    Ok(())
}
