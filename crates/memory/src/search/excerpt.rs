//! The part of a long memory that is worth showing for a query.

use alfred_base::text::one_line;
use memchr::memmem;

use super::Query;
use crate::memory::Memory;
use crate::terms::Rarity;

/// The query's rarest terms are looked for, each this many times.
const TERMS: usize = 12;
const PLACES_PER_TERM: usize = 32;

/// `memory` on one line of at most `limit` bytes.
pub(crate) fn excerpt(memory: &Memory, query: &Query, limit: usize) -> String {
    const ASKED: &str = "Asked: ";
    const ANSWERED: &str = " Answered: ";
    let Some(turn) = memory.turn.as_ref().filter(|turn| !turn.answer.is_empty()) else {
        return passage(&memory.text, query, limit);
    };
    let room = limit.saturating_sub(ASKED.len() + ANSWERED.len());
    let with_remarks = memory.text.strip_suffix(&turn.answer).unwrap_or(&turn.prompt).trim_end();
    let prompt = passage(with_remarks, query, room.saturating_sub(turn.answer.len()).max(room / 3));
    let answer = passage(&turn.answer, query, room.saturating_sub(prompt.len()));
    format!("{ASKED}{prompt}{ANSWERED}{answer}")
}

pub(super) fn passage(text: &str, query: &Query, limit: usize) -> String {
    if text.len() <= limit {
        return one_line(text, usize::MAX);
    }
    let width = limit.saturating_sub(2 * '…'.len_utf8());
    let start = sentence_start(text, best_place(text, query, width * 3 / 4), width / 4);
    let start = start.min(sentence_start(text, text.len() - width, 0));
    let end = text.floor_char_boundary(start + width);
    let cut = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{}{}", cut(start > 0), one_line(&text[start..end], usize::MAX), cut(end < text.len()))
}

/// Where the run of `width` bytes starts that holds most of the query.
fn best_place(text: &str, query: &Query, width: usize) -> usize {
    let lower_case = text.to_ascii_lowercase();
    let terms = query.terms.iter().filter(|term| term.frequency > 0 && term.rarity != Rarity::Filler);
    let mut places = Vec::new();
    for (rank, term) in terms.take(TERMS).enumerate() {
        // A stem may end in a letter that the word lacks.
        let stem = term.text.strip_suffix(['i', 'e']).filter(|stem| stem.len() > 2).unwrap_or(&term.text);
        places.extend(memmem::find_iter(lower_case.as_bytes(), stem).take(PLACES_PER_TERM).map(|at| (at, rank)));
    }
    places.sort_unstable();
    let worth = |first: &usize| {
        let within = places[*first..].iter().take_while(|(at, _)| *at < places[*first].0 + width);
        let ranks = within.fold(0_u32, |ranks, (_, rank)| ranks | 1 << rank);
        (0..TERMS).filter(|rank| ranks >> rank & 1 == 1).map(|rank| 2 * TERMS - rank).sum::<usize>()
    };
    (0..places.len()).rev().max_by_key(worth).map_or(0, |first| places[first].0)
}

/// The start of the sentence around `at`, or of a word, at most `reach` bytes back.
fn sentence_start(text: &str, at: usize, reach: usize) -> usize {
    let at = text.ceil_char_boundary(at);
    if at <= reach {
        return 0;
    }
    let floor = text.ceil_char_boundary(at - reach);
    let before = &text[floor..at];
    let boundary = before.rfind('\n').max(before.rfind(". ")).or(before.find(' '));
    boundary.map_or(floor, |boundary| floor + boundary + 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_passage_fits_and_holds_the_match(before in "[a-w 한.\n]{0,900}", after in "[a-w é.\n]{0,900}", limit in 60..400_usize) {
            let mut query = Query::new("zyzzyx", jiff::Timestamp::UNIX_EPOCH);
            query.terms[0].frequency = 1;
            let passage = passage(&format!("{before} Zyzzyx {after}"), &query, limit);
            prop_assert!(passage.len() <= limit && passage.contains("Zyzzyx") && !passage.contains('\n'), "{passage}");
        }
    }
}
