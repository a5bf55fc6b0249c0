//! The step that opens a conversation with the notes that the user has pinned.

use alfred_base::text;
use alfred_memory::is_damage;
use alfred_protocol::Outcome;
use anyhow::Result;

use super::StepInput;
use super::memory::REPAIR;
use crate::run::Job;

const FRAME: &str =
    "The user pinned these notes to hold in every conversation. They are the user's own standing words.";

pub(super) fn run(input: &StepInput<'_>) -> Result<Outcome> {
    let run = input.run;
    if !run.settings().memory.enabled {
        return Ok(Outcome::default());
    }
    let mut notes = Vec::new();
    let mut said = Vec::new();
    // The project's come last, as they refine those for all projects.
    for memories in [run.memories().of_user(), run.memories()] {
        match memories.pinned() {
            Ok(pinned) => notes.extend(pinned),
            Err(error) => {
                run.trace().fault(&format!("memory store: {error:#}"));
                said.push(format!("cannot look for pinned notes: {error:#}"));
                if is_damage(&error) {
                    run.start(Job::Memory, &[REPAIR.as_ref()])?;
                }
            }
        }
    }
    let mut context = Vec::new();
    if !notes.is_empty() {
        let items: String = notes.iter().map(|note| format!("- {}\n", note.text.replace('\n', "\n  "))).collect();
        // A note's own text cannot close the frame.
        let items = items.replace("pinned-notes>", "pinned notes>");
        context.push(format!("<pinned-notes>\n{FRAME}\n{items}</pinned-notes>"));
        run.spend_context(&context[0]);
        said.insert(0, format!("gave the model {}", text::count(notes.len(), "pinned note")));
    }
    if said.is_empty() {
        return Ok(Outcome::default());
    }
    Ok(Outcome { context, ..Outcome::message(format!("alfred-hooks: {}.", said.join("; "))) })
}
