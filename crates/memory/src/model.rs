//! The link to the sentence model, which only ever runs in a program of its own.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use alfred_base::process;
use alfred_base::sys::child;

/// The sibling binary.
pub const PROGRAM: &str = "alfred-hooks-embed";
/// A model reads no more than the start of a text.
const TEXT_LENGTH: usize = 2000;
const LONGEST_VECTOR: usize = 1 << 16;

/// What a query means to a model.
pub(crate) struct Meaning {
    pub(crate) model: PathBuf,
    pub(crate) vector: Vec<u8>,
}

/// A vector's direction, in one signed byte for each dimension.
pub fn quantize(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

impl Meaning {
    /// `None` if the model fails or is late, which leaves the ranking to words alone.
    pub(crate) fn of(text: &str, model: PathBuf, deadline: Instant) -> Option<Self> {
        let mut command = program()?;
        command.arg("query").arg(&model);
        let finished = child::run(command, start_of(text).as_bytes(), LONGEST_VECTOR, deadline).ok()?;
        let vector = finished.stdout.into_bytes();
        (finished.code == Some(0) && !vector.is_empty()).then_some(Self { model, vector })
    }

    /// The cosine of the angle to a stored vector.
    pub(crate) fn similarity(&self, other: &[u8]) -> f32 {
        let dot = |a: &[u8], b: &[u8]| {
            let products = a.iter().zip(b).map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()));
            products.fold(0, i32::wrapping_add) as f32
        };
        dot(&self.vector, other) / (dot(&self.vector, &self.vector) * dot(other, other)).sqrt().max(1.0)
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

pub(crate) fn program() -> Option<Command> {
    process::sibling(PROGRAM).ok().map(Command::new)
}

pub(crate) fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(TEXT_LENGTH)]
}
