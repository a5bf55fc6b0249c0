//! Finds where the value of a name starts, in code, configuration, markup and sentences.

use std::ops::Range;

use super::value::{self, JUDGED_LENGTH};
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
    /// `config set name value`: a plain word counts where the command ends with it.
    Argument,
    /// On a line or in a cell of its own, where descriptions stand too.
    Apart,
}

/// What follows the name `word`, and where its value starts.
pub(super) fn link(bytes: &[u8], word: Range<usize>) -> Option<(Link, usize)> {
    let (before, name) = (&bytes[..word.start], &bytes[word.clone()]);
    // `${PASSWORD:-default}`, `$password` and `/etc/passwd` use a name; they do not define it.
    if before.ends_with(b"${") {
        return match rest(bytes, word.end) {
            // The shell's `${TOKEN:0:4}` takes a part.
            [b':', b'0'..=b'9', b':' | b'}', ..] => None,
            [b':', b'-' | b'=', ..] => Some((Link::Literal, word.end + 2)),
            // Spring has no second sign.
            [b':', next, ..] if next.is_ascii_alphanumeric() => Some((Link::Literal, word.end + 1)),
            _ => None,
        };
    }
    let closed = run_end(window(bytes, word.end, 4), word.end, |byte| b"\"'`\\]*".contains(&byte));
    let position = skip_blanks(bytes, closed);
    let is_tight = position == word.end;
    let then = |link, length: usize| match skip_blanks(bytes, position + length) {
        end if matches!(bytes.get(end), Some(b'\n' | b'\r')) => on_next_line(bytes, word.start, link, end),
        start => Some((link, start)),
    };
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
        [b':', ..] => then(Link::Colon, 1).map(|(link, start)| (link, past_block_header(bytes, start))),
        [b'<', b'/', b'k', b'e', b'y', b'>', ..] => {
            let element = run_end(window(bytes, position, 64), position + 6, |byte| byte.is_ascii_whitespace());
            rest(bytes, element).starts_with(b"<string>").then_some((Link::Literal, element + "<string>".len()))
        }
        [b'<', b'/', b't', b'd' | b'h', b'>', ..] => {
            let cell = run_end(window(bytes, position, 64), position + 5, |byte| byte.is_ascii_whitespace());
            rest(bytes, cell).starts_with(b"<td>").then_some((Link::Apart, cell + "<td>".len()))
        }
        [b'>', b'\n' | b'\r', ..] if is_tight && before.ends_with(b"<") => then(Link::Literal, 1),
        [b'>', ..] if is_tight && before.ends_with(b"<") => {
            let end = run_end(window(bytes, position, JUDGED_LENGTH), position, |byte| byte != b'<' && byte != b'\n');
            rest(bytes, end).starts_with(b"</").then_some((Link::Literal, position + 1))
        }
        [b'(', b'"' | b'\'', ..] if is_tight => then(Link::Adjacent, 1),
        _ => past_value_key(bytes, closed).map(|start| (Link::Colon, start)).or_else(|| match bytes.get(position)? {
            b',' if closed > word.end && is_in_first_argument(before) => then(Link::Adjacent, 1),
            b'\n' | b'\r' if is_heading(before, name) => then(Link::Apart, 0),
            _ if position == closed => None,
            _ if name == b"--secret" && before.ends_with(b" set ") => None,
            _ if rest(bytes, position).starts_with(b"BY '") => then(Link::Equals, 2),
            _ if rest(bytes, position).starts_with(b"FOR '") => {
                then(Link::Equals, memchr::memchr(b'=', rest(window(bytes, position, 64), position))? + 1)
            }
            _ if name.starts_with(b"--") && !name.starts_with(b"--no-") && closed == word.end => then(Link::Literal, 0),
            b'\\' => None,
            _ if is_being_set(bytes, &word) => then(Link::Argument, 0),
            _ if rest(bytes, position).starts_with(b"to ") => then(Link::Adjacent, 3),
            _ => past_verb(bytes, position)
                .map_or(Some((Link::Adjacent, position)), |start| then(Link::Verb, start - position)),
        }),
    }
}

/// Whether the name ends the string that a call opens with: `get("db.password"`.
fn is_in_first_argument(before: &[u8]) -> bool {
    let length = before.iter().rev().take(64).take_while(|&&byte| is_word(byte) || b".#:/".contains(&byte)).count();
    matches!(before[..before.len() - length], [.., b'(', b'"' | b'\''])
}

/// Whether a line has only such words as "Password" or "API key".
fn is_heading(before: &[u8], name: &[u8]) -> bool {
    let before = before.strip_suffix(b"API ").unwrap_or(if name == b"Password" { before } else { b"-" });
    matches!(before, [] | [.., b'\n'])
}

/// Whether the name follows a command that sets it: `git config --global github.token`, `ENV API_KEY`.
fn is_being_set(bytes: &[u8], name: &Range<usize>) -> bool {
    let mut words = bytes[name.start.saturating_sub(128)..name.end].rsplit(|&byte| byte == b' ');
    // A sentence has a plain word here: "set password rules".
    let is_setting = words.next().is_some_and(|whole| !whole.iter().all(u8::is_ascii_lowercase));
    let mut words = words.filter(|word| !word.starts_with(b"-"));
    let verb = words.next().unwrap_or_default();
    is_setting
        && match verb.rsplit(|&byte| !is_word(byte)).next().unwrap_or_default() {
            b"config" | b"setx" | b"setenv" | b"SetEnv" | b"ENV" => true,
            b"set" | b"put" => {
                let subjects = [&b"config"[..], b"configure", b"secrets", b"variable", b"env"];
                verb.ends_with(b":set")
                    || words.next().is_some_and(|word| subjects.iter().any(|subject| word.ends_with(subject)))
            }
            _ => false,
        }
}

/// The value that stands alone on the next line with text, which may be in a block of code.
fn on_next_line(bytes: &[u8], name_start: usize, link: Link, line_end: usize) -> Option<(Link, usize)> {
    let skip_space = |position| run_end(window(bytes, position, 96), position, |byte| byte.is_ascii_whitespace());
    let mut start = skip_space(line_end);
    if rest(bytes, start).starts_with(b"```") {
        start = skip_space(run_end(window(bytes, start, 16), start + 3, is_word));
    }
    let value = value::read(bytes, start)?;
    let end = run_end(window(bytes, value.range.end, 4), value.range.end, |byte| b"\"'`,;. ".contains(&byte));
    let is_alone = matches!(bytes.get(end), None | Some(b'\n' | b'\r')) || end >= start + JUDGED_LENGTH;
    // In YAML the name opens its line, and what is indented under it is its value.
    let indent = |position: usize| {
        let width = bytes[..position].iter().rev().take(96).take_while(|&&byte| byte == b' ').count();
        matches!(bytes[..position - width], [] | [.., b'\n']).then_some(width)
    };
    let is_under = link != Link::Apart && indent(name_start).is_some_and(|name| indent(start) > Some(name));
    let is_sure = is_under || (value.is_quoted && (link == Link::Equals || bytes[..name_start].ends_with(b"\"")));
    (is_alone && (is_sure || !value.is_quoted || bytes[start] == b'`'))
        .then_some((if is_sure { link } else { Link::Apart }, start))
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
