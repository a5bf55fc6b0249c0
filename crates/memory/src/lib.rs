//! Capture, storage and recall of earlier conversations.
//!
//! Hooks never write to the store. They append to the open turn's buffer ([`Conversation`]) and
//! move it to a queue when the turn ends; [`Memories::settle`] turns the queue into memories, in a
//! background job or before a command reads.

mod exchange;
mod folder;
mod forget;
mod hash;
mod health;
mod memories;
mod memory;
mod model;
mod recall;
mod search;
mod settings;
mod settle;
mod store;
mod terms;
mod turn;

use std::borrow::Cow;

pub use exchange::Imported;
pub use health::{Health, Usage, usage};
pub use memories::{Found, Memories};
pub use memory::{Artifacts, CodeBlock, Memory, Priority, Quality, QualityFactors, Source, Tokens, Turn, TurnEnd};
pub use model::{Embedder, PROGRAM as EMBED_PROGRAM, quantize};
pub use recall::{Limits, Mark, Recalled};
pub use settings::Settings;
pub use settle::Settled;
pub use store::{is_busy, is_damage};
pub use turn::{Conversation, Prompt};

/// `text`, less its middle if it has more than about `limit` bytes.
fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let start = &text[..text.floor_char_boundary(limit / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    Cow::Owned(format!("{start}\n…\n{end}"))
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..Default::default()
    }
}
