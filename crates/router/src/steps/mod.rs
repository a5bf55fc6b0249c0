//! The built-in steps. A new one is a function and a line in [`BUILTINS`].

pub mod checkpoint;
mod documents;
mod guard;
pub(crate) mod memory;
mod notify;
mod project_card;
mod session_cleanup;
mod slash;
pub mod stock;
mod tag_check;

use alfred_protocol::Outcome;
use anyhow::Result;

use crate::StepInput;

/// A step that runs inside the router's process.
#[derive(Clone, Copy)]
pub struct Builtin {
    pub name: &'static str,
    pub run: fn(&StepInput<'_>) -> Result<Outcome>,
}

/// The steps of the default chains. The stock hooks are in [`stock::HOOKS`].
pub const BUILTINS: &[Builtin] = &[
    Builtin { name: "guard", run: guard::run },
    Builtin { name: "checkpoint", run: checkpoint::take },
    Builtin { name: "checkpoint-close", run: checkpoint::close },
    Builtin { name: "checkpoint-prepare", run: checkpoint::prepare },
    Builtin { name: "undo-notice", run: checkpoint::undo_notice },
    Builtin { name: "slash-command", run: slash::run },
    Builtin { name: "project-card", run: project_card::run },
    Builtin { name: "documents", run: documents::run },
    Builtin { name: "tag-check", run: tag_check::run },
    Builtin { name: "session-cleanup", run: session_cleanup::run },
    Builtin { name: "notify", run: notify::run },
    Builtin { name: "memory-prompt", run: memory::prompt },
    Builtin { name: "memory-recall", run: memory::recall },
    Builtin { name: "memory-stream", run: memory::stream },
    Builtin { name: "memory-store", run: memory::store },
];

pub fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().chain(stock::HOOKS).find(|builtin| builtin.name == name)
}
