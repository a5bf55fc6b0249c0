//! A password that is known by the user's name before it: "log in with admin / …", a line of `.pgpass`.

use std::ops::Range;

use super::judge::secret_at;
use super::link::Link;
use super::name::Sensitivity;
use super::{Secret, is_one_of, is_word, rest, run_end, skip_blanks, window};

const LINKS: &[&str] = &["with", "as", "using", "are", "is", "use"];

pub(super) fn after_word(bytes: &[u8], word: Range<usize>) -> Option<Secret> {
    let before = &bytes[..word.start];
    match (bytes[word.start] | 0x20, &bytes[word.start + 1..word.end]) {
        (b'l', b"ogin") | (b'c', b"redentials" | b"reds") | (b'a', b"ccount") => {}
        (b'i', b"n") if [&b"og "[..], b"ogged ", b"ign ", b"igned "].iter().any(|verb| before.ends_with(verb)) => {}
        (b'p', b"assword" | b"ass") if before.ends_with(b"/") || before.ends_with(b"/ ") => {}
        (b'p', b"assword") => return named_afterwards(bytes, word),
        _ => return None,
    }
    let near = window(bytes, word.end, 128);
    // A few words may come first, as in "credentials for staging: …".
    let (mut position, mut is_linked) = (word.end, false);
    for _ in 0..6 {
        let start = run_end(near, position, |byte| b" :*`'\"".contains(&byte));
        is_linked |= near[position..start].contains(&b':');
        position = run_end(near, start, |byte| is_word(byte) || b"@.".contains(&byte));
        let sign = skip_blanks(near, position + usize::from(near.get(position) == Some(&b'`')));
        match rest(near, sign) {
            _ if position == start || near[position - 1] == b'.' => return None,
            [b'w', b'i', b't', b'h', b' ', ..] if near[..start].ends_with(b" as ") => return password(bytes, sign + 5),
            [b'/', b' ', ..] if sign > position => return password(bytes, sign + 2),
            [b'/' | b':', next, ..] if is_linked && sign == position && !b" *".contains(next) => {
                // A path, a branch or an image's tag has this shape too, but seldom a capital.
                let is_mixed =
                    |text: &[u8]| text.iter().any(|byte| byte.is_ascii_uppercase() || b"!@#$%".contains(byte));
                let is_word = |text: &[u8]| text.iter().all(u8::is_ascii_alphanumeric);
                return password(bytes, sign + 1).filter(|secret| {
                    let text = &bytes[secret.range.clone()];
                    !text.contains(&b'/') && (is_mixed(text) || is_word(text))
                });
            }
            _ => is_linked = is_one_of(&near[start..position], LINKS),
        }
    }
    None
}

/// "Use … as the password", "… is my password".
fn named_afterwards(bytes: &[u8], name: Range<usize>) -> Option<Secret> {
    // Another noun may follow, as in "the password hasher".
    let after = rest(bytes, name.end);
    (!after.starts_with(b" ") || [&b" for "[..], b" and ", b" to "].iter().any(|word| after.starts_with(word)))
        .then_some(())?;
    let links = [" as the ", " as my ", " as your ", " as ", " is the ", " is my "];
    let before = links.iter().find_map(|link| bytes[..name.start].strip_suffix(link.as_bytes()))?;
    let length = before.iter().rev().take(128).take_while(|byte| !byte.is_ascii_whitespace()).count();
    secret_at(before, b"", Sensitivity::Password, Link::Apart, before.len() - length)
}

fn password(bytes: &[u8], start: usize) -> Option<Secret> {
    secret_at(bytes, b"", Sensitivity::Password, Link::Adjacent, start)
}

/// `host:port:database:user:password`, from its first colon.
pub(super) fn at_colon(bytes: &[u8], colon: usize) -> Option<Secret> {
    let near = window(bytes, colon, 160);
    let port_end = run_end(near, colon + 1, |byte| byte.is_ascii_digit() || byte == b'*');
    let link = match &near[colon + 1..port_end] {
        [b'5' | b'6', b'4', b'3', _] => Link::Literal,
        [b'*'] | [_, _, _, _] | [_, _, _, _, _] => Link::Adjacent,
        _ => return None,
    };
    let mut position = port_end;
    for _ in 0..2 {
        matches!(rest(near, position), [b':', b'a'..=b'z' | b'*', ..]).then_some(())?;
        position = run_end(near, position + 1, |byte| is_word(byte) || b"*.".contains(&byte));
    }
    (near.get(position) == Some(&b':')).then_some(())?;
    // An IPv6 address has more colons.
    let end = run_end(near, position + 1, |byte| !byte.is_ascii_whitespace() && byte != b':');
    (near.get(end) != Some(&b':')).then(|| secret_at(bytes, b"", Sensitivity::Password, link, position + 1))?
}
