//! The user sends a prompt.

use alfred_base::activity::names;
use alfred_memory::Conversation;
use alfred_protocol::{Event, EventName, Outcome, Prompt};

use crate::catalog::is_memory_step;
use crate::chains::Chains;
use crate::run::Run;
use crate::safety;
use crate::steps::recall;

/// A prompt that a chain of the user's blocks never reaches the model, so nothing may count as said or shown.
/// Memory passes data on to those chains, and is taken back; the other default chains wait for them.
pub(super) fn submit(run: &Run, event: &Event<'_>) -> Outcome {
    let mut outcome = safety::close_calls(run, event);
    // Only some clients have an event of its own for a command.
    if matches!(event.prompt, Some(Prompt::Command { .. })) {
        let expansion = Event { name: EventName::UserPromptExpansion, ..event.clone() };
        outcome.merge(Chains::bound_to(run, &expansion, Outcome::default()).run_to_end());
        // The model would not hear the report, so the user gets it in place of a turn.
        if run.client.abilities().is_deaf_on.contains(&event.name) {
            return Outcome::deny(outcome.context.join("\n"));
        }
    }
    outcome.merge(safety::resume_commands(run, event));
    let memories = run.memories();
    let conversation = Conversation::new(&memories, event);
    conversation.typed_prompt().iter().for_each(|prompt| run.trace().note(names::PROMPT, prompt));
    let mut chains = Chains::bound_to(run, event, outcome);
    // A broken settings file is shown once a turn.
    chains
        .outcome
        .messages
        .extend(run.configuration.errors.iter().map(|error| format!("alfred-hooks ignores {error}")));
    if !chains.has_users() {
        return chains.run_to_end();
    }

    let mark = conversation.mark();
    chains.run_defaults(|chain| chain.has_only(is_memory_step));
    chains.run_users();
    if !chains.outcome.is_denied() {
        return chains.run_to_end();
    }
    chains.outcome.context.clear();
    chains.outcome.messages.retain(|message| !message.starts_with(recall::NOTICE));
    if let Err(error) = conversation.withdraw_prompt(mark) {
        chains.outcome.messages.push(format!("alfred-hooks: cannot keep the blocked prompt out of memory: {error}"));
    }
    chains.finish()
}
