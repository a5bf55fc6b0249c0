//! The state of git repositories: keeping their objects, reading a saved state, and putting one back.

mod apply;
mod capture;
mod checkouts;
mod index;
mod link;
mod plan;
mod refs;
mod repository;
mod revert_index;
mod revert_refs;
mod saved;
mod shallow;

pub(super) use apply::wait_for_git;
pub(super) use capture::{GitSaver, history_of};
pub(super) use checkouts::Checkouts;
pub(super) use index::{GITLINK, IndexEntry};
pub(super) use link::{SLACK, dropped_files, object_files, retire_dropped};
pub(super) use plan::{Exemptions, GitPlan};
pub(super) use repository::{OWN_GIT, Repository};
pub(super) use saved::SavedGit;
