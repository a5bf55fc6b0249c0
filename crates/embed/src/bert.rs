//! The forward pass of a BERT encoder. A matrix is a slice of rows, one for each token.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::weights::{WEIGHTS, Weights};

pub(crate) const CONFIG: &str = "config.json";

/// Rows of a weight matrix are read in blocks of about this many values, which stay in the cache.
const BLOCK: usize = 48 << 10;

pub(crate) struct Bert {
    config: Config,
    weights: Weights,
}

#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_act: String,
    hidden_size: u16,
    intermediate_size: u16,
    num_attention_heads: u16,
    num_hidden_layers: u16,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
}

/// Values with the distance between two rows, and between two columns.
#[derive(Clone, Copy)]
struct Strided<'a>(&'a [f32], usize, usize);

impl Bert {
    pub(crate) fn load(config: &str, weights: &Path) -> Result<Self> {
        let config: Config = serde_json::from_str(config).context(CONFIG)?;
        ensure!(
            config.model_type == "bert" && config.hidden_act.starts_with("gelu"),
            "its type is {}",
            config.model_type
        );
        ensure!(
            config.hidden_size > 0
                && config.intermediate_size > 0
                && config.hidden_size.is_multiple_of(config.num_attention_heads)
                && config.max_position_embeddings > 2,
            "its sizes do not fit together"
        );
        Ok(Self { config, weights: Weights::open(weights).with_context(|| format!("cannot read {WEIGHTS}"))? })
    }

    pub(crate) fn width(&self) -> usize {
        self.config.hidden_size.into()
    }

    pub(crate) fn most_tokens(&self) -> usize {
        self.config.max_position_embeddings
    }

    /// The last layer's state of every token of every sequence.
    pub(crate) fn encode(&self, sequences: &[Vec<u32>]) -> Result<Vec<f32>> {
        let (width, inner) = (self.width(), usize::from(self.config.intermediate_size));
        let mut states = self.look_up(sequences)?;
        if states.is_empty() {
            return Ok(states);
        }
        self.normalize("embeddings", &mut states)?;
        for layer in 0..self.config.num_hidden_layers {
            let name = |part| format!("encoder.layer.{layer}.{part}");
            let project = |part| self.linear(&name(part), &states, width, width);
            let (queries, keys) = (project("attention.self.query")?, project("attention.self.key")?);
            let attended = self.attend(sequences, &queries, &keys, &project("attention.self.value")?);
            add(&mut states, &self.linear(&name("attention.output.dense"), &attended, width, width)?);
            self.normalize(&name("attention.output"), &mut states)?;
            let mut hidden = self.linear(&name("intermediate.dense"), &states, width, inner)?;
            hidden.iter_mut().for_each(|value| *value = gelu(*value));
            add(&mut states, &self.linear(&name("output.dense"), &hidden, inner, width)?);
            self.normalize(&name("output"), &mut states)?;
        }
        Ok(states)
    }

    fn look_up(&self, sequences: &[Vec<u32>]) -> Result<Vec<f32>> {
        let width = self.width();
        let (mut states, mut row) = (Vec::new(), vec![0.0; width]);
        for (position, &token) in sequences.iter().flat_map(|sequence| sequence.iter().enumerate()) {
            let start = states.len();
            states.resize(start + width, 0.0);
            for (table, index) in [("word", token as usize), ("position", position), ("token_type", 0)] {
                self.weights.read(&format!("embeddings.{table}_embeddings.weight"), index * width, &mut row)?;
                add(&mut states[start..], &row);
            }
        }
        Ok(states)
    }

    fn linear(&self, name: &str, input: &[f32], inputs: usize, outputs: usize) -> Result<Vec<f32>> {
        let tokens = input.len() / inputs;
        let mut output = self.vector(&format!("{name}.bias"), outputs)?.repeat(tokens);
        let rows_per_block = (BLOCK / inputs).max(tokens).min(outputs).max(1);
        let mut block = vec![0.0; rows_per_block * inputs];
        for first in (0..outputs).step_by(rows_per_block) {
            let rows = rows_per_block.min(outputs - first);
            self.weights.read(&format!("{name}.weight"), first * inputs, &mut block[..rows * inputs])?;
            let (left, right) = (Strided(input, inputs, 1), Strided(&block, 1, inputs));
            multiply_add([tokens, inputs, rows], left, right, &mut output[first..], outputs);
        }
        Ok(output)
    }

    fn attend(&self, sequences: &[Vec<u32>], queries: &[f32], keys: &[f32], values: &[f32]) -> Vec<f32> {
        let width = self.width();
        let head_width = width / usize::from(self.config.num_attention_heads);
        let scale = (head_width as f32).sqrt().recip();
        let mut output = vec![0.0; queries.len()];
        let mut start = 0;
        for tokens in sequences.iter().map(Vec::len).filter(|&tokens| tokens > 0) {
            for head in (start..start + width).step_by(head_width) {
                let mut scores = vec![0.0; tokens * tokens];
                let (left, right) = (Strided(&queries[head..], width, 1), Strided(&keys[head..], 1, width));
                multiply_add([tokens, head_width, tokens], left, right, &mut scores, tokens);
                for row in scores.chunks_mut(tokens) {
                    let largest = row.iter().copied().fold(f32::MIN, f32::max);
                    row.iter_mut().for_each(|score| *score = ((*score - largest) * scale).exp());
                    let sum: f32 = row.iter().sum();
                    row.iter_mut().for_each(|score| *score /= sum);
                }
                let (left, right) = (Strided(&scores, tokens, 1), Strided(&values[head..], width, 1));
                multiply_add([tokens, tokens, head_width], left, right, &mut output[head..], width);
            }
            start += tokens * width;
        }
        output
    }

    fn normalize(&self, name: &str, states: &mut [f32]) -> Result<()> {
        let width = self.width();
        let gains = self.vector(&format!("{name}.LayerNorm.weight"), width)?;
        let biases = self.vector(&format!("{name}.LayerNorm.bias"), width)?;
        for row in states.chunks_mut(width) {
            let mean = row.iter().sum::<f32>() / width as f32;
            let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / width as f32;
            let scale = (variance + self.config.layer_norm_eps).sqrt().recip();
            for ((value, gain), bias) in row.iter_mut().zip(&gains).zip(&biases) {
                *value = (*value - mean) * scale * gain + bias;
            }
        }
        Ok(())
    }

    fn vector(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        let mut vector = vec![0.0; length];
        self.weights.read(name, 0, &mut vector)?;
        Ok(vector)
    }
}

pub(crate) fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// The tanh form, written with one exponential. It is within 0.0005 of the exact function.
fn gelu(value: f32) -> f32 {
    value / (1.0 + (-1.595_769 * (value + 0.044_715 * value.powi(3))).exp())
}

/// Adds the product of `left` (`rows` by `depth`) and `right` (`depth` by `columns`) to `output`.
#[expect(unsafe_code, reason = "the library takes pointers")]
fn multiply_add(
    [rows, depth, columns]: [usize; 3],
    left: Strided<'_>,
    right: Strided<'_>,
    output: &mut [f32],
    output_stride: usize,
) {
    let holds = |Strided(values, down, across): Strided<'_>, rows: usize, columns: usize| {
        rows > 0 && columns > 0 && (rows - 1) * down + (columns - 1) * across < values.len()
    };
    assert!(holds(left, rows, depth) && holds(right, depth, columns));
    assert!(holds(Strided(output, output_stride, 1), rows, columns) && output_stride >= columns);
    // SAFETY: the assertions put every element inside its slice, and keep the output's rows apart.
    unsafe {
        matrixmultiply::sgemm(
            rows,
            depth,
            columns,
            1.0,
            left.0.as_ptr(),
            left.1.cast_signed(),
            left.2.cast_signed(),
            right.0.as_ptr(),
            right.1.cast_signed(),
            right.2.cast_signed(),
            1.0,
            output.as_mut_ptr(),
            output_stride.cast_signed(),
            1,
        );
    }
}
