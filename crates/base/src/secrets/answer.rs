//! Secrets whose name is in a question, and whose value is in the answer.

use std::ops::Range;

use super::assignment::foreign_sensitivity;
use super::judge::secret_at;
use super::link::Link;
use super::name::{Sensitivity, sensitivity_at};
use super::value::is_common_word;
use super::{Secret, is_one_of, is_word, run_end, skip_blanks};

/// After any other word, the name only describes that one: "password rules", "token expiry".
#[rustfmt::skip]
const AFTER_A_NAME: &[&str] = &[
    "", "for", "of", "on", "to", "in", "from", "with", "and", "or", "so", "that", "you", "i", "we", "is", "be", "do",
    "does", "did", "should", "shall", "can", "would", "will", "here", "please", "again", "now",
];
/// The words that ask for the value itself, and not where it is or what to do with it.
const REQUESTS: &[&str] = &["enter", "paste", "provide"];
/// These do so within a few words before the name.
const OPENINGS: &[&str] = &["what", "which", "give", "share", "tell"];
const REACH: usize = 6;

/// A question that is about a secret.
pub(super) struct Question {
    level: Sensitivity,
    pub(super) wants_value: bool,
}

impl Question {
    pub(super) fn of(text: &str) -> Option<Self> {
        let bytes = text.as_bytes();
        let words: Vec<_> = runs(bytes, is_word).collect();
        let has = |words: &[Range<usize>], list| words.iter().any(|word| is_one_of(&bytes[word.clone()], list));
        let is_request = text.split_whitespace().count() <= 3 || has(&words, REQUESTS);
        let named = words.iter().enumerate().filter_map(|(place, word)| {
            let next = skip_blanks(bytes, word.end);
            is_one_of(&bytes[next..run_end(bytes, next, is_word)], AFTER_A_NAME).then_some(())?;
            Some((
                sensitivity_at(bytes, word)?,
                is_request || has(&words[place.saturating_sub(REACH)..place], OPENINGS),
            ))
        });
        let (level, wants_value) = named.chain(foreign_sensitivity(text).map(|level| (level, false))).max()?;
        Some(Self { level: level.max(Sensitivity::Offered), wants_value })
    }
}

pub(super) fn find(question: &str, answer: &str) -> Vec<Secret> {
    let Some(Question { level, wants_value }) = Question::of(question) else { return Vec::new() };
    let bytes = answer.as_bytes();
    let words = runs(bytes, |byte| byte.is_ascii_graphic());
    let mut secrets: Vec<_> = words.filter_map(|word| secret_at(bytes, b"", level, Link::Apart, word.start)).collect();
    if wants_value && level >= Sensitivity::Key {
        // The first line is the value, whatever it looks like, unless it reads as a sentence.
        let line = answer.lines().next().unwrap_or_default().trim_end();
        let common = line.split(' ').filter(|word| is_common_word(word.trim_end_matches([',', '.']).as_bytes()));
        let is_prose = 3 * common.count() >= line.split(' ').count();
        if !line.contains(' ') {
            secrets.extend(secret_at(bytes, b"", level, Link::Literal, 0));
        } else if level == Sensitivity::Password && secrets.is_empty() && !is_prose {
            secrets.push(Secret::named(0..line.len()));
        }
    }
    secrets
}

fn runs(bytes: &[u8], accept: fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = run_end(bytes, end, |byte| !accept(byte));
        end = run_end(bytes, start, accept);
        (end > start).then_some(start..end)
    })
}
