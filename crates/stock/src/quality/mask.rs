//! Blanks out comments and the insides of strings, so that rules see only code.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    /// JavaScript and TypeScript, with or without JSX.
    Script,
    Python,
}

impl Language {
    pub(super) fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(Self::Script),
            "py" => Some(Self::Python),
            _ => None,
        }
    }
}

/// How far the end of a one-line string or regular expression is looked for.
const LONGEST_LITERAL: usize = 4096;

/// `text` with spaces in place of what is not code. Offsets, newlines and quotes stay.
pub(super) fn code_of(text: &str, language: Language) -> String {
    let bytes = text.as_bytes();
    let mut code = String::with_capacity(text.len());
    let (mut at, mut last_symbol) = (0, b';');
    while at < bytes.len() {
        let rest = &bytes[at..];
        let until = |end: &[u8]| memchr::memmem::find(&rest[1..], end).map(|found| found + 1);
        // How many bytes open the stretch, how many are hidden, and how many close it.
        let stretch = match (language, rest) {
            (Language::Python, [b'#', ..]) | (Language::Script, [b'/', b'/', ..]) => {
                Some((0, until(b"\n").unwrap_or(rest.len()), 0))
            }
            (Language::Script, [b'/', b'*', ..]) => Some((0, until(b"*/").map_or(rest.len(), |end| end + 2), 0)),
            (Language::Python, [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..]) => Some(long_string(rest, 3)),
            (Language::Script, [b'`', ..]) => Some(long_string(rest, 1)),
            (_, [b'"' | b'\'', ..]) => short_literal(rest),
            (Language::Script, [b'/', ..]) if b"(,=:[!&|?;".contains(&last_symbol) => short_literal(rest),
            _ => None,
        };
        let (opening, hidden, closing) = stretch.unwrap_or((text.ceil_char_boundary(at + 1) - at, 0, 0));
        if opening > 0 && !rest[0].is_ascii_whitespace() {
            last_symbol = rest[0];
        }
        code += &text[at..at + opening];
        code.extend(rest[opening..opening + hidden].iter().map(|&byte| if byte == b'\n' { '\n' } else { ' ' }));
        at += opening + hidden + closing;
        code += &text[at - closing..at];
    }
    code
}

fn long_string(rest: &[u8], quotes: usize) -> (usize, usize, usize) {
    match length_before(&rest[quotes..], &rest[..quotes], true) {
        Some(length) => (quotes, length, quotes),
        None => (quotes, rest.len() - quotes, 0),
    }
}

/// `None` if it does not end on its line, like an apostrophe in JSX text.
fn short_literal(rest: &[u8]) -> Option<(usize, usize, usize)> {
    length_before(&rest[1..rest.len().min(LONGEST_LITERAL)], &rest[..1], false).map(|length| (1, length, 1))
}

fn length_before(inside: &[u8], end: &[u8], spans_lines: bool) -> Option<usize> {
    let mut length = 0;
    loop {
        match inside.get(length..)? {
            rest if rest.starts_with(end) => return Some(length),
            [b'\n', ..] if !spans_lines => return None,
            [b'\\', ..] => length += 2,
            _ => length += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_code_is_left() {
        let python = code_of("a = 'é\\'#' # b\n\"\"\"c\n\"\"\" d", Language::Python);
        assert_eq!(python, "a = '     '    \n\"\"\" \n\"\"\" d");
        let script = code_of("a(/'/, `b\n`) /* c */ / 2 // d\n<p>it's</p>", Language::Script);
        assert_eq!(script, "a(/ /, ` \n`)         / 2     \n<p>it's</p>");
    }

    proptest! {
        #[test]
        fn offsets_and_lines_stay_in_place(text in "[a'\"`#/*\\\\(é\n ]{0,40}", is_python: bool) {
            let code = code_of(&text, if is_python { Language::Python } else { Language::Script });
            prop_assert_eq!(code.len(), text.len());
            prop_assert!(code.match_indices('\n').eq(text.match_indices('\n')));
        }
    }
}
