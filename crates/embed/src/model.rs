//! From texts to vectors.

use std::path::Path;

use alfred_base::files;
use anyhow::{Context, Result};
use serde_json::Value;

use crate::bert::{self, Bert, CONFIG};
use crate::tokenizer::Tokenizer;
use crate::weights::WEIGHTS;

pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub(crate) const TOKENIZER: &str = "tokenizer.json";
/// Optional: without it, tokens are averaged.
pub(crate) const POOLING: &str = "1_Pooling/config.json";

/// The start of a memory says what it is about, and time grows with every token.
const MOST_TOKENS: usize = 128;
/// Texts go through each layer together, so that its weights are read once for all of them.
const TEXTS_PER_PASS: usize = 16;

/// A model in the layout of the sentence-transformers library.
pub struct Model {
    tokenizer: Tokenizer,
    bert: Bert,
    pools_first_token: bool,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let load = || -> Result<Self> {
            let read = |name| files::read_text(&folder.join(name)).with_context(|| format!("cannot read {name}"));
            let pooling = files::if_present(files::read_text(&folder.join(POOLING)))?;
            let pooling: Value = serde_json::from_str(pooling.as_deref().unwrap_or("{}")).context(POOLING)?;
            Ok(Self {
                bert: Bert::load(&read(CONFIG)?, &folder.join(WEIGHTS))?,
                tokenizer: Tokenizer::parse(&read(TOKENIZER)?).context(TOKENIZER)?,
                pools_first_token: pooling["pooling_mode_cls_token"] == true,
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
                    if place == 0 || !self.pools_first_token {
                        bert::add(&mut vector, token);
                    }
                }
                vectors.push(vector);
            }
        }
        Ok(vectors)
    }
}
