//! What the guard step tells the checkpoint step about a tool call.

use std::path::PathBuf;

pub use alfred_core::checkpoint::Operation;
use alfred_guard::GitCall;

/// What a tool call is about to do. The default is a call about which nothing is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Intent {
    /// The call provably only reads, or only runs our own commands: no checkpoint, and no step.
    pub skips_checkpoint: bool,
    /// The kind of risky operation, which names the checkpoint.
    pub operation: Option<Operation>,
    /// The call destroys something, so it must not run unasked if the checkpoint fails.
    pub destructive: bool,
    /// Absolute paths in the project that it deletes or overwrites, each with all beneath it.
    /// The checkpoint saves ignored files there too, and asks if it cannot hold them all.
    pub destroys: Vec<PathBuf>,
    /// Absolute paths beneath which it deletes only what git does not ignore, as `git clean -fd` does.
    pub cleans: Vec<PathBuf>,
    /// Absolute paths that it writes without destroying them. Ignored files among them are saved
    /// if they can be, and `undo` restores them.
    pub writes: Vec<PathBuf>,
    pub git_calls: Vec<GitCall>,
}
