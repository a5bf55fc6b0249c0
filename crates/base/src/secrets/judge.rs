//! Whether the value at a place is a secret, given how sure its name is and what leads to it.

use super::link::Link;
use super::name::{Sensitivity, sensitivity, split_last_word};
use super::value::{
    self, is_common_word, is_description, is_digest, is_expression, is_path, is_placeholder, is_plain_word,
    is_technical_name, looks_chosen, looks_random,
};
use super::{Secret, is_one_of, is_word, rest, run_end, window};

pub(super) fn secret_at(
    bytes: &[u8],
    name: &[u8],
    sensitivity: Sensitivity,
    link: Link,
    start: usize,
) -> Option<Secret> {
    let found = value::read(bytes, start)?;
    let text = &bytes[found.range.clone()];
    let is_secret = !is_placeholder(text)
        && !is_path(text)
        && if found.is_quoted {
            is_quoted_secret(text, name, sensitivity, link)
        } else {
            is_bare_secret(text, rest(bytes, found.range.end), sensitivity, link)
        };
    is_secret.then(|| value::read_in_full(bytes, start))?.map(|value| Secret::named(value.range))
}

/// Whether a value of one word is secret by its look alone.
fn looks_secret(text: &[u8], sensitivity: Sensitivity) -> bool {
    match sensitivity {
        Sensitivity::Possible => text.len() >= 16 && looks_random(text) && !is_digest(text),
        Sensitivity::Offered => is_long_hex(text) || looks_secret(text, Sensitivity::Possible),
        Sensitivity::Likely => {
            text.len() >= 8 && (looks_random(text) || (looks_chosen(text) && text.iter().any(u8::is_ascii_alphabetic)))
        }
        Sensitivity::Key | Sensitivity::Password => looks_chosen(text) || (text.len() >= 8 && looks_random(text)),
    }
}

fn is_quoted_secret(text: &[u8], name: &[u8], level: Sensitivity, link: Link) -> bool {
    if text.contains(&b' ') {
        // A passphrase, unless it is a label or a message, or the quote really closed a string.
        let is_about_secret = text
            .split(|byte| !is_word(*byte))
            .any(|word| sensitivity(word).is_some() || is_one_of(word, &["is", "must", "the", "not"]));
        return level >= Sensitivity::Key
            && !matches!(link, Link::Adjacent | Link::Apart)
            && text[0].is_ascii_alphanumeric()
            && (!is_about_secret || text.last().is_some_and(u8::is_ascii_digit));
    }
    let is_pattern = level < Sensitivity::Key && text.iter().any(|byte| b"[({\\".contains(byte));
    if is_pattern || (b",;)".contains(&text[0]) && text.len() < 6) {
        return false;
    }
    let is_name =
        || text.eq_ignore_ascii_case(name) || (text.contains(&b'_') && !text.iter().any(u8::is_ascii_lowercase));
    let is_statement = link != Link::Adjacent || is_one_of(name, &["identified", "password"]);
    looks_secret(text, level)
        || (level >= Sensitivity::Key && is_statement && text.len() >= 3 && !is_name() && !is_plain_word(text))
}

fn is_bare_secret(text: &[u8], after: &[u8], level: Sensitivity, link: Link) -> bool {
    let is_call = text.iter().any(|byte| b"([".contains(byte)) && !looks_random(text);
    if text.starts_with(if link == Link::Argument { b"-" } else { b"--" })
        || (link != Link::Literal && (is_technical_name(text) || is_description(text)))
        || ((link != Link::Literal || is_call || text.contains(&b'.'))
            && is_expression(text)
            && (link != Link::Literal || text.contains(&b'[') || !looks_chosen(text)))
    {
        return false;
    }
    let is_variable = text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !text[0].is_ascii_digit()
        && !looks_random(text);
    let is_in_code =
        matches!(after, [b',' | b';' | b')' | b'}', ..] | [b' ', b'{' | b'}' | b'=' | b'|' | b'+' | b'?', ..]);
    match link {
        Link::Equals
            if is_variable
                && ((is_in_code && (!looks_chosen(text) || sensitivity(text).is_some()))
                    || is_telling_variable(text)
                    || is_snake_case(text)) =>
        {
            false
        }
        Link::Apart | Link::Argument if text.contains(&b'=') && !looks_random(text) => false,
        Link::Apart if level < Sensitivity::Key && !looks_random(text) => false,
        Link::Colon if is_variable && is_in_code && level < Sensitivity::Password && is_telling_variable(text) => false,
        Link::Apart if is_variable && text.contains(&b'_') && !text.iter().any(u8::is_ascii_lowercase) => false,
        Link::Adjacent | Link::Apart if text[0] == b'(' => false,
        Link::Adjacent | Link::Apart if text.iter().all(|byte| !byte.is_ascii_alphabetic()) => false,
        Link::Verb if level == Sensitivity::Key => looks_secret(text, level),
        Link::Adjacent | Link::Verb if level < Sensitivity::Password => {
            text.len() >= 12
                && looks_secret(text, level)
                && (link == Link::Verb || level == Sensitivity::Key || !is_digest(text) || is_long_hex(text))
        }
        _ if looks_secret(text, level) => true,
        Link::Literal => {
            let least = match level {
                Sensitivity::Possible | Sensitivity::Offered => return false,
                Sensitivity::Likely => 12,
                Sensitivity::Key | Sensitivity::Password => 4,
            };
            text.len() >= least
                && text[0].is_ascii_alphanumeric()
                && !is_common_word(text)
                && !(level == Sensitivity::Likely && is_snake_case(text))
        }
        _ if level < Sensitivity::Key || text.len() < 4 || !text[0].is_ascii_alphanumeric() || is_plain_word(text) => {
            false
        }

        Link::Equals | Link::Colon => {
            !is_in_code && (ends_line(after) || (level == Sensitivity::Password && ends_clause(after)))
        }
        Link::Verb => ends_line(after) || ends_clause(after),
        Link::Argument => ends_line(after) || matches!(after, [b' ', b'-' | b'&' | b'|', ..]),
        Link::Adjacent | Link::Apart => false,
    }
}

/// As many services issue them. A short hash or a UUID is more likely to name something.
fn is_long_hex(text: &[u8]) -> bool {
    text.len() >= 32 && text.iter().all(u8::is_ascii_hexdigit)
}

/// `new_password`, `apiKey`, `DB_PASS`: a variable that is being passed on.
fn is_telling_variable(text: &[u8]) -> bool {
    let (front, last) = split_last_word(text);
    sensitivity(text).is_some()
        && (!front.is_empty() || is_plain_word(last))
        && !text.last().is_some_and(u8::is_ascii_digit)
}

fn is_snake_case(text: &[u8]) -> bool {
    text.contains(&b'_') && !text.iter().any(u8::is_ascii_digit)
}

/// A word that a sentence runs on from, as in "password: user input", only describes a password.
fn ends_clause(after: &[u8]) -> bool {
    match after {
        [b' ', next @ ..] if next.first().is_some_and(u8::is_ascii_alphabetic) => is_one_of(
            &next[..run_end(window(next, 0, 16), 0, is_word)],
            &["and", "but", "so", "if", "please", "then", "for", "on", "at", "user", "username", "host"],
        ),
        _ => true,
    }
}

fn ends_line(after: &[u8]) -> bool {
    matches!(after, [] | [b'\n' | b'\r' | b'\\' | b'"' | b'\'', ..] | [b' ', b'#', ..])
}
