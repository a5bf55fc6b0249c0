//! What happens in an agent and what we say to it, the same for every client. This crate does no I/O.

mod event;
mod event_name;
mod git_call;
pub mod matcher;
mod outcome;
pub mod patch;
mod tool;
pub mod transcript;

pub use event::{Chunk, Event, Notification, Parser, Prompt, Remark};
pub use event_name::EventName;
pub use git_call::GitCall;
pub use matcher::Matcher;
pub use outcome::{Decision, Outcome, Rejection, TimedOut};
pub use tool::{Replacement, ToolAction, ToolCall, ToolFile, ToolResult};
