//! The sentence model behind hybrid recall: its download, and a small runtime for BERT encoders.
//!
//! Only the `alfred-hooks-embed` binary uses this crate, so no hook pays for it.

mod bert;
mod download;
mod tokenizer;
mod weights;

use std::path::Path;

use alfred_base::files;
use anyhow::{Context, Result};
use bert::Bert;
pub use download::{DEFAULT_MODEL, download};
use serde::Deserialize;
use tokenizer::Tokenizer;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const WEIGHTS: &str = "model.safetensors";
/// Optional: without it, tokens are averaged.
const POOLING: &str = "1_Pooling/config.json";

/// The start of a memory says what it is about, and time grows with every token.
const MOST_TOKENS: usize = 128;
/// Texts go through each layer together, so that its weights are read once for all of them.
const TEXTS_PER_PASS: usize = 16;

/// A model in the layout of the sentence-transformers library.
pub struct Model {
    tokenizer: Tokenizer,
    bert: Bert,
    pooling: Pooling,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pooling {
    pooling_mode_cls_token: bool,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let load = || -> Result<Self> {
            let read = |name| files::read_text(&folder.join(name)).with_context(|| format!("cannot read {name}"));
            let pooling = files::if_present(files::read_text(&folder.join(POOLING)))?;
            Ok(Self {
                bert: Bert::load(&read(CONFIG)?, &folder.join(WEIGHTS))?,
                tokenizer: Tokenizer::parse(&read(TOKENIZER)?).context(TOKENIZER)?,
                pooling: serde_json::from_str(pooling.as_deref().unwrap_or("{}")).context(POOLING)?,
            })
        };
        load().with_context(|| format!("{} holds no BERT sentence model like {DEFAULT_MODEL}", folder.display()))
    }

    /// A vector for each text, which is empty if the text is in a script that the model cannot read.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let width = self.bert.width();
        let mut vectors = Vec::new();
        for texts in texts.chunks(TEXTS_PER_PASS) {
            let limit = MOST_TOKENS.min(self.bert.most_tokens());
            let sequences: Vec<Vec<u32>> = texts.iter().map(|text| self.tokenizer.encode(text, limit)).collect();
            let states = self.bert.encode(&sequences)?;
            let mut tokens = states.chunks(width);
            for sequence in &sequences {
                // Only the direction counts, so a sum serves as the mean.
                let mut vector = vec![0.0; if sequence.is_empty() { 0 } else { width }];
                for (place, token) in tokens.by_ref().take(sequence.len()).enumerate() {
                    if place == 0 || !self.pooling.pooling_mode_cls_token {
                        bert::add(&mut vector, token);
                    }
                }
                vectors.push(vector);
            }
        }
        Ok(vectors)
    }
}
