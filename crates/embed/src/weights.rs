//! A safetensors file, read a tensor at a time so that the model is never in memory as a whole.

use std::fs::File;
use std::path::Path;

use alfred_base::sys::Positioned;
use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use serde::Deserialize;

pub(crate) const WEIGHTS: &str = "model.safetensors";
const LONGEST_HEADER: u64 = 16 << 20;

pub(crate) struct Weights {
    file: File,
    data_start: u64,
    tensors: HashMap<String, Tensor>,
}

/// The defaults let the header's `__metadata__` member pass.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Tensor {
    dtype: String,
    data_offsets: [u64; 2],
}

impl Weights {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let mut length = [0; 8];
        file.read_exact_at(&mut length, 0)?;
        let length = u64::from_le_bytes(length);
        ensure!(length <= LONGEST_HEADER, "it is not a safetensors file");
        let mut header = vec![0; length as usize];
        file.read_exact_at(&mut header, 8)?;
        let tensors: HashMap<String, Tensor> = serde_json::from_slice(&header)?;
        let data_length = file.metadata()?.len() - 8 - length;
        ensure!(tensors.values().all(|tensor| tensor.data_offsets[1] <= data_length), "it is cut short");
        Ok(Self { file, data_start: 8 + length, tensors })
    }

    /// Fills `values` from the tensor `name`, starting at its value number `first`.
    pub(crate) fn read(&self, name: &str, first: usize, values: &mut [f32]) -> Result<()> {
        let tensor = self.tensors.get(name).or_else(|| self.tensors.get(&format!("bert.{name}")));
        let Tensor { dtype, data_offsets: [start, end] } =
            tensor.with_context(|| format!("the model has no {name}"))?;
        ensure!(dtype == "F32", "the model's weights are {dtype}, and only F32 is supported");
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
        let start = start.saturating_add(4 * first as u64);
        ensure!(
            start.saturating_add(bytes.len() as u64) <= *end,
            "the model's {name} is smaller than its configuration says"
        );
        Ok(self.file.read_exact_at(bytes, self.data_start + start)?)
    }
}
