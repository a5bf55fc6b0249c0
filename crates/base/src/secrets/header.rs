//! Credentials in HTTP headers, written out or as a key and value in code.

use std::ops::Range;

use super::value::{is_path, is_placeholder, is_plain_word, looks_random};
use super::{Secret, SecretKind, ends_with_ignoring_case, is_base64, is_one_of, is_word, run_end, skip_blanks, window};

#[rustfmt::skip]
const SCHEMES: &[&str] = &[
    "basic", "bearer", "token", "bot", "apikey", "api-key", "key", "ntlm", "negotiate", "oauth", "jwt", "ssws", "dpop",
    "splunk", "client-id",
];

pub(super) fn after_word(bytes: &[u8], word: Range<usize>) -> Option<Secret> {
    let name = &bytes[word.clone()];
    let range = match name[name.len() - 1] | 0x20 {
        b'r' if name.eq_ignore_ascii_case(b"bearer") && bytes.get(word.end) == Some(&b' ') => {
            let range = credentials(bytes, skip_blanks(bytes, word.end))?;
            let token = &bytes[range.clone()];
            (token.len() >= 12 && !is_path(token) && (looks_random(token) || token.iter().any(u8::is_ascii_digit)))
                .then_some(range)
        }
        b'n' if ends_with_ignoring_case(name, "authorization") => authorization(bytes, value_start(bytes, word.end)?),
        b'e' if is_one_of(name, &["cookie", "set-cookie", "--cookie"]) => cookies(bytes, value_start(bytes, word.end)?),
        _ => None,
    }?;
    Some(Secret { range, kind: SecretKind::Header })
}

/// Steps over whatever joins a header's name to its value: `: `, `": "`, `"] = "`, `", "`.
fn value_start(bytes: &[u8], name_end: usize) -> Option<usize> {
    let start = run_end(window(bytes, name_end, 16), name_end, |byte| b"\"'`\\]:=>, \t".contains(&byte));
    bytes[name_end..start].iter().any(|byte| b":=\"'".contains(byte)).then_some(start)
}

fn credentials(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let end = run_end(bytes, start, |byte| is_word(byte) || is_base64(byte) || b".~:%|".contains(&byte));
    let end = end - usize::from(end > start && bytes[end - 1] == b'.');
    (!is_placeholder(&bytes[start..end])).then_some(start..end)
}

fn authorization(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let scheme_end = run_end(window(bytes, start, 32), start, is_word);
    if bytes.get(scheme_end) == Some(&b' ') {
        let scheme = &bytes[start..scheme_end];
        if is_one_of(scheme, &["digest", "aws4-hmac-sha256"]) {
            return Some(scheme_end + 1..run_end(bytes, scheme_end + 1, |byte| !b"\r\n'\\".contains(&byte)))
                .filter(|range| !range.is_empty());
        }
        if is_one_of(scheme, SCHEMES) {
            let range = credentials(bytes, skip_blanks(bytes, scheme_end))?;
            let token = &bytes[range.clone()];
            return (token.len() >= 4 && !is_plain_word(token)).then_some(range);
        }
    }
    // Without a scheme, a variable's name is as likely as a key.
    credentials(window(bytes, start, 128), start)
        .filter(|range| range.len() >= 12 && looks_random(&bytes[range.clone()]))?;
    credentials(bytes, start)
}

fn cookies(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let name_end = run_end(window(bytes, start, 64), start, |byte| is_word(byte) || byte == b'.');
    let has_value = bytes.get(name_end) == Some(&b'=') && bytes.get(name_end + 1).is_some_and(|&byte| is_word(byte));
    (name_end > start && has_value).then(|| start..run_end(bytes, start, |byte| !b"\r\n\"'`\\".contains(&byte)))
}
