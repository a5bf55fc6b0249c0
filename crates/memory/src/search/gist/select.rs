//! The part of a gist that is shown for a query.

use foldhash::HashMap;

use super::{Gist, Sentence};
use crate::search::excerpt::passage;
use crate::search::{Query, is_heading, relevance};
use crate::terms::cues;

/// What stands for the sentences that are left out, and the space before a sentence.
const GAP: &str = " …";
const JOINT: usize = GAP.len() + 1;

impl Gist {
    /// The remark that has most of `query`, if any has some or there is no conclusion.
    pub(crate) fn remark_on(&self, query: &Query) -> Option<&str> {
        let weights = relevance::weights(query);
        let worths = self.remarks.iter().map(|remark| (remark.worth(&weights), remark.text.as_str()));
        worths
            .filter(|&(worth, _)| worth > 0.0 || self.sentences.is_empty())
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, text)| text)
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
        let lead = sentences.iter().position(|sentence| sentence.substance > 1 || cues::denies(&sentence.text));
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
            let announced = Some(at + 1).filter(|_| sentences[at].is_heading());
            let mut following = (1..sentences.len()).filter(|&at| kept[at - 1] && sentences[at].substance > 0);
            next = (announced.filter(is_free).or(lead.filter(is_free)))
                .or_else(|| best(&weights, &mut (0..sentences.len()).filter(is_free)))
                .or_else(|| following.find(is_free));
        }
        // A heading says nothing without what it heads.
        for at in (0..sentences.len()).rev().filter(|&at| at != first && sentences[at].is_heading()) {
            kept[at] &= kept.get(at + 1) == Some(&true);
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
                has_gap |= sentence.substance > 0 && !text.is_empty();
            }
        }
        text.trim_start().to_owned() + if has_gap { GAP } else { "" }
    }
}

impl Sentence {
    fn is_heading(&self) -> bool {
        is_heading(&self.text)
    }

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
    use crate::memory::Memory;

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
