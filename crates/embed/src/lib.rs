//! The sentence model behind hybrid recall: its download, and a small runtime for BERT encoders.
//!
//! Only the `alfred-hooks-embed` binary uses this crate, so no hook pays for it.

mod bert;
mod download;
mod fetch;
mod model;
mod release;
mod tokenizer;
mod weights;

pub use download::download;
pub use model::{DEFAULT_MODEL, Model};
