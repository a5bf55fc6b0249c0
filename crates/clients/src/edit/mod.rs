//! Changing a client's files, and nothing in them but what is ours.

pub(crate) mod document;
pub(crate) mod edited_file;
pub mod plan;
pub mod stamp;
