//! Named values that last for a while, one file each, so that writers never meet.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use alfred_base::files;
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha1::{Digest, Sha1};

const VERSION: u32 = 1;

pub(crate) struct ExpiringStore {
    pub(crate) folder: PathBuf,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Entry {
    version: u32,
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
        let entry = Entry { version: VERSION, saved: Timestamp::now(), lifetime_seconds: lifetime.as_secs(), value };
        files::replace_private_unsynced(&file, &serde_json::to_vec(&entry)?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    pub(crate) fn get(&self, name: &str) -> Result<Option<Value>> {
        Ok(read(&self.file(name))?.filter(Entry::is_fresh).map(|entry| entry.value))
    }

    /// Removes one value or all of them, and returns how many had not expired.
    pub(crate) fn clear(&self, name: Option<&str>) -> Result<usize> {
        let mut removed = 0;
        for file in name.map_or_else(|| self.files(), |name| vec![self.file(name)]) {
            removed += usize::from(read(&file)?.is_some_and(|entry| entry.is_fresh()));
            files::if_present(fs::remove_file(&file)).with_context(|| format!("cannot remove {}", file.display()))?;
        }
        Ok(removed)
    }

    /// Removes the files of expired values.
    pub(crate) fn sweep(&self, deadline: Instant) {
        for file in self.files().into_iter().take_while(|_| Instant::now() < deadline) {
            if read(&file).is_ok_and(|entry| entry.is_some_and(|entry| !entry.is_fresh())) {
                let _ = fs::remove_file(file);
            }
        }
    }

    fn files(&self) -> Vec<PathBuf> {
        let paths = fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(hex::encode(Sha1::digest(name)) + ".json")
    }
}

/// A damaged file holds nothing; one from a newer version is an error, and so stays untouched.
fn read(file: &std::path::Path) -> Result<Option<Entry>> {
    let bytes = files::if_present(fs::read(file)).with_context(|| format!("cannot read {}", file.display()))?;
    let entry: Value = serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default();
    let is_newer = entry["version"].as_u64().is_some_and(|version| version > VERSION.into());
    ensure!(!is_newer, "{} was written by a newer alfred-hooks; upgrade to use it", file.display());
    Ok(serde_json::from_value(entry).ok())
}
