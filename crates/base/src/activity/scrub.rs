//! Removes forgotten text from the logs.

use std::hash::BuildHasher;
use std::io;
use std::path::PathBuf;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use super::{Item, Log, names, records};
use crate::sys::Positioned;

/// A recorded text quotes a forgotten one if they share this many words in a row. Comparing words
/// sees through the cuts, quotes and folded spaces of an excerpt.
const QUOTE_WORDS: usize = 5;
const PLACEHOLDER: &str = "[forgotten]";

/// A memory that is being forgotten.
#[derive(Clone, Copy, Debug)]
pub struct Forgotten<'a> {
    /// The turn that it was captured from, or empty.
    pub prompt_id: &'a str,
    pub text: &'a str,
}

/// Overwrites the texts of the forgotten turns, and any text that quotes a forgotten one, in the
/// logs in these state folders. Counts and times stay.
///
/// Bytes are replaced where they lie, so hooks can go on appending meanwhile.
pub fn scrub(states: &[PathBuf], forgotten: &[Forgotten<'_>]) -> io::Result<()> {
    let turns: HashSet<&str> = forgotten.iter().map(|memory| memory.prompt_id).filter(|id| !id.is_empty()).collect();
    let quotes = Quotes::of(forgotten);
    let mut bytes = Vec::new();
    for state in states {
        for mut segment in Log::open_with(state, true)?.segments {
            segment.read_new(&mut bytes)?;
            for record in records(&bytes).flatten() {
                let is_forgotten = turns.contains(record.prompt_id);
                for text in record.items().filter_map(free_text).filter(|text| is_forgotten || quotes.occur_in(text)) {
                    let offset = text.as_ptr().addr() - bytes.as_ptr().addr();
                    segment.file.write_all_at(blank(text.len()).as_bytes(), offset as u64)?;
                }
            }
        }
    }
    Ok(())
}

fn free_text(item: Item<'_>) -> Option<&str> {
    let text = match item {
        Item::Step(step) => step.detail,
        Item::Note(name, text) if !names::is_impersonal(name) => text,
        Item::Fault(cause) => cause,
        Item::Note(..) | Item::Count(..) => "",
    };
    Some(text).filter(|text| !text.is_empty())
}

fn blank(length: usize) -> String {
    format!("{:length$}", if length < PLACEHOLDER.len() { "" } else { PLACEHOLDER })
}

/// Hashes of the runs of words in the forgotten texts.
#[derive(Default)]
struct Quotes {
    runs: HashSet<u64>,
    /// A text of fewer than [`QUOTE_WORDS`] words is one shorter run.
    lengths: HashSet<usize>,
}

impl Quotes {
    fn of(forgotten: &[Forgotten<'_>]) -> Self {
        let mut quotes = Self::default();
        for words in forgotten.iter().map(|memory| words(memory.text)).filter(|words| !words.is_empty()) {
            let length = words.len().min(QUOTE_WORDS);
            quotes.lengths.insert(length);
            quotes.runs.extend(words.windows(length).map(hash));
        }
        quotes
    }

    fn occur_in(&self, text: &str) -> bool {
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
