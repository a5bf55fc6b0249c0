//! The surroundings of a call.

use std::path::{Path, PathBuf};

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
    pub protected: &'a dyn Protected,
}

/// The settings files that keep the hooks, the checkpoints and the guard on. `()` has none.
pub trait Protected {
    /// Those at or beneath `path`.
    fn files_at(&self, _path: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether `file` protects less once it holds `after`, which is `None` if unknown. `command` makes the change.
    fn is_lowered(&self, _file: &Path, _after: Option<&str>, _command: &str) -> bool {
        false
    }
}

impl Protected for () {}
