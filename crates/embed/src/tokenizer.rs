//! BERT's WordPiece tokenizer.

use anyhow::{Context, Result};
use foldhash::HashMap;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const LONGEST_WORD: usize = 100;

pub(crate) struct Tokenizer {
    vocabulary: HashMap<String, u32>,
    lower_case: bool,
    /// An English model finds all texts in other scripts alike, which would be worse than no model.
    is_english: bool,
    start: u32,
    end: u32,
    unknown: u32,
}

#[derive(Deserialize)]
struct File {
    normalizer: Normalizer,
    model: WordPiece,
}

#[derive(Deserialize)]
struct Normalizer {
    lowercase: bool,
}

#[derive(Deserialize)]
struct WordPiece {
    vocab: HashMap<String, u32>,
}

impl Tokenizer {
    pub(crate) fn parse(json: &str) -> Result<Self> {
        let file: File = serde_json::from_str(json).context("expected a WordPiece tokenizer")?;
        let vocabulary = file.model.vocab;
        let special = |name| vocabulary.get(name).copied().with_context(|| format!("the vocabulary has no {name}"));
        Ok(Self {
            lower_case: file.normalizer.lowercase,
            is_english: vocabulary.keys().filter(|piece| piece.is_ascii()).count() * 10 > vocabulary.len() * 9,
            start: special("[CLS]")?,
            end: special("[SEP]")?,
            unknown: special("[UNK]")?,
            vocabulary,
        })
    }

    /// At most `limit` tokens, markers included. None for a text that the model cannot read.
    pub(crate) fn encode(&self, text: &str, limit: usize) -> Vec<u32> {
        let text = if self.lower_case {
            text.to_lowercase().nfd().filter(|&character| !is_combining_mark(character)).collect()
        } else {
            text.to_owned()
        };
        let letters = || text.chars().filter(|character| character.is_alphabetic());
        if self.is_english && letters().filter(|letter| !letter.is_ascii()).count() * 4 >= letters().count() {
            return Vec::new();
        }
        let mut tokens = vec![self.start];
        let stands_alone =
            |character: char| !character.is_alphanumeric() || ('\u{3400}'..='\u{9fff}').contains(&character);
        for run in text.split_inclusive(stands_alone) {
            let word = run.strip_suffix(stands_alone).unwrap_or(run);
            self.push_word(word, &mut tokens);
            let sign = run[word.len()..].trim_matches(|mark: char| mark.is_whitespace() || mark.is_control());
            self.push_word(sign, &mut tokens);
        }
        tokens.truncate(limit - 1);
        tokens.push(self.end);
        tokens
    }

    /// The longest known piece first. A word that pieces do not cover is unknown as a whole.
    fn push_word(&self, word: &str, tokens: &mut Vec<u32>) {
        let before = tokens.len();
        let mut rest = word;
        while !rest.is_empty() {
            let prefix = if rest.len() < word.len() { "##" } else { "" };
            let mut ends =
                (1..=rest.len()).rev().filter(|&end| word.len() <= LONGEST_WORD && rest.is_char_boundary(end));
            let Some((end, &token)) =
                ends.find_map(|end| Some((end, self.vocabulary.get(&[prefix, &rest[..end]].concat())?)))
            else {
                tokens.truncate(before);
                return tokens.push(self.unknown);
            };
            tokens.push(token);
            rest = &rest[end..];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_become_their_longest_pieces() {
        let json = r###"{"normalizer": {"lowercase": true}, "model": {"vocab":
            {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "cafe": 3, "un": 4, "##do": 5, "##d": 6, "!": 7}}}"###;
        let tokenizer = Tokenizer::parse(json).unwrap();
        assert_eq!(tokenizer.encode("Café\tundo! undone", 99), [1, 3, 4, 5, 7, 0, 2]);
        assert_eq!(tokenizer.encode("undo undo", 4), [1, 4, 5, 2]);
        assert!(tokenizer.encode("undo 명령을 실행해", 99).is_empty());
    }
}
