//! Tokens that give themselves away by their form: vendors' published prefixes, and JSON web tokens.

use std::ops::Range;

use super::formats::Body::{self, Alphanumeric, Capitals, Dotted, Hex, Word};
use super::formats::opening_with;
use super::value::looks_random;
use super::{Secret, SecretKind, is_base64, is_word, rest, run_end, window};

/// A token is judged by this much of its body, however long it is.
const JUDGED_LENGTH: usize = 128;
const SHORTEST_TOKEN: usize = 15;

#[derive(Default)]
pub(super) struct Scanner {
    /// The end of the last token.
    taken: usize,
    /// The end of the last AWS key id, whose secret half has no form of its own but comes soon after.
    aws_key_id_end: Option<usize>,
}

impl Scanner {
    pub(super) fn scan(&mut self, bytes: &[u8], word: Range<usize>, secrets: &mut Vec<Secret>) {
        if word.start < self.taken {
            return;
        }
        // A short word can only open a token whose prefix holds a sign, such as `ya29.`.
        let starts = match bytes.get(word.end) {
            _ if word.len() >= SHORTEST_TOKEN => word.clone(),
            Some(b'.' | b'/' | b'~' | b'+' | b':') => word.start..word.end.min(word.start + 3),
            _ => return,
        };
        let found = self.aws_secret(bytes, word.start).or_else(|| unprefixed(bytes, word.clone()));
        let mut found = found.into_iter().chain(starts.filter_map(|start| prefixed(bytes, word.start, start)));
        if let Some(secret) = found.next() {
            self.taken = secret.range.end;
            if secret.kind == SecretKind::VendorToken("AWS") {
                self.aws_key_id_end = Some(secret.range.end);
            }
            secrets.push(secret);
        }
    }

    fn aws_secret(&self, bytes: &[u8], start: usize) -> Option<Secret> {
        self.aws_key_id_end.filter(|end| start - end < 200)?;
        let start = start - usize::from(matches!(bytes[start - 1], b'/' | b'+'));
        let end = run_end(window(bytes, start, 41), start, |byte| is_base64(byte) && byte != b'=');
        let key = &bytes[start..end];
        (key.len() == 40 && key.iter().any(u8::is_ascii_uppercase) && looks_random(key))
            .then(|| token("AWS", start..end))
    }
}

fn token(vendor: &'static str, range: Range<usize>) -> Secret {
    Secret { range, kind: SecretKind::VendorToken(vendor) }
}

fn prefixed(bytes: &[u8], word_start: usize, start: usize) -> Option<Secret> {
    let text = &bytes[start..];
    let mut formats = opening_with(text[0], *text.get(1)?).peekable();
    formats.peek()?;
    let stands_alone = start == word_start || follows_escape(&bytes[..start]);
    if stands_alone && let Some(secret) = json_web_token(bytes, start) {
        return Some(secret);
    }
    // Within a word, only a prefix with a sign in it is telling: base64 holds every run of letters.
    let telling_length = text.iter().take(11).position(|byte| b"_-".contains(byte)).filter(|&sign| sign >= 3);
    if !stands_alone && telling_length.is_none() {
        return None;
    }
    let in_base64 = matches!(bytes[..start], [.., b'/' | b'+']);
    formats.find_map(|&(vendor, prefixes, body, least)| {
        let prefix = prefixes.iter().map(|prefix| prefix.as_bytes()).find(|prefix| text.starts_with(prefix))?;
        if !stands_alone && (telling_length? >= prefix.len() || matches!(body, Hex)) {
            return None;
        }
        if in_base64 && matches!(body, Alphanumeric) && prefix.iter().all(u8::is_ascii_alphanumeric) {
            return None;
        }
        let end = body_end(bytes, start + prefix.len(), body, least, prefix.len())?;
        Some(token(vendor, start..end))
    })
}

/// Whether the text ends in an escape whose last character merely looks like part of the next word.
fn follows_escape(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b't' | b'r'] | [.., b'[' | b';', b'0'..=b'9', b'm'] => true,
        [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., b'%', high, low] => high.is_ascii_digit() && low.is_ascii_hexdigit(),
        _ => false,
    }
}

fn body_end(bytes: &[u8], start: usize, body: Body, least: usize, prefix_length: usize) -> Option<usize> {
    let accept = |byte: u8| match body {
        Alphanumeric | Hex | Capitals => byte.is_ascii_alphanumeric(),
        Word => is_word(byte),
        Dotted => is_word(byte) || is_base64(byte) || byte == b'.',
    };
    let judged = &bytes[start..run_end(window(bytes, start, JUDGED_LENGTH), start, accept)];
    let fits = judged.len() >= least
        && match body {
            Capitals => judged.len() == least && !judged.iter().any(u8::is_ascii_lowercase),
            Hex => judged.len() <= least + 2 && judged.iter().all(u8::is_ascii_hexdigit),
            // No word is this long.
            _ if run_end(judged, 0, |byte| byte.is_ascii_alphanumeric()) >= 20
                && !bytes[start - 1].is_ascii_alphanumeric() =>
            {
                true
            }
            Alphanumeric | Word | Dotted => {
                looks_random(judged) || (prefix_length > 4 && judged.iter().any(u8::is_ascii_digit))
            }
        };
    if !fits {
        return None;
    }
    let end = run_end(bytes, start, accept);
    Some(end - usize::from(bytes[end - 1] == b'.'))
}

fn json_web_token(bytes: &[u8], start: usize) -> Option<Secret> {
    if !bytes[start..].starts_with(b"eyJ") {
        return None;
    }
    let header_end = run_end(window(bytes, start, 8192), start, is_word);
    if header_end - start < 12 || bytes.get(header_end) != Some(&b'.') {
        return None;
    }
    let end = run_end(bytes, header_end, |byte| is_word(byte) || byte == b'.');
    let end = end - usize::from(bytes[end - 1] == b'.');
    (end - header_end > 8).then_some(Secret { range: start..end, kind: SecretKind::JsonWebToken })
}

/// Tokens that are known by their shape.
fn unprefixed(bytes: &[u8], word: Range<usize>) -> Option<Secret> {
    let text = &bytes[word.clone()];
    let next_word_end = |end: usize| run_end(window(bytes, end, JUDGED_LENGTH), end + 1, is_word);
    match rest(bytes, word.end) {
        [b':', b'A', b'A', ..] if text.len() >= 8 && text[text.len() - 8..].iter().all(u8::is_ascii_digit) => {
            let end = next_word_end(word.end);
            (end - word.end > 30).then(|| token("Telegram", word.start..end))
        }
        [b'~', ..] if matches!(text, [_, _, _, b'0'..=b'9', b'Q']) => {
            let end = run_end(window(bytes, word.end, 40), word.end, |byte| is_word(byte) || b"~.".contains(&byte));
            (end - word.end > 31).then(|| token("Azure", word.start..end))
        }
        [b'.', ..] if text.len() == 17 && text.starts_with(b"pat") => {
            let end = next_word_end(word.end);
            (end - word.end == 65).then(|| token("Airtable", word.start..end))
        }
        [b'.', _, _, _, _, _, _, b'.', ..] if (24..=28).contains(&text.len()) && b"MNO".contains(&text[0]) => {
            let end = next_word_end(word.end + 7);
            (end - word.end > 34 && looks_random(&bytes[word.end + 8..end])).then(|| token("Discord", word.start..end))
        }
        _ if (36..=37).contains(&text.len()) && text[32..].starts_with(b"-us") => {
            text[..32].iter().all(u8::is_ascii_hexdigit).then(|| token("Mailchimp", word))
        }
        _ => None,
    }
}
