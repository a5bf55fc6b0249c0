//! What is known about a project: its checkpoints, language, git state, SPECs, TAGs and documents.

pub mod changed_files;
pub mod checkpoint;
pub mod context;
pub mod git_info;
pub mod ignored;
pub mod language;
pub mod library;
pub mod log_file;
pub mod moai;
pub mod project;
pub mod rebuildable;
mod scan;
pub mod session;
pub mod spec;
pub mod tag;
#[cfg(test)]
mod tests;

pub use project::Project;
