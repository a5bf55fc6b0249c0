//! Capture, storage and recall of earlier conversations.
//!
//! Hooks never write to the store. They append to the open turn's buffer ([`Conversation`]) and
//! move it to a queue when the turn ends; [`Memories::settle`] turns the queue into memories, in a
//! background job or before a command reads.

mod conversation;
mod folder;
mod hash;
mod lookup;
mod memories;
mod memory;
mod model;
mod search;
mod settings;
mod signature;
mod store;
mod terms;
mod turn;
mod warning;

pub use conversation::{Conversation, Limits, Mark, Recalled};
pub use memories::{Asker, Embedder, Found, Health, Imported, Memories, Settled, Usage, usage};
pub use memory::{
    Artifacts, CodeBlock, Fix, Kind, Memory, Priority, Quality, QualityFactors, Remark, RemarkKind, Source, Tokens,
    Turn, TurnEnd,
};
pub use model::{PROGRAM as EMBED_PROGRAM, quantize};
pub use settings::Settings;
pub use store::{Filter, is_busy, is_damage};
pub use turn::{Prompt, Shell};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(5),
        failure_persistence: None,
        ..Default::default()
    }
}
