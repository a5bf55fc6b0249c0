//! Text to the terms that are indexed and searched for.

pub(crate) mod cues;
mod words;

use rust_stemmers::{Algorithm, Stemmer};
pub(crate) use words::{Rarity, is_extension};

use crate::hash::stable_hash;

/// Longer runs of letters are data, not words.
const LONGEST_WORD: usize = 128;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Term<'a> {
    /// In lower case, and stemmed.
    pub(crate) text: &'a str,
    /// Where it starts in the text that it came from.
    pub(crate) offset: usize,
    shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Word,
    /// A usual folder or an extension, in a path.
    PathPart,
    /// Two characters of a script that does not set its words apart.
    Pair,
    /// One such character, kana that mostly spell grammar, or `well-known` beside its two words.
    Fragment,
}

/// Scripts whose runs are indexed as pairs of characters.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Han,
    Hiragana,
    Katakana,
    Hangul,
    Thai,
}

impl Term<'_> {
    /// What the index stores in place of the text.
    pub(crate) fn hash(&self) -> i64 {
        stable_hash(&[self.text.as_bytes()])
    }

    pub(crate) fn rarity(&self) -> Rarity {
        match self.shape {
            Shape::Fragment => Rarity::Filler,
            Shape::PathPart if words::listed_rarity(self.hash()) == Rarity::Specific => Rarity::Common,
            Shape::Word | Shape::PathPart | Shape::Pair => words::listed_rarity(self.hash()),
        }
    }

    /// Whether it is no word of any language, like `e0502` or `main.rs`.
    pub(crate) fn is_code(&self) -> bool {
        self.text.len() > 3 && self.text.contains(|character: char| character.is_ascii() && !character.is_alphabetic())
    }

    /// What sharing this term proves, where one specific word counts 1.
    pub(crate) fn evidence(&self) -> f32 {
        match self.rarity() {
            Rarity::Filler => 0.0,
            Rarity::Common => 0.34,
            // Counts and line numbers meet by chance.
            Rarity::Specific if self.text.len() < 3 && self.text.bytes().all(|byte| byte.is_ascii_digit()) => 0.5,
            // Pairs overlap, so a word of three characters matches twice.
            Rarity::Specific if self.shape == Shape::Pair => 0.75,
            Rarity::Specific => 1.0,
        }
    }
}

/// Calls `visit` with each term of `text`. `db.openPool` gives `db`, `openpool`, `open`, `pool` and
/// `db.openpool`, so an identifier is found by its parts and ranks best when given whole.
pub(crate) fn for_each_term(text: &str, mut visit: impl FnMut(Term<'_>)) {
    let mut buffer = String::new();
    let mut offset = 0;
    while let Some(first) = text[offset..].chars().next() {
        let rest = &text[offset..];
        offset += if let Some(script) = script_of(first) {
            let run = leading(rest, |character| script_of(character) == Some(script));
            visit_pairs(run, offset, script, &mut visit);
            run.len()
        } else if first.is_alphanumeric() {
            visit_compound(rest, offset, &mut buffer, &mut visit)
        } else {
            first.len_utf8()
        };
    }
}

/// Visits the words that start `text` and are joined by punctuation. Returns their length.
fn visit_compound(text: &str, offset: usize, buffer: &mut String, visit: &mut impl FnMut(Term<'_>)) -> usize {
    let is_letter = |character: char| character.is_alphanumeric() && script_of(character).is_none();
    let mut start = 0;
    let end = loop {
        let word = leading(&text[start..], is_letter);
        let end = start + word.len();
        let rest = &text[end..];
        if text[..start].ends_with('.') && is_extension(word)
            || rest.starts_with(['/', '\\']) && words::is_usual_folder(word)
        {
            visit_word(word, offset + start, buffer, &mut |term| visit(Term { shape: Shape::PathPart, ..term }));
        } else if word.len() <= LONGEST_WORD {
            visit_word(word, offset + start, buffer, visit);
            visit_camel_parts(word, offset + start, buffer, visit);
        }
        match rest.strip_prefix(['.', '_', '-', '/']).or_else(|| rest.strip_prefix("::")) {
            Some(next) if next.starts_with(is_letter) => start = text.len() - next.len(),
            _ => break end,
        }
    };
    if start > 0 && end <= LONGEST_WORD {
        fold_case(&text[..end], buffer);
        let is_prose =
            buffer.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-') && buffer.matches('-').count() == 1;
        visit(Term { text: buffer, offset, shape: if is_prose { Shape::Fragment } else { Shape::Word } });
    }
    end
}

fn visit_camel_parts(word: &str, offset: usize, buffer: &mut String, visit: &mut impl FnMut(Term<'_>)) {
    let bytes = word.as_bytes();
    let mut start = 0;
    for at in (1..bytes.len()).filter(|&at| bytes[at].is_ascii_uppercase()) {
        // The second case is the `S` of `HTTPServer`, but not the `L` of `URLs`.
        let starts_word = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase) && &bytes[at + 1..] != b"s";
        if bytes[at - 1].is_ascii_lowercase() || starts_word {
            visit_word(&word[start..at], offset + start, buffer, visit);
            start = at;
        }
    }
    if start > 0 {
        visit_word(&word[start..], offset + start, buffer, visit);
    }
}

fn visit_word(word: &str, offset: usize, buffer: &mut String, visit: &mut impl FnMut(Term<'_>)) {
    fold_case(word, buffer);
    let Some(base) = words::base_form(buffer) else { return };
    let is_english = base.bytes().all(|byte| byte.is_ascii_lowercase());
    let stem = if is_english { Stemmer::create(Algorithm::English).stem(base) } else { base.into() };
    // The stemmer leaves the plurals of abbreviations alone: PRs, CPUs.
    let is_abbreviation =
        |rest: &&str| is_english && stem == base && matches!(rest.len(), 2..=3) && !rest.ends_with('s');
    visit(Term { text: stem.strip_suffix('s').filter(is_abbreviation).unwrap_or(&stem), offset, shape: Shape::Word });
}

fn visit_pairs(run: &str, offset: usize, script: Script, visit: &mut impl FnMut(Term<'_>)) {
    for (at, character) in run.char_indices() {
        let (offset, end) = (offset + at, at + character.len_utf8());
        // One Han character is often a word, and so is a Korean syllable before its particle.
        if script == Script::Han || script == Script::Hangul && at == 0 {
            visit(Term { text: &run[at..end], offset, shape: Shape::Fragment });
        }
        if let Some(next) = run[end..].chars().next() {
            let shape = if script == Script::Hiragana { Shape::Fragment } else { Shape::Pair };
            visit(Term { text: &run[at..end + next.len_utf8()], offset, shape });
        }
    }
}

fn fold_case(word: &str, buffer: &mut String) {
    buffer.clear();
    if word.is_ascii() {
        buffer.push_str(word);
        buffer.make_ascii_lowercase();
        return;
    }
    // East Asian keyboards type Latin letters and digits in full width.
    let narrow = |character: char| match character {
        '！'..='～' => char::from_u32(u32::from(character) - 0xfee0).unwrap_or(character),
        _ => character,
    };
    buffer.extend(word.chars().map(narrow).flat_map(char::to_lowercase));
}

fn leading(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|character| !belongs(character)).unwrap_or(text.len())]
}

fn script_of(character: char) -> Option<Script> {
    match character {
        ..'\u{e01}' => None,
        '\u{e01}'..='\u{e4e}' => Some(Script::Thai),
        '\u{3041}'..='\u{309f}' => Some(Script::Hiragana),
        '\u{30a1}'..='\u{30fa}' | 'ー' | '\u{ff66}'..='\u{ff9f}' => Some(Script::Katakana),
        '々' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' => Some(Script::Han),
        '\u{ac00}'..='\u{d7a3}' | '\u{1100}'..='\u{11ff}' => Some(Script::Hangul),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        for_each_term(text, |term| terms.push(term.text.to_owned()));
        terms.join(" ")
    }

    #[test]
    fn identifiers_give_their_parts_and_themselves() {
        assert_eq!(terms("the db.openPool"), "db openpool open pool db.openpool");
        assert_eq!(terms("max_conn, HTTPHost URLs"), "max conn max_conn httphost http host url");
        assert_eq!(terms("error[E0502] in src/a.rs."), "error e0502 src rs src/a.rs");
        assert_eq!(terms("We wrote ＡＰＩ keys"), "write api key");
    }

    #[test]
    fn unspaced_scripts_give_pairs() {
        assert_eq!(terms("Redis缓存"), "redi 缓 缓存 存");
        assert_eq!(terms("캐시를"), "캐 캐시 시를");
        assert_eq!(terms("ログを見る"), "ログ 見");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_gives_terms_that_start_inside_it(text in "(\\PC|[a-zA-Z_./:é]{1,9}){0,30}") {
            for_each_term(&text, |term| assert!(text.is_char_boundary(term.offset) && !term.text.is_empty()));
        }
    }

    #[test]
    fn forms_of_a_word_share_a_stem() {
        let families = [
            ("connect", "connect connects connected connecting connection connections"),
            ("depend", "dependency dependencies dependent"),
            ("hope", "hope hoping hoped hopeful"),
            ("pr", "PR PRs"),
            ("cpu", "CPU CPUs"),
            ("hop", "hop hopping"),
            ("add", "add added adding"),
            ("use", "use used using uses"),
            ("deploy", "deploy deploys deployed deployment"),
            ("retri", "retry retries retried retrying"),
            ("e0502", "e0502"),
        ];
        for (expected, forms) in families {
            for form in forms.split(' ') {
                let mut stems = Vec::new();
                for_each_term(form, |term| stems.push(term.text.to_owned()));
                assert_eq!(stems, [expected], "{form}");
            }
        }
    }
}
