//! Small private files of versioned JSON.

use std::fs::{File, OpenOptions};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::files;
use crate::sys::Positioned;

/// That of every kind of JSON state file.
pub const VERSION: u64 = 1;
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// A private, versioned JSON file that is changed in place under its lock.
///
/// Replacing it by rename would make ext4 flush it, which takes longer than a step. Nothing in
/// here is precious, so a file that a kill or a full disk has garbled reads as absent.
#[derive(Clone, Debug)]
pub struct StateFile(pub PathBuf);

impl StateFile {
    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        match files::if_present(File::open(&self.0)).with_context(|| self.cannot("read"))? {
            Some(file) => self.lock_and_read(&file),
            None => Ok(None),
        }
    }

    /// Reads the file and removes it. Of several processes that try, one gets the content.
    pub fn take<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let content = self.read()?;
        let removed = files::if_present(std::fs::remove_file(&self.0)).with_context(|| self.cannot("remove"))?;
        Ok(removed.and(content))
    }

    pub fn write(&self, content: &impl Serialize) -> Result<()> {
        let file = self.open()?;
        self.lock_and_read::<serde::de::IgnoredAny>(&file)?;
        self.overwrite(&file, content)
    }

    /// Writes a file that no reader may see before it is whole.
    pub fn publish(&self, content: &impl Serialize) -> Result<()> {
        files::replace_private_unsynced(&self.0, &encode(content)?).with_context(|| self.cannot("write"))
    }

    /// Changes the content while no other process can.
    pub fn update<T, R>(&self, change: impl FnOnce(&mut T) -> R) -> Result<R>
    where
        T: Default + DeserializeOwned + Serialize,
    {
        let file = self.open()?;
        let mut content = self.lock_and_read(&file)?.unwrap_or_default();
        let result = change(&mut content);
        self.overwrite(&file, &content).map(|()| result)
    }

    fn open(&self) -> Result<File> {
        files::open_private(&self.0, OpenOptions::new().read(true).write(true)).with_context(|| self.cannot("open"))
    }

    fn lock_and_read<T: DeserializeOwned>(&self, mut file: &File) -> Result<Option<T>> {
        let mut bytes = Vec::new();
        files::lock_until(file, Instant::now() + LOCK_TIMEOUT)
            .and_then(|()| file.read_to_end(&mut bytes))
            .with_context(|| self.cannot("read"))?;
        Ok(T::deserialize(&parse(&self.0, &bytes, "version")?["content"]).ok())
    }

    fn overwrite(&self, file: &File, content: &impl Serialize) -> Result<()> {
        let bytes = encode(content)?;
        file.write_all_at(&bytes, 0)
            .and_then(|()| file.set_len(bytes.len() as u64))
            .with_context(|| self.cannot("write"))
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} {}", self.0.display())
    }
}

/// The JSON of a private file that gives its version under `key`. A damaged one holds nothing. One from a newer
/// release is an error, and so stays untouched.
pub fn parse(path: &Path, bytes: &[u8], key: &str) -> Result<Value> {
    // A kill just before a truncation leaves the end of the old content after the new.
    let value: Value =
        serde_json::Deserializer::from_slice(bytes).into_iter().next().and_then(Result::ok).unwrap_or_default();
    let is_newer = value[key].as_u64().is_some_and(|version| version > VERSION);
    ensure!(!is_newer, "{} was written by a newer alfred-hooks; install the newer version to use it", path.display());
    Ok(value)
}

fn encode(content: &impl Serialize) -> Result<Vec<u8>> {
    Ok(format!("{}\n", json!({"version": VERSION, "content": serde_json::to_value(content)?})).into_bytes())
}

/// A file name for any name that a user can write, distinct even where case is ignored.
pub fn file_name(name: &str) -> String {
    let readable: String = name.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).take(60).collect();
    format!("{readable}-{:08x}.json", crc32fast::hash(name.as_bytes()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn concurrent_updates_all_count() {
        let folder = tempfile::tempdir().unwrap();
        let file = StateFile(folder.path().join("new/count.json"));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..25).for_each(|_| file.update(|count: &mut u32| *count += 1).unwrap()));
            }
        });
        assert_eq!(file.read().unwrap(), Some(100));
    }

    #[test]
    fn a_garbled_file_is_replaced_and_a_newer_one_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let file = StateFile(folder.path().join("count.json"));
        fs::write(&file.0, b"{\"version\": 1, \"cont\xff").unwrap();
        assert_eq!(file.read::<u32>().unwrap(), None);
        file.write(&7).unwrap();
        assert_eq!(file.read().unwrap(), Some(7));

        let newer = r#"{"version": 2, "content": {"shape": "unknown"}}"#;
        fs::write(&file.0, newer).unwrap();
        assert!(file.write(&8).unwrap_err().to_string().contains("newer alfred-hooks"));
        assert_eq!(fs::read_to_string(&file.0).unwrap(), newer);
    }
}
