//! The link to the sentence model, which only ever runs in a program of its own.

use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Instant;

use alfred_base::{files, process};
use anyhow::Result;

use crate::Memories;
use crate::memories::TIMEOUT;

/// The sibling binary.
pub const PROGRAM: &str = "alfred-hooks-embed";
/// A model reads no more than the start of a text, and this much fits in a pipe unread.
const TEXT_LENGTH: usize = 2000;
const MEMORIES_PER_BATCH: usize = 64;

/// What a query means to a model.
pub(crate) struct Meaning {
    pub(crate) model: PathBuf,
    pub(crate) vector: Vec<u8>,
}

/// A query that the model is working on.
pub(crate) struct Pending {
    model: PathBuf,
    child: Child,
}

/// Gives each text's vector, as [`quantize`] writes it, or an empty one for a text that it cannot read.
pub type Embedder<'a> = &'a dyn Fn(&[&str]) -> Result<Vec<Vec<u8>>>;

/// A vector's direction, in one signed byte for each dimension.
pub fn quantize(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

impl Meaning {
    /// The cosine of the angle to a stored vector.
    pub(crate) fn similarity(&self, other: &[u8]) -> f32 {
        let dot = |a: &[u8], b: &[u8]| {
            let products = a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
            products.fold(0, i32::wrapping_add) as f32
        };
        dot(&self.vector, other) / (dot(&self.vector, &self.vector) * dot(other, other)).sqrt().max(1.0)
    }
}

impl Pending {
    /// `None` if the model fails or is late, which leaves the ranking to words alone.
    pub(crate) fn wait(mut self, deadline: Instant) -> Option<Meaning> {
        let mut stdout = self.child.stdout.take()?;
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let mut vector = Vec::new();
            stdout.read_to_end(&mut vector).map(|_| sender.send(vector))
        });
        let vector = receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?;
        (!vector.is_empty()).then(|| Meaning { model: self.model.clone(), vector })
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Why the model in `folder` cannot be run.
pub(crate) fn fault(folder: &Path) -> Option<String> {
    if !process::sibling(PROGRAM).is_ok_and(|program| program.exists()) {
        Some(format!("{PROGRAM} is not installed beside alfred-hooks; install alfred-hooks again"))
    } else {
        (!folder.is_dir()).then(|| format!("{} is gone; run `alfred-hooks memory embed` again", folder.display()))
    }
}

impl Memories<'_> {
    /// The folder of the model that this workspace uses.
    pub fn model(&self) -> Option<PathBuf> {
        fs::read(self.folder.model_choice()).ok().map(|path| OsStr::from_bytes(&path).into())
    }

    /// Chooses the model, or none.
    pub fn set_model(&self, folder: Option<&Path>) -> Result<()> {
        let choice = self.folder.model_choice();
        match folder {
            Some(folder) => files::replace_private(&choice, folder.as_os_str().as_bytes())?,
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

    /// Starts the model on `text`, if there is a model.
    pub(crate) fn ask_model(&self, text: &str) -> Option<Pending> {
        let model = self.model()?;
        let child = program()?.arg("query").arg(&model).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
        let mut pending = Pending { model, child };
        pending.child.stdin.take()?.write_all(start_of(text).as_bytes()).ok()?;
        Some(pending)
    }

    pub(crate) fn embed_in_background(&self) {
        let Some(mut command) = self.model().and_then(|_| program()) else {
            return;
        };
        command.arg("pending").arg(&self.project.root).env("ALFRED_HOME", &self.environment.state_home);
        if let Ok(mut child) = command.current_dir("/").process_group(0).spawn() {
            // A server would otherwise gather dead children.
            std::thread::spawn(move || child.wait());
        }
    }
}

fn program() -> Option<Command> {
    let mut command = Command::new(process::sibling(PROGRAM).ok()?);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    Some(command)
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(TEXT_LENGTH)]
}
