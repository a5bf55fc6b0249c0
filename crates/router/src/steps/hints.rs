//! The step that gives a tool call what an earlier turn knows of its error or its file.

use alfred_memory::Shell;
use alfred_protocol::Outcome;
use anyhow::Result;

use super::memory::conversation;
use super::{StepInput, recall};
use crate::run::Run;
use crate::safety;

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let StepInput { run, event, .. } = *input;
    if !run.settings().memory.enabled {
        return Ok(Outcome::default());
    }
    let memories = run.memories();
    let conversation = conversation(input, &memories);
    if event.is_compaction {
        conversation.reset_hints()?;
    }
    let hint = conversation.hint(recall::limits(input)).unwrap_or_else(|error| {
        // A message on every call would bury the work. The next prompt tells the user, or has the store repaired.
        run.trace().fault(&format!("memory store: {error:#}"));
        None
    });
    Ok(hint.map_or_else(Outcome::default, |hint| recall::tell(run, hint)))
}

impl Shell for Run {
    fn only_reads(&self, command: &str) -> bool {
        safety::of_command(self, command).only_reads
    }
}
