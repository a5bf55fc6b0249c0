//! Chains of steps: their configuration, the engine that runs them, and what it keeps between runs.
//!
//! The engine knows scripts and commands. Built-in steps come from its [`Host`].

mod catalog;
mod condition;
mod config;
mod engine;
pub mod field_path;
mod flow;
mod globs;
mod payload;
mod report;
mod script;
mod store;
mod validate;
mod webhook;

pub use catalog::Catalog;
pub use config::{Binding, Chain, ExecutionSettings, HookMetadata, LogLevel, Webhook};
pub use engine::{Engine, Host, OwnProgram, StepKind, run_own_step};
pub use flow::{Flow, Node};
pub use payload::{Payload, with_fields};
pub use report::{ChainReport, ChainStatus, History, StepReport, Tone};
pub use script::Scripts;
pub use store::{Breaker, BreakerState, Breakers, FailedRun, Runs};
pub use validate::{Finding, Surroundings, validate};
