//! Files, text, the environment, processes, secrets and the activity log. It knows of no project and no client.

pub mod activity;
pub mod cache_file;
pub mod desktop;
pub mod environment;
pub mod fields;
pub mod files;
pub mod json_file;
pub mod process;
pub mod quotes;
pub mod secrets;
pub mod since;
pub mod stamp;
pub mod state_file;
pub mod stdin;
pub mod sys;
pub mod text;

pub use environment::Environment;

/// The product's version.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
