//! What checkpoints hold, and for how long.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Folders and files that a build or an install makes again. They count only when git ignores them.
const REBUILDABLE: &[&str] = &[
    ".angular",
    ".astro",
    ".build",
    ".cache",
    ".dart_tool",
    ".docusaurus",
    ".eggs",
    ".expo",
    ".gradle",
    ".hypothesis",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".nyc_output",
    ".output",
    ".parcel-cache",
    ".pnpm-store",
    ".pytest_cache",
    ".ruff_cache",
    ".stack-work",
    ".svelte-kit",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    ".vite",
    ".zig-cache",
    "CMakeFiles",
    "DerivedData",
    "Pods",
    "__pycache__",
    "_build",
    "_site",
    "bin",
    "bower_components",
    "build",
    "coverage",
    "deps",
    "dist",
    "dist-newstyle",
    "elm-stuff",
    "htmlcov",
    "node_modules",
    "obj",
    "out",
    "playwright-report",
    "storybook-static",
    "target",
    "test-results",
    "vendor",
    "venv",
    "zig-out",
];

/// Whether a folder of this name holds only what a build or an install makes again.
pub fn is_rebuildable(name: &[u8]) -> bool {
    REBUILDABLE.iter().any(|known| known.as_bytes() == name)
        || name.ends_with(b".egg-info")
        || name.starts_with(b"cmake-build-")
}

/// Whether people also give this rebuildable name to folders of their own.
pub(super) fn may_be_handmade(name: &OsStr) -> bool {
    ["bin", "build", "deps", "dist", "obj", "out", "vendor"].iter().any(|plain| name == *plain)
}

/// Whether the ignored `path` is rebuildable, or lies in a tool's own folder. Those such as `.venv`
/// often ignore their own content, and are not ignored themselves.
pub(super) fn is_within_rebuildable(path: &Path) -> bool {
    let mut names = path.iter().rev().map(OsStrExt::as_bytes);
    names.next().is_some_and(is_rebuildable)
        || names.any(|name| is_rebuildable(name) && (name.starts_with(b".") || name == b"venv"))
}

/// Checkpoints and undo.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "CheckpointSettings")]
pub struct Settings {
    /// Take a checkpoint before every tool call that may write.
    pub enabled: bool,
    /// Checkpoints older than this many days are pruned.
    pub keep_days: u32,
    /// The oldest checkpoints are pruned once a project's store passes this size, in MB.
    pub max_store_mb: u32,
    /// Untracked files over this size, in MB, are not saved; tracked ones may be ten times as large.
    pub max_file_mb: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { enabled: true, keep_days: 14, max_store_mb: 2048, max_file_mb: 100 }
    }
}

impl Settings {
    pub(super) fn store_limit(&self) -> u64 {
        u64::from(self.max_store_mb) << 20
    }

    pub(super) fn file_limit(&self) -> u64 {
        u64::from(self.max_file_mb) << 20
    }
}
