//! The one answer to "does git ignore it?".
//!
//! A checkpoint's walk asks [`Rules`] folder by folder. All else asks [`Ignored`].

mod config;
mod glob;
mod paths;
mod patterns;
mod rules;
mod source;
#[cfg(test)]
mod tests;

pub use paths::Ignored;
pub(crate) use rules::{FolderRules, Rules};
