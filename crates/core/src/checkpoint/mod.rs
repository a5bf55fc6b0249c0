//! Checkpoints: saving a project's state, and bringing it back.

mod operation;
mod settings;

pub use operation::Operation;
pub use settings::{Settings, is_rebuildable};
