//! Text as the pieces that are shown or left out whole: sentences, lines and blocks of code.

/// A piece of a text, without the space around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Piece<'a> {
    pub(super) text: &'a str,
    pub(super) starts_line: bool,
    pub(super) is_code: bool,
}

pub(super) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some(line) = rest.split_inclusive('\n').next() {
        let taken = match ["```", "~~~"].into_iter().find(|fence| line.trim_start().starts_with(fence)) {
            Some(fence) if line.matches(fence).count() == 1 => {
                let closing = rest[line.len()..].find(fence).map(|at| line.len() + at + fence.len());
                let block = &rest[..closing.unwrap_or(rest.len())];
                pieces.push(Piece { text: block.trim(), starts_line: true, is_code: true });
                block.len()
            }
            // Code without a fence is known by its indentation, which it keeps.
            _ if line.starts_with(['\t', ' ']) && !line.trim().is_empty() => {
                pieces.push(Piece { text: line.trim_end(), starts_line: true, is_code: false });
                line.len()
            }
            _ => {
                let piece = |(place, text)| Piece { text, starts_line: place == 0, is_code: false };
                pieces.extend(sentences(line).enumerate().map(piece));
                line.len()
            }
        };
        rest = &rest[taken..];
    }
    pieces
}

/// Whether a piece introduces those after it.
pub(crate) fn is_heading(text: &str) -> bool {
    text.ends_with(':') || text.starts_with('#')
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line.trim();
    std::iter::from_fn(move || {
        let mut ends = rest.match_indices(['.', '!', '?', '。', '！', '？']).filter(|&(at, mark)| {
            let starts_sentence = |next: &str| next.starts_with(|first: char| !first.is_lowercase());
            // Not the number of a list's item, nor "e.g. this".
            let is_number = !rest[..at].contains(char::is_alphabetic);
            !mark.is_ascii() || !is_number && rest[at + 1..].strip_prefix(' ').is_some_and(starts_sentence)
        });
        let (sentence, after) = rest.split_at(ends.next().map_or(rest.len(), |(at, mark)| at + mark.len()));
        rest = after.trim_start();
        (!sentence.is_empty()).then_some(sentence)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn code_and_numbered_items_stay_whole() {
        let found = pieces("No. See a.rs, e.g. here. Then:\n\n1. Run it\n```sh\nmake. A\n\n  b\n```\nDone");
        let texts: Vec<&str> = found.iter().map(|piece| piece.text).collect();
        assert_eq!(texts, ["No.", "See a.rs, e.g. here.", "Then:", "1. Run it", "```sh\nmake. A\n\n  b\n```", "Done"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_space_is_lost(text in "([aB1é。.?! \t\n]|```|~~~|No){0,60}") {
            let joined: String = pieces(&text).iter().flat_map(|piece| piece.text.split_whitespace()).collect();
            prop_assert_eq!(joined, text.split_whitespace().collect::<String>());
        }
    }
}
