//! What a memory comes to: for a turn, its request, the user's remarks and its conclusion. Relevance
//! is judged on this, and the model is shown the part of it that fits the prompt.

mod select;

use alfred_base::text;
use foldhash::HashMap;

use super::Query;
use super::excerpt::passage;
use super::sentences::pieces;
use crate::memory::{Memory, TurnEnd};
use crate::terms::{cues, for_each_term};

/// A request says what it is about in this many characters.
const REQUEST_LENGTH: usize = 200;
const MOST_REMARKS: usize = 8;
const REMARK_LENGTH: usize = 300;
const MOST_FILES: usize = 20;
/// Of a text that is no turn, this many bytes are read.
const TEXT_LENGTH: usize = 4000;
const PASSAGE_LENGTH: usize = 400;
/// What a word counts for when only the request has it: that the same was asked says little.
const REQUEST_SHARE: f32 = 0.5;
/// The same for a short prompt that got a shorter answer, and so may have stated a fact.
const STATEMENT_SHARE: f32 = 0.65;

#[derive(Debug, Default)]
pub(crate) struct Gist {
    /// The start of a turn's prompt, on one line.
    pub(crate) request: String,
    remarks: Vec<Sentence>,
    /// The conclusion, or all of a memory that is no turn.
    sentences: Vec<Sentence>,
    /// By hash, without filler.
    pub(super) terms: HashMap<i64, GistTerm>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct GistTerm {
    pub(super) evidence: f32,
    /// How much of its weight it has where it stands.
    pub(super) share: f32,
}

#[derive(Debug)]
struct Sentence {
    text: String,
    starts_line: bool,
    terms: Vec<i64>,
    /// How many specific words it has. "All tests pass." has none.
    substance: usize,
}

impl Gist {
    pub(crate) fn of(memory: &Memory) -> Self {
        let mut gist = Self::default();
        let Some(turn) = &memory.turn else {
            for piece in pieces(&text::clip(&memory.text, TEXT_LENGTH)) {
                gist.add_sentence(piece.text, piece.starts_line);
            }
            return gist;
        };
        // The last message of a turn that failed is the client's error.
        let conclusion = if turn.outcome == TurnEnd::Failed { "" } else { &turn.conclusion };
        for piece in pieces(conclusion) {
            if piece.is_code {
                gist.add_sentence(piece.text, true);
            } else if piece.text.contains(char::is_alphanumeric) && !cues::narrates(piece.text) {
                gist.add_sentence(&piece.text.replace("**", ""), piece.starts_line);
            }
        }
        // It announced a call that never came.
        gist.sentences.pop_if(|last| last.text.ends_with(':'));
        for remark in turn.remarks.iter().rev().take(MOST_REMARKS).rev() {
            let sentence = gist.note(text::one_line(&remark.in_full(), REMARK_LENGTH), 1.0);
            gist.remarks.push(sentence);
        }
        for path in turn.artifacts.files_changed.iter().take(MOST_FILES) {
            gist.note(path.rsplit('/').next().unwrap_or(path).to_owned(), 1.0);
        }
        let is_statement = (conclusion.len()..=REQUEST_LENGTH).contains(&turn.prompt.len());
        let request = text::one_line(from_title(&turn.prompt), REQUEST_LENGTH);
        gist.request = gist.note(request, if is_statement { STATEMENT_SHARE } else { REQUEST_SHARE }).text;
        gist
    }

    /// Puts the passage of the whole memory that fits `query` best in place of the conclusion.
    pub(super) fn focus_on(&mut self, memory: &Memory, query: &Query) {
        self.sentences.clear();
        self.add_sentence(&passage(&memory.text, query, PASSAGE_LENGTH), true);
    }

    /// Whether there is nothing but a request.
    pub(crate) fn is_empty(&self) -> bool {
        self.sentences.is_empty() && self.remarks.is_empty()
    }

    /// The hashes of its specific words.
    pub(crate) fn subject(&self) -> impl Iterator<Item = i64> {
        self.terms.iter().filter(|(_, term)| term.evidence > 0.5).map(|(&hash, _)| hash)
    }

    pub(crate) fn has(&self, term: i64) -> bool {
        self.terms.contains_key(&term)
    }

    /// The user's remarks, in order.
    pub(crate) fn remarks(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.remarks.iter().map(|remark| remark.text.as_str())
    }

    pub(crate) fn sentences(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.sentences.iter().map(|sentence| sentence.text.as_str())
    }

    fn add_sentence(&mut self, text: &str, starts_line: bool) {
        let sentence = self.note(text.to_owned(), 1.0);
        self.sentences.push(Sentence { starts_line, ..sentence });
    }

    fn note(&mut self, text: String, share: f32) -> Sentence {
        let (mut terms, mut substance) = (Vec::new(), 0);
        for_each_term(&text, |term| {
            let evidence = term.evidence();
            if evidence > 0.0 {
                self.terms.entry(term.hash()).or_insert(GistTerm { evidence, share });
                terms.push(term.hash());
                substance += usize::from(evidence > 0.5 && term.text.contains(char::is_alphabetic));
            }
        });
        terms.sort_unstable();
        terms.dedup();
        Sentence { text, starts_line: true, terms, substance }
    }
}

/// A pasted document from its title on, without the line that introduces it.
fn from_title(prompt: &str) -> &str {
    let parts = prompt.split_once(":\n").filter(|(line, _)| line.len() < REQUEST_LENGTH / 4);
    parts.and_then(|(_, document)| document.trim_start().strip_prefix("# ")).unwrap_or(prompt)
}
