//! The surroundings of a call.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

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

    /// Those in the project that nothing outside it stands in for.
    fn files_in_project(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether `file` protects less once it holds `after`, which is `None` if unknown. `command` makes the change.
    fn is_lowered(&self, _file: &Path, _after: Option<&str>, _command: &str) -> bool {
        false
    }
}

impl Protected for () {}

/// What came before a call. `()` is a conversation that has done nothing.
pub trait Conversation {
    /// When it noted this line of an earlier call's [`crate::Notes`].
    fn noted(&self, _note: &str) -> Option<SystemTime> {
        None
    }

    /// Whether one of its calls was running at that time.
    fn was_working_at(&self, _time: SystemTime) -> bool {
        false
    }
}

impl Conversation for () {}
