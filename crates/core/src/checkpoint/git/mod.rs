//! The state of git repositories: keeping their objects, reading a saved state, and putting one back.

mod apply;
mod capture;
mod link;
mod parts;
mod plan;
mod repository;
mod saved;
mod shallow;
mod staged;

pub(super) use apply::wait_for_git;
pub(super) use capture::{GitSaver, history_of};
pub(super) use link::{SLACK, dropped_files, object_files, retire_dropped};
pub(super) use plan::{GitPlan, Spares};
pub(super) use repository::{OWN_GIT, Repository};
pub(super) use saved::SavedGit;
