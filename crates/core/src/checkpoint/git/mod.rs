//! The project's git state: keeping its objects, reading a saved state, and putting one back.

mod apply;
mod link;
mod plan;
mod saved;

pub(super) use apply::wait_for_git;
pub(super) use link::{dropped_files, link_new_objects, object_files, retire_dropped};
pub(super) use plan::{GitPlan, Spares};
pub(super) use saved::{SavedGit, describe_changes};
