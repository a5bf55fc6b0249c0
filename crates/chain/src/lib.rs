//! Chains of steps: their configuration and the engine that runs them.

mod config;

pub use config::{Binding, Chain, ExecutionSettings, HookMetadata, LogLevel};

/// Ends the process group of every script step that is still running.
pub fn stop_children() {}
