//! The user sends a prompt.

use alfred_base::activity::names;
use alfred_memory::Conversation;
use alfred_protocol::{Event, Outcome};

use crate::catalog::is_memory_step;
use crate::chains::Chains;
use crate::run::Run;
use crate::safety;
use crate::steps::recall;

/// A prompt that a chain of the user's blocks never reaches the model, so nothing may count as said or shown.
/// Memory passes data on to those chains, and is taken back; the other default chains wait for them.
pub(super) fn submit(run: &Run, event: &Event<'_>) -> Outcome {
    let memories = run.memories();
    let conversation = Conversation::new(&memories, event);
    conversation.typed_prompt().iter().for_each(|prompt| run.trace().note(names::PROMPT, prompt));
    let mut chains = Chains::bound_to(run, event, safety::close_calls(run, event));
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
