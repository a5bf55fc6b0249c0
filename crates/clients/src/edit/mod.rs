//! Changing a client's files, and nothing in them but what is ours.

pub mod document;
pub mod edited_file;
pub mod plan;
