//! Named values that last for a while, one file each, so that writers never meet.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use alfred_base::{files, secrets, state_file, text};
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha1::{Digest, Sha1};

use crate::project::Project;

pub(crate) struct ExpiringStore {
    pub(crate) folder: PathBuf,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Entry {
    version: u64,
    saved: Timestamp,
    lifetime_seconds: u64,
    value: Value,
}

impl Entry {
    /// A value from well into the future was saved before the clock jumped back, so its age is unknown.
    fn is_fresh(&self) -> bool {
        let age = Timestamp::now().duration_since(self.saved).as_secs_f64();
        (-60.0..self.lifetime_seconds as f64).contains(&age)
    }
}

impl ExpiringStore {
    pub(crate) fn set(&self, name: &str, value: Value, lifetime: Duration) -> Result<()> {
        let file = self.file(name);
        read(&file)?;
        let entry = Entry {
            version: state_file::VERSION,
            saved: Timestamp::now(),
            lifetime_seconds: lifetime.as_secs(),
            value,
        };
        files::replace_private_unsynced(&file, &serde_json::to_vec(&entry)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    pub(crate) fn get(&self, name: &str) -> Result<Option<Value>> {
        Ok(read(&self.file(name))?.filter(Entry::is_fresh).map(|entry| entry.value))
    }

    fn files(&self) -> Vec<PathBuf> {
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(hex::encode(Sha1::digest(name)) + ".json")
    }
}

fn read(file: &std::path::Path) -> Result<Option<Entry>> {
    let bytes = files::if_present(fs::read(file)).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(serde_json::from_value(state_file::parse(file, &bytes.unwrap_or_default(), "version")?).ok())
}

/// The JSON values that the steps of a project's workflow leave for the next, by the name of their phase.
pub struct Phases(ExpiringStore);

impl Phases {
    pub const DEFAULT_SECONDS: u64 = 600;
    pub const LARGEST_VALUE: usize = 10_000_000;

    pub fn of(project: &Project) -> Self {
        Self(ExpiringStore { folder: project.state.join("phases") })
    }

    /// Replaces the phase's value. Returns whether secrets had to be removed from it.
    pub fn save(&self, phase: &str, value: &Value, lifetime: Duration) -> Result<bool> {
        ensure!(!phase.trim().is_empty(), "the phase needs a name");
        Self::ensure_fits(&value.to_string())?;
        let mut redacted = value.clone();
        secrets::redact_json(&mut redacted);
        let had_secrets = redacted != *value;
        self.0.set(phase, redacted, lifetime)?;
        Ok(had_secrets)
    }

    /// Refuses a value's text if it is past the limit.
    pub fn ensure_fits(json: &str) -> Result<()> {
        let limit = text::bytes(Self::LARGEST_VALUE as u64);
        ensure!(json.len() <= Self::LARGEST_VALUE, "the value is over {limit}; save a file's path instead");
        Ok(())
    }

    /// The phase's value, unless it has none or that has expired.
    pub fn load(&self, phase: &str) -> Result<Option<Value>> {
        self.0.get(phase)
    }

    /// Clears one phase or all of them, and returns how many had a value.
    pub fn clear(&self, name: Option<&str>) -> Result<usize> {
        let mut removed = 0;
        for file in name.map_or_else(|| self.0.files(), |name| vec![self.0.file(name)]) {
            removed += usize::from(read(&file)?.is_some_and(|entry| entry.is_fresh()));
            files::if_present(fs::remove_file(&file)).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        Ok(removed)
    }

    /// Removes the files of expired values.
    pub fn sweep(&self, deadline: Instant) {
        for file in self.0.files().into_iter().take_while(|_| Instant::now() < deadline) {
            if read(&file).is_ok_and(|entry| entry.is_some_and(|entry| !entry.is_fresh())) {
                let _ = fs::remove_file(file);
            }
        }
    }
}
