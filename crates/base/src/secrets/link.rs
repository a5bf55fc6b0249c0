//! Finds where the value of a name starts, in code, configuration, markup and sentences.

use std::ops::Range;

use super::value::JUDGED_LENGTH;
use super::{is_one_of, is_word, rest, run_end, skip_blanks, window};

/// What joins a name to its value. It decides whether a bare word is a literal or a variable.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Link {
    /// `NAME=value`, `--name value`, `?name=value`, `<name>value`: a bare word is a literal.
    Literal,
    /// `name = value`: code, or an INI file.
    Equals,
    /// `name: value`: YAML, code or a sentence.
    Colon,
    /// `name is value`.
    Verb,
    /// `name value`, `("name", value)`: only the value's look can tell.
    Adjacent,
}

/// What follows the name `word`, and where its value starts.
pub(super) fn link(bytes: &[u8], word: Range<usize>) -> Option<(Link, usize)> {
    let (before, name) = (&bytes[..word.start], &bytes[word.clone()]);
    // `${PASSWORD:-default}`, `$password` and `/etc/passwd` use a name; they do not define it.
    if before.ends_with(b"${") {
        return rest(bytes, word.end).starts_with(b":-").then_some((Link::Literal, word.end + 2));
    }
    let closed = run_end(window(bytes, word.end, 4), word.end, |byte| b"\"'`\\]*".contains(&byte));
    let position = skip_blanks(bytes, closed);
    let is_tight = position == word.end;
    let then = |link, length: usize| Some((link, skip_blanks(bytes, position + length)));
    match *rest(bytes, position) {
        [b'=', b'=', b'=', ..] => then(Link::Adjacent, 3),
        [b'=' | b'!', b'=', ..] => then(Link::Adjacent, 2),
        [b'=', b'>', ..] | [b':' | b'?', b'=', ..] => then(Link::Equals, 2),
        [b'=', next, ..] if is_tight && next != b' ' => {
            let is_argument = matches!(before, [.., b'(' | b'.'] | [.., b',', b' '] | [.., b' ', b' '])
                && name[0].is_ascii_lowercase();
            Some((if is_argument { Link::Equals } else { Link::Literal }, position + 1))
        }
        [b'=', ..] => then(Link::Equals, 1),
        [b':', b':', ..] => None,
        [b':', ..] if before.ends_with(b"/") && !name.starts_with(b"_") => None,
        [b':', b'*', b'*', ..] => then(Link::Colon, 3),
        [b':', ..] => Some((Link::Colon, past_block_header(bytes, skip_blanks(bytes, position + 1)))),
        [b'>', ..] if is_tight && before.ends_with(b"<") => {
            let end = run_end(window(bytes, position, JUDGED_LENGTH), position, |byte| byte != b'<' && byte != b'\n');
            rest(bytes, end).starts_with(b"</").then_some((Link::Literal, position + 1))
        }
        [b'(', b'"' | b'\'', ..] if is_tight => then(Link::Adjacent, 1),
        _ => past_value_key(bytes, closed).map(|start| (Link::Colon, start)).or_else(|| match bytes.get(position)? {
            b',' if closed > word.end && matches!(before, [.., b'(', b'"' | b'\'']) => then(Link::Adjacent, 1),
            _ if position == closed => None,
            _ if name.starts_with(b"--") && !name.starts_with(b"--no-") && closed == word.end => then(Link::Literal, 0),
            _ if rest(bytes, position).starts_with(b"to ") => then(Link::Adjacent, 3),
            _ => Some(past_verb(bytes, position).map_or((Link::Adjacent, position), |start| (Link::Verb, start))),
        }),
    }
}

/// YAML may put the value on the next line, after `|` or `>`.
fn past_block_header(bytes: &[u8], start: usize) -> usize {
    match rest(bytes, start) {
        [b'|' | b'>', b'\n' | b'\r' | b'-', ..] => {
            run_end(window(bytes, start, 64), start + 1, |byte| byte == b'-' || byte.is_ascii_whitespace())
        }
        _ => start,
    }
}

/// Kubernetes, ECS and .NET give the name and the value a key each: `name: PASSWORD`, `value: …`.
fn past_value_key(bytes: &[u8], name_end: usize) -> Option<usize> {
    let key =
        run_end(window(bytes, name_end, 64), name_end, |byte| byte.is_ascii_whitespace() || b",\"".contains(&byte));
    let after = rest(bytes, key).strip_prefix(b"value")?;
    let after = after.strip_prefix(b"\"").unwrap_or(after);
    matches!(after, [b':' | b'=', ..]).then(|| skip_blanks(bytes, bytes.len() - after.len() + 1))
}

/// Finds the verb in "password is …" and "password for the staging database is …".
fn past_verb(bytes: &[u8], mut position: usize) -> Option<usize> {
    let bytes = window(bytes, position, 96);
    for index in 0..7 {
        let end = run_end(bytes, position, |byte| is_word(byte) || b"@.".contains(&byte));
        let word = &bytes[position..end];
        let has_colon = bytes.get(end) == Some(&b':');
        position = skip_blanks(bytes, end + usize::from(has_colon));
        if is_one_of(word, &["is", "was"]) || (index > 0 && has_colon) {
            return Some(if rest(bytes, position).starts_with(b"now ") { position + 4 } else { position });
        }
        if word.is_empty() || (index == 0 && !is_one_of(word, &["for", "of", "on"])) {
            break;
        }
    }
    None
}

/// Steps from the type to the value in `password: &'static str = "…"`.
pub(super) fn past_type(bytes: &[u8], start: usize) -> Option<usize> {
    let end = run_end(window(bytes, start, 40), start, |byte| is_word(byte) || b"&'<>[]|? ".contains(&byte));
    rest(bytes, end).starts_with(b"= ").then(|| skip_blanks(bytes, end + 1))
}
