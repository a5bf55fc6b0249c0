//! The step that gives a tool call what an earlier turn knows of its error or its file.

use alfred_base::activity::names;
use alfred_memory::Shell;
use alfred_protocol::Outcome;
use anyhow::Result;

use super::StepInput;
use super::memory::{INJECTED, conversation};
use crate::run::Run;
use crate::safety;

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = *input;
    let settings = run.settings();
    if !settings.memory.enabled || settings.context.max_memories == 0 {
        return Ok(Outcome::default());
    }
    let memories = run.memories();
    let conversation = conversation(input, &memories);
    if event.is_compaction {
        conversation.reset_hints()?;
    }
    let hint = conversation.hint().unwrap_or_else(|error| {
        // A message on every call would bury the work. The next prompt tells the user, or has the store repaired.
        run.trace().fault(&format!("memory store: {error:#}"));
        None
    });
    let Some(hint) = hint.filter(|hint| hint.context.len() <= run.context_left()) else {
        return Ok(Outcome::default());
    };
    run.trace().note(names::MEMORIES, &hint.id);
    run.spend_context(&hint.context);
    let mut outcome = Outcome::context(hint.context);
    outcome.messages.push(format!("alfred-hooks recalled {} [{}]", hint.subject, hint.id));
    outcome.data.insert(INJECTED.into(), vec![hint.id].into());
    Ok(outcome)
}

impl Shell for Run {
    fn only_reads(&self, command: &str) -> bool {
        safety::guard(self, &self.project.root).command(command).only_reads
    }
}
