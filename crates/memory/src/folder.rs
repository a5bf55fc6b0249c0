//! Where a workspace's memory lives.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use alfred_base::{Environment, files};
use alfred_core::Project;
use jiff::Timestamp;

/// Names the format of buffers, so that a version leaves those of another alone.
const BUFFER_EXTENSION: &str = "journal1";

#[derive(Clone, Debug)]
pub(crate) struct Folder(pub(crate) PathBuf);

impl Folder {
    pub(crate) fn of(project: &Project) -> Self {
        Self(project.workspace_state.join("memory"))
    }

    /// Has the notes that hold for all projects, laid out as a workspace's memory is.
    pub(crate) fn of_user(environment: &Environment) -> Self {
        Self(environment.state_home.join("memory"))
    }

    pub(crate) fn store(&self) -> PathBuf {
        self.0.join("memories.db")
    }

    /// Holds the path of the sentence model, once there is one.
    pub(crate) fn model_choice(&self) -> PathBuf {
        self.0.join("model")
    }

    /// The buffer of the open turn of the conversation with this key.
    pub(crate) fn buffer(&self, conversation: &str) -> PathBuf {
        self.0.join(format!("open/{conversation}.{BUFFER_EXTENSION}"))
    }

    pub(crate) fn open_buffers(&self) -> Vec<PathBuf> {
        buffers(&self.0.join("open"))
    }

    /// A new place at the end of the queue.
    pub(crate) fn queue_slot(&self, conversation: &str) -> PathBuf {
        let (time, process) = (Timestamp::now().as_nanosecond(), std::process::id());
        self.0.join(format!("queue/{time:020}-{process}-{conversation}.{BUFFER_EXTENSION}"))
    }

    pub(crate) fn queued(&self) -> Vec<PathBuf> {
        buffers(&self.0.join("queue"))
    }

    /// Has a file for each conversation, which says what it has been shown.
    pub(crate) fn shown(&self) -> PathBuf {
        self.0.join("shown")
    }

    /// Holds the question with which a conversation's last turn asked for a secret, if it did.
    pub(crate) fn question(&self, conversation: &str) -> PathBuf {
        self.shown().join(format!("{conversation}.question"))
    }

    /// The lock that writers of the store take, which also covers the queue and repairs.
    pub(crate) fn lock(&self, deadline: Instant) -> io::Result<File> {
        let file = files::open_private(&self.0.join("lock"), OpenOptions::new().append(true))?;
        files::lock_until(&file, deadline)?;
        Ok(file)
    }
}

/// The key of the conversation that an open or queued buffer belongs to.
pub(crate) fn conversation_of(buffer: &Path) -> &str {
    let stem = buffer.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    stem.rsplit('-').next().unwrap_or(stem)
}

/// What is in `folder`, sorted. Nothing, if it cannot be read.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn buffers(folder: &Path) -> Vec<PathBuf> {
    let mut paths = entries(folder);
    paths.retain(|path| path.extension().is_some_and(|extension| extension == BUFFER_EXTENSION));
    paths
}
