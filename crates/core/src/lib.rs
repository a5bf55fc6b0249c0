//! What the features share, and what is known about a project: its checkpoints, language, git
//! state, SPECs, TAGs and documents.

pub mod activity;
mod cache_file;
pub mod checkpoint;
pub mod context;
pub mod desktop;
pub mod environment;
pub mod files;
pub mod git_info;
pub mod ignored;
pub mod json_file;
pub mod language;
pub mod library;
pub mod moai;
mod parallel;
pub mod process;
pub mod project;
pub mod rebuildable;
pub mod secrets;
pub mod session;
pub mod spec;
mod stamp;
pub mod tag;
pub mod text;

pub use environment::Environment;
pub use project::Project;

/// The product's version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
