//! The surroundings of a call.

use std::path::Path;

use alfred_base::Environment;

use crate::settings::Settings;

/// Where a call would run.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub environment: &'a Environment,
    pub settings: &'a Settings,
    /// The project's root, with no symlink in it.
    pub project: &'a Path,
    pub cwd: &'a Path,
}
