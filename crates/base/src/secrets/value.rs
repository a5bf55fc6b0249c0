//! Reads a value, and tells a literal secret from a placeholder, a word or a piece of code.

use std::ops::Range;

use super::name::split_last_word;
use super::{REDACTED, ends_with_ignoring_case, is_one_of, is_word, rest, run_end, window};

/// Longer values are taken in full, but judged by their start.
pub(super) const JUDGED_LENGTH: usize = 256;

pub(super) struct Value {
    /// Without the quotes.
    pub(super) range: Range<usize>,
    pub(super) is_quoted: bool,
}

/// The quoted or bare value at `start`, up to [`JUDGED_LENGTH`] of it.
pub(super) fn read(bytes: &[u8], start: usize) -> Option<Value> {
    read_in_full(window(bytes, start, JUDGED_LENGTH), start)
}

pub(super) fn read_in_full(bytes: &[u8], start: usize) -> Option<Value> {
    let (quote, is_escaped, start) = match *rest(bytes, start) {
        [b'\\', quote @ (b'"' | b'\''), ..] => (quote, true, start + 2),
        [b'"', b'"', b'"', ..] => (b'"', false, start + 3),
        [b'b' | b'r' | b'u' | b'@', quote @ (b'"' | b'\''), ..] => (quote, false, start + 2),
        [quote @ (b'"' | b'\'' | b'`'), ..] => (quote, false, start + 1),
        _ => return bare(bytes, start),
    };
    let mut end = start;
    loop {
        match *rest(bytes, end) {
            [b'\\', next, ..] if is_escaped && next == quote => break,
            [b'\\', _, ..] => end += 2,
            [byte, ..] if byte != quote && byte != b'\n' && byte != b'\r' => end += 1,
            _ => break,
        }
    }
    (end > start).then_some(Value { range: start..end, is_quoted: true })
}

fn bare(bytes: &[u8], start: usize) -> Option<Value> {
    let mut end = start;
    loop {
        match rest(bytes, end) {
            [] | [b' ' | b'\t' | b'\r' | b'\n' | b'"' | b'\'' | b'`', ..] => break,
            [b'\\', b'n' | b'r' | b'"', ..] | [b'<', b'/', ..] | [b'&', b'&', ..] => break,
            // Chinese, Japanese and Korean run on without a space.
            [0xE2..=0xFF, ..] if end > start && bytes[start].is_ascii() => break,
            [b'&' | b';' | b',', ..] if starts_pair(bytes, end + 1) => break,
            _ => end += 1,
        }
    }
    end -= bytes.get(start..end)?.iter().rev().take_while(|byte| b",;:.)]}".contains(byte)).count();
    // A closing bracket belongs to a value that opened one.
    end += usize::from(bytes[start..end].contains(&b'(') && bytes.get(end) == Some(&b')'));
    (end > start).then_some(Value { range: start..end, is_quoted: false })
}

/// Whether the next `name=` of a query or a connection string starts here.
fn starts_pair(bytes: &[u8], start: usize) -> bool {
    let end = run_end(window(bytes, start, 32), start, |byte| is_word(byte) || byte == b' ');
    end > start + 1 && bytes.get(end) == Some(&b'=') && bytes[start] != b' '
}

/// Whether the value only marks where a secret would go.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| {
        let name = &name[..run_end(name, 0, is_word)];
        !name.iter().any(u8::is_ascii_lowercase) || !name.iter().any(u8::is_ascii_digit)
    };
    match value {
        [] | [b'$' | b'#' | b'%', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'%', b's' | b'v'] | [b'$', b'0'..=b'9'] => {
            true
        }
        [b'$', name @ ..] if name.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_') => {
            is_variable(name)
        }
        [b'<' | b'{' | b'[', inner @ ..] => {
            inner.iter().all(|&byte| is_word(byte) && !byte.is_ascii_digit() || b" .>}]<%=!:@".contains(&byte))
        }
        [b'%', name @ .., b'%'] => is_variable(name),
        _ => {
            let first_word = &value[..run_end(value, 0, |byte| byte.is_ascii_alphabetic())];
            is_filler(value)
                || value.starts_with(REDACTED.as_bytes())
                || (is_one_of(first_word, &["your", "redacted", "placeholder"])
                    && !value.iter().any(u8::is_ascii_digit))
                || [&b"op://"[..], b"env(", b"arn:aws:"].iter().any(|reference| value.starts_with(reference))
        }
    }
}

/// `xxxx`, `****`, `…`.
fn is_filler(value: &[u8]) -> bool {
    value.iter().all(|byte| b"xX*._-".contains(byte))
        || value.starts_with("…".as_bytes())
        || value.starts_with("•".as_bytes())
}

/// Whether the text reads as generated rather than as words, however those are joined.
pub(super) fn looks_random(text: &[u8]) -> bool {
    let text = &text[..text.len().min(JUDGED_LENGTH)];
    let (mut letters, mut vowels, mut changes, mut unbroken, mut longest_unbroken) = (0, 0, 0, 0, 0);
    let mut previous = b' ';
    for &byte in text {
        letters += usize::from(byte.is_ascii_alphabetic());
        vowels += usize::from(matches!(byte | 0x20, b'a' | b'e' | b'i' | b'o' | b'u'));
        if byte.is_ascii_alphanumeric() && previous.is_ascii_alphanumeric() {
            changes += usize::from(byte.is_ascii_digit() != previous.is_ascii_digit());
            changes += usize::from(previous.is_ascii_lowercase() && byte.is_ascii_uppercase());
        }
        unbroken = if byte.is_ascii_alphanumeric() { unbroken + 1 } else { 0 };
        longest_unbroken = longest_unbroken.max(unbroken);
        previous = byte;
    }
    // Words have about two vowels in five letters, and camel case changes every six letters or so.
    let digits = text.iter().filter(|byte| byte.is_ascii_digit()).count();
    (changes >= 3 && changes * 5 >= text.len()) || (longest_unbroken >= 16 && (vowels * 4 < letters || digits >= 4))
}

/// Whether the text has what people add to a password: a digit or a sign among its letters.
pub(super) fn looks_chosen(text: &[u8]) -> bool {
    let inner = text.strip_suffix(b"?").unwrap_or(text);
    text.len() >= 6
        && text.iter().filter(|byte| byte.is_ascii_alphanumeric()).count() >= 3
        && inner.iter().any(|byte| byte.is_ascii_digit() || b"!@#$%^&+".contains(byte))
        && !is_one_of(
            inner,
            &[
                "1password",
                "base64",
                "sha256",
                "sha512",
                "sha-256",
                "argon2",
                "argon2id",
                "pbkdf2",
                "oauth2",
                "aes-256",
                "ed25519",
            ],
        )
}

/// A hash or a UUID.
pub(super) fn is_digest(value: &[u8]) -> bool {
    value.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-') || value.starts_with(b"sha")
}

pub(super) fn is_path(value: &[u8]) -> bool {
    let is_rooted = matches!(
        value,
        [b'/', ..]
            | [b'~' | b'.', b'/', ..]
            | [b'.', b'.', b'/', ..]
            | [b'h', b't', b't', b'p', b':' | b's', b':' | b'/', ..]
    );
    (is_rooted && !looks_random(value))
        || [".pem", ".json", ".txt", ".key"].iter().any(|ending| ends_with_ignoring_case(value, ending))
}

/// Whether a bare value is a call, an index, a member, a reference or a generic type.
pub(super) fn is_expression(value: &[u8]) -> bool {
    let start = run_end(value, 0, |byte| b"&*!(@:_".contains(&byte));
    let end = run_end(value, start, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let name = &value[start..end];
    if name.is_empty() {
        return value.len() < 4 || matches!(value[0], b'(' | b'[' | b'{');
    }
    let is_generated = |name: &[u8]| !name.contains(&b'_') && looks_random(name);
    if name[0].is_ascii_digit() || is_generated(name) {
        return false;
    }
    match &value[end..] {
        [] => start > 0 && !name.iter().any(u8::is_ascii_digit),
        [b'(' | b'[' | b'<', ..]
        | [b'!', b'(' | b'[', ..]
        | [b':', b':', ..]
        | [b'-', b'>', ..]
        | [b'?' | b'!', b'.', ..] => true,
        // PowerShell's commands.
        [b'-', b'A'..=b'Z', ..] => matches!(name, b"Get" | b"Read" | b"New" | b"ConvertTo" | b"ConvertFrom"),
        [b'.', member @ ..] => {
            let member = &member[..run_end(member, 0, is_word)];
            !is_generated(member)
                && (!member.iter().any(u8::is_ascii_digit) || value.iter().any(|byte| b"(_".contains(byte)))
        }
        _ => false,
    }
}

/// A name in code whose digits are all those of a type or an algorithm: `Uint8Array`, `ed25519Seed`.
pub(super) fn is_technical_name(value: &[u8]) -> bool {
    #[rustfmt::skip]
    const NUMBERED: &[&str] = &[
        "uint", "int", "u", "i", "float", "bytes", "base", "utf", "sha", "md", "aes", "rsa", "ed", "x", "curve", "secp",
        "p", "k", "pkcs", "oauth", "argon", "pbkdf", "bip", "v", "s", "es", "hs", "rs", "ps",
    ];
    const NUMBERS: &[&str] =
        &["1", "2", "3", "5", "8", "16", "32", "39", "58", "64", "128", "256", "384", "509", "512", "2048", "25519"];
    let name = &value[..run_end(value, 0, |byte| byte.is_ascii_alphanumeric() || byte == b'_')];
    let mut parts = name.chunk_by(|first, second| first.is_ascii_digit() == second.is_ascii_digit());
    let mut numbers = 0;
    while let (Some(letters), Some(digits)) = (parts.next(), parts.next()) {
        // People end a password with such as `V2` too.
        let (front, word) = split_last_word(letters);
        if (word.len() == 1 && !front.is_empty()) || !is_one_of(word, NUMBERED) || !is_one_of(digits, NUMBERS) {
            return false;
        }
        numbers += 1;
    }
    // Chance gives a random text a letter and a digit that fit, but not words around them.
    let letters: Vec<u8> = name.iter().copied().filter(|byte| !byte.is_ascii_digit()).collect();
    let humps = letters.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).count();
    let opens_well = run_end(name, 0, |byte| !byte.is_ascii_digit()) > 1
        || matches!(name, [_, b'0'..=b'9', b'0'..=b'9', ..] | [_, _]);
    numbers > 0
        && opens_well
        && humps * 4 < letters.len()
        && matches!(value[name.len()..], [] | [b'.' | b'[' | b'<' | b'>' | b'(' | b')' | b'?' | b'|' | b':', ..])
}

/// Whether the value says what form a secret has: `base64url-encoded`, `256-bit`.
pub(super) fn is_description(value: &[u8]) -> bool {
    #[rustfmt::skip]
    const ENDINGS: &[&str] = &[
        "encoded", "hashed", "encrypted", "signed", "salted", "based", "derived", "generated", "protected", "escaped",
        "formatted", "prefixed", "scoped", "wrapped", "lived", "safe", "compatible", "only", "bit", "byte", "character",
        "digit",
    ];
    value
        .iter()
        .rposition(|&byte| byte == b'-')
        .is_some_and(|dash| dash <= 16 && is_one_of(&value[dash + 1..], ENDINGS))
}

/// Whether the value is a keyword, a type, or a word that describes a secret rather than being one.
pub(super) fn is_plain_word(value: &[u8]) -> bool {
    let is_lower_case = value.iter().skip(1).all(u8::is_ascii_lowercase);
    is_common_word(value)
        || (is_lower_case
            && ["ed", "ing", "tion", "able", "ly"].iter().any(|ending| ends_with_ignoring_case(value, ending)))
        || (value.iter().all(u8::is_ascii_alphabetic)
            && is_one_of(split_last_word(value).1, &["str", "string", "type", "field", "bytes"]))
}

pub(super) fn is_common_word(value: &[u8]) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "true", "false", "null", "nil", "none", "undefined", "yes", "no", "on", "off", "str", "string", "bytes", "int",
        "bool", "boolean", "number", "any", "text", "char", "varchar", "unknown", "object", "optional", "option",
        "self", "this", "new", "await", "async", "function", "lambda", "if", "not", "in", "is", "as", "or", "and",
        "the", "a", "an", "to", "for", "of", "from", "with", "it", "its", "that", "be", "been", "was", "are", "will",
        "can", "cannot", "must", "should", "may", "never", "always", "also", "still", "now", "only", "just", "then",
        "there", "here", "too", "very", "at", "by", "my", "our", "your", "what", "where", "which", "when", "how",
        "same", "different", "wrong", "right", "correct", "incorrect", "valid", "invalid", "empty", "blank", "set",
        "unset", "sent", "given", "kept", "read", "shown", "hidden", "weak", "strong", "short", "long", "good", "bad",
        "fine", "ok", "okay", "safe", "secure", "insecure", "mandatory", "necessary", "present", "absent", "public",
        "private", "visible", "plain", "plaintext", "default", "reset", "change", "enter", "please", "use", "see",
        "error", "failure", "mismatch", "match", "lost", "forgotten", "known", "gone", "random", "unique", "sensitive",
        "case-sensitive", "password", "passwd", "token", "secret", "key", "value", "field", "input", "include", "omit",
        "inherit", "write", "does", "did", "has", "have", "one", "some", "ask", "prompt", "env", "file", "stdin",
        "options", "flag", "argument", "values", "passphrase", "credentials", "done", "todo", "tbd", "wip", "n/a",
        "complete", "ready", "works", "broken", "fails", "success", "successful", "skip", "later", "cancel",
        "continue", "proceed",
    ];
    let value = value.strip_suffix(b"?").or(value.strip_suffix(b":")).or(value.strip_suffix(b"!")).unwrap_or(value);
    is_one_of(value, WORDS)
}
