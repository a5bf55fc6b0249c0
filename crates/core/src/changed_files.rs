//! The files that the agent has changed, as chains and their steps see them.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct ChangedFiles {
    pub files: Vec<ChangedFile>,
    /// Why there may be more.
    pub unknown: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// That of its working tree.
    pub root: PathBuf,
    /// From that root.
    pub path: PathBuf,
    /// Otherwise the change may be somebody else's, or git put the file in place.
    pub is_certain: bool,
}

impl ChangedFiles {
    pub fn unknown(cause: impl Into<String>) -> Self {
        Self { files: Vec::new(), unknown: Some(cause.into()) }
    }

    /// Those to hand to a step: surely the agent's work, and neither deleted nor a link.
    pub fn present(&self) -> impl Iterator<Item = &ChangedFile> {
        let is_there = |file: &ChangedFile| file.absolute().symlink_metadata().is_ok_and(|file| file.is_file());
        self.files.iter().filter(move |file| file.is_certain && is_there(file))
    }

    /// What the user has to know when `step` is given these.
    pub fn caveat(&self, step: &str) -> Option<String> {
        self.unknown.as_ref().map(|cause| format!("`{step}` may have missed changed files: {cause}."))
    }
}

impl ChangedFile {
    pub fn absolute(&self) -> PathBuf {
        self.root.join(&self.path)
    }
}
