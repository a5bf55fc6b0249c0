//! The notes and counts that reports give a meaning to. `log` shows any others as they are.

/// Stands for the event in the record of a background job.
pub const BACKGROUND_EVENT: &str = "Background";

/// Note: the client that sent the event, unless it is the default one.
pub const CLIENT: &str = "client";
/// Note: what the user typed.
pub const PROMPT: &str = "prompt";
/// Note: a tool call's command, or the file that it names.
pub const SUBJECT: &str = "subject";
/// Note: why a tool call failed.
pub const TOOL_ERROR: &str = "tool_error";
/// Note: why a conversation started.
pub const SOURCE: &str = "source";
/// Note: `safe`, `undoable` or `irreversible`.
pub const VERDICT: &str = "verdict";
/// Note: the guard's rule behind the verdict.
pub const RULE: &str = "rule";
/// Note: the short id of the checkpoint taken.
pub const CHECKPOINT: &str = "checkpoint";
/// Note: why a call that may write has no checkpoint.
pub const UNSAVED: &str = "unsaved";
/// Note: a call that is about to run, by the end of its id. Only a client that reports the end of each call has it.
pub const CALL: &str = "call";
/// Note: that call has run.
pub const RAN: &str = "ran";
/// Note: a step's name, a space, and its circuit breaker's new state.
pub const BREAKER: &str = "breaker";
/// Note: the ids of the memories injected.
pub const MEMORIES: &str = "memories";
/// Notes whose names start so are kept only at the debug level.
pub const DEBUG_PREFIX: &str = "debug.";

pub const CHECKPOINTS_TAKEN: &str = "checkpoints.taken";
/// Count: all the context that the model was given.
pub const CONTEXT_CHARACTERS: &str = "context.characters";
/// Count: attempts beyond a step's first.
pub const RETRIES: &str = "retries";
/// Count: memories injected after one search, 0 for a miss.
pub const MEMORY_RECALLED: &str = "memory.recalled";
/// Count: the best injected memory's score, from 0 to 1.
pub const MEMORY_RELEVANCE: &str = "memory.relevance";
pub const MEMORY_TOKENS: &str = "memory.tokens";
pub const MEMORY_CAPTURED: &str = "memory.captured";
/// Count: turns below the quality threshold.
pub const MEMORY_DROPPED: &str = "memory.dropped";

/// Whether a note holds only our own words and ids, and so nothing that anyone could want forgotten.
pub(super) fn is_impersonal(note: &str) -> bool {
    matches!(note, CLIENT | SOURCE | VERDICT | RULE | CHECKPOINT | UNSAVED | CALL | RAN | BREAKER | MEMORIES)
}
