//! Finds and removes secrets in text, before it reaches a log, a memory or a webhook.
//!
//! One pass over the words of the text drives every rule. The rules are plain tables and code, so
//! nothing is compiled at start-up, and each looks only a bounded way past what it consumes.

mod answer;
mod assignment;
mod code;
mod command;
mod formats;
mod header;
mod judge;
mod link;
mod name;
mod pair;
mod private;
mod private_key;
mod table;
#[cfg(test)]
mod tests;
mod url;
mod value;
mod vendor;
mod view;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;
use view::View;

/// What stands in for a secret.
pub const REDACTED: &str = "[REDACTED]";

/// A secret within a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Secret {
    /// Its bytes, on character boundaries.
    pub range: Range<usize>,
    pub kind: SecretKind,
}

impl Secret {
    fn named(range: Range<usize>) -> Self {
        Self { range, kind: SecretKind::NamedValue }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    /// A token or webhook address in the published form of the named vendor.
    VendorToken(&'static str),
    /// A private key, or what the text holds of one.
    PrivateKey,
    JsonWebToken,
    UrlPassword,
    /// The credentials of an `Authorization` or `Cookie` header.
    Header,
    /// A value that its name, its flag or the sentence around it calls a secret.
    NamedValue,
}

impl std::fmt::Display for SecretKind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::VendorToken(vendor) => write!(formatter, "{vendor} token"),
            Self::PrivateKey => formatter.write_str("private key"),
            Self::JsonWebToken => formatter.write_str("JSON web token"),
            Self::UrlPassword => formatter.write_str("password in a URL"),
            Self::Header => formatter.write_str("credentials in a header"),
            Self::NamedValue => formatter.write_str("password or key"),
        }
    }
}

/// Replaces each secret and each `<private>` section with [`REDACTED`]. Text without any is not copied.
///
/// Clear a text before cutting it: what is left may have lost the name or the tag that gives it away.
pub fn redact(text: &str) -> Cow<'_, str> {
    replace(text, find(text))
}

/// [`redact`] for a unified diff, in which signs and the other side's lines stand between a name and its value.
pub fn redact_diff(diff: &str) -> Cow<'_, str> {
    let mut secrets = find(diff);
    for side in [b'-', b'+'].map(|sign| View::side_of(diff, sign)) {
        secrets.extend(find(&side.text).iter().map(|secret| Secret::named(side.in_whole(&secret.range))));
    }
    replace(diff, secrets)
}

/// [`redact`] for the answer to `question`, which may be all that gives a secret away.
pub fn redact_answer<'a>(question: &str, answer: &'a str) -> Cow<'a, str> {
    replace(answer, [find(answer), answer::find(question, answer)].concat())
}

/// Whether `question` asks for a secret itself, and not just about one.
pub fn is_asked_for(question: &str) -> bool {
    answer::Question::of(question).is_some_and(|question| question.wants_value)
}

fn replace(text: &str, mut secrets: Vec<Secret>) -> Cow<'_, str> {
    secrets.extend(private::sections(text).into_iter().map(Secret::named));
    let secrets = merge(text, secrets);
    if secrets.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut redacted = String::with_capacity(text.len());
    let mut copied = 0;
    for secret in secrets {
        redacted.push_str(&text[copied..secret.range.start]);
        redacted.push_str(REDACTED);
        copied = secret.range.end;
    }
    redacted.push_str(&text[copied..]);
    Cow::Owned(redacted)
}

/// Redacts every string in a JSON value. A member's name counts, as in `"password": "…"`.
pub fn redact_json(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(redacted) = redact(text) {
                *text = redacted;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(redact_json),
        Value::Object(members) => {
            for (name, member) in members {
                redact_json(member);
                let is_plain = member.is_number() || member.as_str().is_some_and(|text| text.len() <= 4096);
                let opening = format!("\"{name}\": ");
                let is_named =
                    |secret: &Secret| secret.range.start <= opening.len() + 1 || secret.kind == SecretKind::Header;
                if is_plain && find(&format!("{opening}{member}")).iter().any(is_named) {
                    *member = REDACTED.into();
                }
            }
        }
        _ => {}
    }
}

/// The secrets in `text`, in order and without overlaps.
pub fn find(text: &str) -> Vec<Secret> {
    let mut secrets = scan(text.as_bytes());
    if let Some(plain) = View::without_colours(text) {
        // A code may be all that parts a token from the word before it, so those found with the codes stay.
        secrets.retain(|secret| !matches!(secret.kind, SecretKind::NamedValue | SecretKind::UrlPassword));
        let found = scan(plain.text.as_bytes()).into_iter();
        secrets.extend(found.map(|secret| Secret { range: plain.in_whole(&secret.range), ..secret }));
    }
    merge(text, secrets)
}

fn scan(bytes: &[u8]) -> Vec<Secret> {
    let mut secrets = private_key::find(bytes);
    let mut vendors = vendor::Scanner::default();
    let mut command = command::Scanner::default();
    let mut table = table::Scanner::default();
    // Names within a value that is already taken are not looked at, which keeps the pass linear.
    let mut taken = 0..0;
    let mut position = 0;
    while let Some(&byte) = bytes.get(position) {
        let start = position;
        let found = if is_word(byte) {
            position = run_end(bytes, start, is_word);
            vendors.scan(bytes, start..position, &mut secrets);
            if taken.contains(&start) {
                continue;
            }
            let word = start..position;
            command
                .after_word(bytes, word.clone())
                .or_else(|| header::after_word(bytes, word.clone()))
                .or_else(|| pair::after_word(bytes, word.clone()))
                .or_else(|| assignment::after_word(bytes, word.clone()))
                .or_else(|| code::login_after(bytes, word.clone()))
                .or_else(|| table.after_word(bytes, word))
        } else {
            position += 1;
            match byte {
                _ if taken.contains(&start) => None,
                b':' => url::at_colon(bytes, start).or_else(|| pair::at_colon(bytes, start)),
                b'<' => command::at_here_string(bytes, start),
                b'\n' | b';' | b'|' | b'&' => {
                    command.at_separator(bytes, start);
                    if byte == b'\n' {
                        table.at_line(bytes, position, &mut secrets);
                        secrets.extend(command::at_line_break(bytes, start));
                    }
                    None
                }
                0xC0.. => assignment::at_foreign_word(bytes, start),
                _ => None,
            }
        };
        if let Some(secret) = found {
            let Range { start: first, end } = secret.range;
            taken = if taken.end > start { taken.start.min(first)..taken.end.max(end) } else { first..end };
            secrets.push(secret);
        }
    }
    secrets
}

/// Joins overlapping findings. A token's own form names it better than the text around it does.
fn merge(text: &str, mut secrets: Vec<Secret>) -> Vec<Secret> {
    for Secret { range, .. } in &mut secrets {
        *range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
    }
    secrets.sort_by_key(|secret| secret.range.start);
    secrets.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            if matches!(kept.kind, SecretKind::NamedValue | SecretKind::Header) {
                kept.kind = next.kind;
            }
        }
        overlaps
    });
    secrets
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Where the run of accepted bytes that starts at `start` ends.
fn run_end(bytes: &[u8], start: usize, accept: impl Fn(u8) -> bool) -> usize {
    start + rest(bytes, start).iter().take_while(|&&byte| accept(byte)).count()
}

/// Skips the padding that aligns assignments.
fn skip_blanks(bytes: &[u8], start: usize) -> usize {
    run_end(window(bytes, start, 64), start, |byte| byte == b' ' || byte == b'\t')
}

/// The text up to `length` bytes past `start`, with its positions unchanged.
fn window(bytes: &[u8], start: usize, length: usize) -> &[u8] {
    &bytes[..bytes.len().min(start + length)]
}

fn rest(bytes: &[u8], start: usize) -> &[u8] {
    bytes.get(start..).unwrap_or_default()
}

/// Whether `word` is in `list`, in any letter case.
fn is_one_of(word: &[u8], list: &[&str]) -> bool {
    list.iter().any(|entry| entry.as_bytes().eq_ignore_ascii_case(word))
}

fn ends_with_ignoring_case(word: &[u8], ending: &str) -> bool {
    word.len() >= ending.len() && word[word.len() - ending.len()..].eq_ignore_ascii_case(ending.as_bytes())
}
