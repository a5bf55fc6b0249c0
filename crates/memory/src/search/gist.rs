//! What a memory comes to: for a turn, its request, the user's remarks and its conclusion. Relevance
//! is judged on this, and the model is shown the part of it that fits the prompt.

use alfred_base::text;
use foldhash::HashMap;

use super::excerpt::passage;
use super::sentences::pieces;
use super::{Query, relevance};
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
/// What stands for the sentences that are left out, and the space before a sentence.
const GAP: &str = " …";
const JOINT: usize = GAP.len() + 1;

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
    /// Whether it has a specific word, which "All tests pass." has not.
    has_subject: bool,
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
            let sentence = gist.note(text::one_line(&remark.text, REMARK_LENGTH), 1.0);
            gist.remarks.push(sentence);
        }
        for path in turn.artifacts.files_changed.iter().take(MOST_FILES) {
            gist.note(path.rsplit('/').next().unwrap_or(path).to_owned(), 1.0);
        }
        let is_statement = (conclusion.len()..=REQUEST_LENGTH).contains(&turn.prompt.len());
        let request = text::one_line(&turn.prompt, REQUEST_LENGTH);
        gist.request = gist.note(request, if is_statement { 1.0 } else { REQUEST_SHARE }).text;
        gist
    }

    /// Puts the passage of the whole memory that fits `query` best in place of the conclusion.
    pub(super) fn add_passage(&mut self, memory: &Memory, query: &Query) {
        self.terms.clear();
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

    /// The remark that has most of `query`, if any has some.
    pub(crate) fn remark_on(&self, query: &Query) -> Option<&str> {
        let weights = relevance::weights(query);
        let worths = self.remarks.iter().map(|remark| (remark.worth(&weights), remark.text.as_str()));
        worths.filter(|&(worth, _)| worth > 0.0).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, text)| text)
    }

    /// The conclusion in at most `limit` bytes. If it is longer: the sentences that have most of
    /// `query` and the first that says anything, then those that follow them.
    pub(crate) fn conclusion(&self, query: &Query, limit: usize) -> String {
        let sentences = &self.sentences;
        if sentences.iter().map(|sentence| sentence.text.len() + 1).sum::<usize>() <= limit {
            return self.join(&vec![true; sentences.len()]);
        }
        let mut weights = relevance::weights(query);
        let best = |weights: &HashMap<i64, f32>, places: &mut dyn DoubleEndedIterator<Item = usize>| {
            let worths = places.rev().map(|at| (at, sentences[at].worth(weights))).filter(|&(_, worth)| worth > 0.0);
            worths.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
        };
        let lead = sentences.iter().position(|sentence| sentence.has_subject || cues::denies(&sentence.text));
        let first = best(&weights, &mut (0..sentences.len())).or(lead).unwrap_or(0);
        let mut room = limit.saturating_sub(GAP.len());
        let fits = |at: usize, room| sentences[at].text.len() + JOINT <= room;
        if !fits(first, room) {
            let text = &sentences[first].text;
            return if text.contains('\n') { cut(text, limit) } else { passage(text, query, limit) };
        }
        let mut kept = vec![false; sentences.len()];
        let mut next = Some(first);
        while let Some(at) = next {
            kept[at] = true;
            room -= sentences[at].text.len() + JOINT;
            weights.retain(|term, _| !sentences[at].terms.contains(term));
            let is_free = |at: &usize| !kept.get(*at).unwrap_or(&true) && fits(*at, room);
            let announced = Some(at + 1).filter(|_| sentences[at].text.ends_with(':'));
            let mut following = (1..sentences.len()).filter(|&at| kept[at - 1] && sentences[at].has_subject);
            next = (announced.filter(is_free).or(lead.filter(is_free)))
                .or_else(|| best(&weights, &mut (0..sentences.len()).filter(is_free)))
                .or_else(|| following.find(is_free));
        }
        self.join(&kept)
    }

    fn join(&self, kept: &[bool]) -> String {
        let (mut text, mut has_gap) = (String::new(), false);
        for (sentence, &is_kept) in self.sentences.iter().zip(kept) {
            if is_kept {
                text += if std::mem::take(&mut has_gap) { GAP } else { "" };
                text.push(if sentence.starts_line { '\n' } else { ' ' });
                text += &sentence.text;
            } else {
                has_gap |= sentence.has_subject && !text.is_empty();
            }
        }
        text.trim_start().to_owned() + if has_gap { GAP } else { "" }
    }

    fn add_sentence(&mut self, text: &str, starts_line: bool) {
        let sentence = self.note(text.to_owned(), 1.0);
        self.sentences.push(Sentence { starts_line, ..sentence });
    }

    fn note(&mut self, text: String, share: f32) -> Sentence {
        let (mut terms, mut has_subject) = (Vec::new(), false);
        for_each_term(&text, |term| {
            let evidence = term.evidence();
            if evidence > 0.0 {
                self.terms.entry(term.hash()).or_insert(GistTerm { evidence, share });
                terms.push(term.hash());
                has_subject |= evidence > 0.5 && term.text.contains(char::is_alphabetic);
            }
        });
        terms.sort_unstable();
        terms.dedup();
        Sentence { text, starts_line: true, terms, has_subject }
    }
}

impl Sentence {
    fn worth(&self, weights: &HashMap<i64, f32>) -> f32 {
        self.terms.iter().filter_map(|term| weights.get(term)).sum()
    }
}

/// The start of a block of code, with its line breaks.
fn cut(text: &str, limit: usize) -> String {
    format!("{}…", &text[..text.floor_char_boundary(limit.saturating_sub('…'.len_utf8()))])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_conclusion_fits_and_holds_the_match(before in "[a-wA 한.\n]{0,900}", after in "[a-wA é.:\n]{0,900}", limit in 60..400_usize) {
            let mut query = Query::new("zyzzyx", jiff::Timestamp::UNIX_EPOCH);
            query.terms[0].frequency = 1;
            let gist = Gist::of(&Memory { text: format!("{before} Zyzzyx {after}"), ..Memory::default() });
            let conclusion = gist.conclusion(&query, limit);
            prop_assert!(conclusion.len() <= limit && conclusion.contains("Zyzzyx"), "{conclusion}");
        }
    }
}
