//! Claude Code's hook JSON: a payload becomes an [`Event`], an [`Outcome`] becomes an [`Answer`].
//!
//! This crate does no I/O.

mod answer;
mod event;
mod event_name;
mod fields;
mod outcome;
mod tool;
mod transcript;

pub use answer::{Answer, CONTEXT_LIMIT};
pub use event::{Chunk, Event, TaskNotice};
pub use event_name::EventName;
pub use fields::Fields;
pub use outcome::{Decision, Outcome};
pub use tool::{ToolAction, ToolCall};
pub use transcript::CallFate;
