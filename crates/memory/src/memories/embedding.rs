//! The workspace's choice of a sentence model, and the vectors of its memories.

use std::fs::{self, OpenOptions};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use alfred_base::{files, sys};
use anyhow::Result;

use super::{Memories, TIMEOUT};
use crate::model::{program, start_of};

const MEMORIES_PER_BATCH: usize = 64;

/// Gives each text's vector, as `quantize` writes it, or an empty one for a text that it cannot read.
pub type Embedder<'a> = &'a dyn Fn(&[&str]) -> Result<Vec<Vec<u8>>>;

impl Memories<'_> {
    /// The folder of the model that this workspace uses.
    pub fn model(&self) -> Option<PathBuf> {
        fs::read(self.folder.model_choice()).ok().map(sys::path_buf)
    }

    /// Chooses the model, or none.
    pub fn set_model(&self, folder: Option<&Path>) -> Result<()> {
        let choice = self.folder.model_choice();
        match folder {
            Some(folder) => files::replace_private(&choice, sys::bytes(folder))?,
            None => drop(files::if_present(fs::remove_file(choice))?),
        }
        Ok(())
    }

    /// Gives every memory that lacks one a vector by the model in `model`, and returns how many that
    /// was. `progress` hears how many are done, and of how many. Unless `waits`, it leaves the work
    /// to a process that is already at it.
    pub fn embed_pending(
        &self,
        model: &Path,
        embed: Embedder<'_>,
        waits: bool,
        progress: &dyn Fn(usize, usize),
    ) -> Result<usize> {
        let lock = files::open_private(&self.folder.0.join("embedding.lock"), OpenOptions::new().append(true))?;
        if waits {
            lock.lock()?;
        } else if files::lock_until(&lock, Instant::now() + TIMEOUT / 10).is_err() {
            return Ok(0);
        }
        let mut done = 0;
        loop {
            let mut keys = self.write(Instant::now() + TIMEOUT, |store| store.unembedded(model))?;
            if keys.is_empty() || self.model().as_deref() != Some(model) {
                return Ok(done);
            }
            let total = done + keys.len();
            keys.reverse();
            for keys in keys.chunks(MEMORIES_PER_BATCH).take_while(|_| self.model().as_deref() == Some(model)) {
                progress(done, total);
                // The store is free while the model works, so a memory may change meanwhile.
                let memories = self.write(Instant::now() + TIMEOUT, |store| store.memories_at(keys))?;
                let texts: Vec<&str> = memories.iter().map(|(_, memory)| start_of(&memory.text)).collect();
                let vectors = embed(&texts)?;
                self.write(Instant::now() + TIMEOUT, |store| {
                    let batch = store.batch()?;
                    for ((key, memory), vector) in memories.iter().zip(&vectors) {
                        batch.set_vector(*key, memory.digest(), vector)?;
                    }
                    batch.commit()
                })?;
                done += keys.len();
            }
        }
    }

    pub(crate) fn embed_in_background(&self) {
        let Some(mut command) = self.model().and_then(|_| program()) else {
            return;
        };
        command.arg("pending").arg(&self.project.root).env("ALFRED_HOME", &self.environment.state_home);
        command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        if let Ok(mut child) = sys::own_group(&mut command).spawn() {
            // A server would otherwise gather dead children.
            std::thread::spawn(move || child.wait());
        }
    }
}
