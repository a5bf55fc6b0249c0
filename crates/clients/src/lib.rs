//! All that is particular to one coding agent, behind [`Client`].

mod caller;
mod claude;
mod client;
mod codex;
mod copilot;
mod cursor;
mod dialect;
pub mod edit;
mod gemini;
mod known;
mod opencode;
pub mod registrar;
mod said;
mod transcripts;

pub use caller::Caller;
pub use claude::{PARSE_SCRIPT_INPUT, made_up_id, parts_of_patch, script_tool_names};
pub use client::{Abilities, Addressee, Asking, Client};
pub use gemini::needs_structured_replies;
pub use known::{ALL, CLIENT_VARIABLE, DEFAULT, environment, named, row_reader};
pub use registrar::{Need, Registrar, Scope};
