//! A rough reading of a command line, which may stand in a sentence or in a string.

use std::ops::Range;

use crate::secrets::name::{Sensitivity, sensitivity};
use crate::secrets::{is_one_of, is_word, rest, window};

/// No more than this is read on either side of a word.
const REACH: usize = 512;
const MOST_ARGUMENTS: usize = 16;

/// The arguments from `position` on, with their quotes, and where they end.
pub(super) fn arguments(bytes: &[u8], mut position: usize) -> (Vec<Range<usize>>, usize) {
    let bytes = window(bytes, position, REACH);
    let mut arguments = Vec::new();
    let (mut start, mut quote) = (position, None);
    while arguments.len() < MOST_ARGUMENTS {
        let gap = match (rest(bytes, position), quote) {
            ([] | [b'\n' | b'\r', ..], _) | ([b';' | b'|' | b'&' | b'`' | b'<' | b'>', ..], None) => 0,
            ([b' ' | b'\t', ..], None) => 1,
            ([b'\\', b'\n', ..], None) => 2,
            ([b'\\', b'\r', b'\n', ..], None) => 3,
            (&[byte, ..], _) => {
                if quote.take_if(|quote| *quote == byte).is_none() && matches!(byte, b'"' | b'\'') {
                    quote.get_or_insert(byte);
                }
                position += 1;
                continue;
            }
        };
        arguments.extend((position > start).then_some(start..position));
        if gap == 0 {
            break;
        }
        position += gap;
        start = position;
    }
    (arguments, position)
}

/// The command that `position` is in.
pub(super) fn around(bytes: &[u8], position: usize) -> &[u8] {
    let ends_command = |&index: &usize| match bytes[index] {
        b'\n' => !matches!(bytes[..index], [.., b'\\'] | [.., b'\\', b'\r']),
        byte => b";|&".contains(&byte),
    };
    let floor = position.saturating_sub(REACH);
    let start = (floor..position).rfind(ends_command).map_or(floor, |end| end + 1);
    &bytes[start..arguments(bytes, position).1]
}

/// Whether what this command is given is a secret, by its program or by a name among its words.
pub(super) fn takes_secret(command: &[u8]) -> bool {
    #[rustfmt::skip]
    const TAKERS: &[&str] = &[
        "--password-stdin", "--passphrase-fd", "login", "secrets", "securestring", "kinit", "cryptsetup", "http-basic",
    ];
    const FILTERS: &[&str] = &["grep", "egrep", "rg", "sed", "awk", "jq", "cut", "tr", "tee", "cat", "xargs", "read"];
    let words = || command.split(|&byte| !is_word(byte)).filter(|word| !word.is_empty());
    let mut opening = words();
    match (opening.next(), opening.next()) {
        (Some(b"sudo"), Some([b'-', letters @ ..])) if letters.contains(&b'S') => true,
        (Some(program), _) if is_one_of(program, FILTERS) => false,
        _ => words().any(|word| is_one_of(word, TAKERS) || sensitivity(word) >= Some(Sensitivity::Likely)),
    }
}

/// Whether an argument opens as JSON does.
pub(super) fn is_document(argument: &[u8]) -> bool {
    matches!(argument, [b'{' | b'[', ..] | [b'"' | b'\'', b'{' | b'[', ..])
}
