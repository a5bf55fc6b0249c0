//! Private state of one conversation.

use std::fs::{self, OpenOptions};
use std::hash::BuildHasher;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use alfred_base::files;

use crate::project::Project;

/// What the model has been told, as a digest of eight bytes for each thing.
const TOLD_FILE: &str = "told-1";
/// A conversation that has been silent this long was killed, or will not be resumed.
const ABANDONED_AFTER: Duration = Duration::from_secs(30 * 24 * 3600);

/// One conversation in one project.
#[derive(Clone, Debug)]
pub struct Session {
    /// Where its files go. It is created by whoever first writes there.
    pub folder: PathBuf,
}

impl Session {
    pub fn new(project: &Project, id: &str) -> Self {
        let name: String = id.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(100).collect();
        Self { folder: project.state.join("sessions").join(format!("s-{name}")) }
    }

    /// Opens the record of what the model has been told, and locks it until it is dropped.
    pub fn told(&self, deadline: Instant) -> io::Result<Told> {
        let mut file = files::open_private(&self.folder.join(TOLD_FILE), OpenOptions::new().read(true).append(true))?;
        files::lock_until(&file, deadline)?;
        let mut digests = Vec::new();
        file.read_to_end(&mut digests)?;
        Ok(Told { file, digests })
    }

    /// Removes what only this conversation needed, then the folders of abandoned ones until `deadline`.
    /// Files that a step has yet to finish with, such as a turn that waits to be stored, stay.
    pub fn clean_up(&self, deadline: Instant) {
        let _ = fs::remove_file(self.folder.join(TOLD_FILE));
        let _ = fs::remove_dir(&self.folder);
        let others = self.folder.parent().into_iter().flat_map(fs::read_dir).flatten().flatten();
        let is_old = |entry: &fs::DirEntry| files::is_older_than(&entry.path(), ABANDONED_AFTER);
        for other in others.take_while(|_| Instant::now() < deadline).filter(is_old) {
            if fs::read_dir(other.path()).is_ok_and(|entries| entries.flatten().all(|entry| is_old(&entry))) {
                let _ = fs::remove_dir_all(other.path());
            }
        }
    }
}

/// What the model has been told in one conversation.
pub struct Told {
    file: fs::File,
    digests: Vec<u8>,
}

impl Told {
    /// A subagent has a context of its own, so `listener` is its id.
    pub fn has(&self, listener: Option<&str>, thing: &str) -> bool {
        memchr::memmem::find(&self.digests, &digest(listener, thing)).is_some()
    }

    /// Whether `thing` has yet to be told. From now on it counts as told.
    pub fn is_news(&mut self, listener: Option<&str>, thing: &str) -> io::Result<bool> {
        if self.has(listener, thing) {
            return Ok(false);
        }
        self.add(listener, thing).map(|()| true)
    }

    pub fn add(&mut self, listener: Option<&str>, thing: &str) -> io::Result<()> {
        let digest = digest(listener, thing);
        self.digests.extend(digest);
        self.file.write_all(&digest)
    }
}

fn digest(listener: Option<&str>, thing: &str) -> [u8; 8] {
    foldhash::quality::FixedState::default().hash_one((listener, thing)).to_le_bytes()
}
