//! Whether one text quotes another.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::FixedState;

/// A text quotes another if they share this many words in a row. Comparing words
/// sees through the cuts, quotes and folded spaces of an excerpt.
const QUOTE_WORDS: usize = 5;
/// Hashes of the runs of words in some texts.
#[derive(Default)]
pub struct Quotes {
    runs: HashSet<u64>,
    /// A text of fewer than [`QUOTE_WORDS`] words is one shorter run.
    lengths: HashSet<usize>,
}

impl Quotes {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut quotes = Self::default();
        for words in texts.into_iter().map(words).filter(|words| !words.is_empty()) {
            let length = words.len().min(QUOTE_WORDS);
            quotes.lengths.insert(length);
            quotes.runs.extend(words.windows(length).map(hash));
        }
        quotes
    }

    pub fn occur_in(&self, text: &str) -> bool {
        if self.runs.is_empty() {
            return false;
        }
        let words = words(text);
        self.lengths.iter().flat_map(|&length| words.windows(length)).any(|run| self.runs.contains(&hash(run)))
    }
}

/// Each letter outside ASCII counts as a word, since Chinese and Japanese have no spaces.
fn words(text: &str) -> Vec<u64> {
    let pieces =
        text.split(|c: char| !c.is_alphanumeric()).flat_map(|word| word.split_inclusive(|c: char| !c.is_ascii()));
    pieces.map(hash).collect()
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}
