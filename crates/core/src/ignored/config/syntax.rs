//! The syntax of git's configuration files, as `git-config(1)` lays it out.

use std::io;

use bstr::ByteSlice;

/// A variable's full name, in lower case but for its subsection, and its value unless it stands alone.
pub(super) type Variable = (Vec<u8>, Option<Vec<u8>>);

pub(super) fn parse(text: &[u8]) -> io::Result<Vec<Variable>> {
    let text = text.replace("\r\n", "\n");
    let mut rest = &text[..];
    variables(&mut rest).ok_or_else(|| {
        let line = text[..text.len() - rest.len()].lines().count();
        io::Error::other(format!("line {line} is malformed"))
    })
}

/// `None` if it is no truth value.
pub(super) fn boolean(value: Option<&[u8]>) -> Option<bool> {
    match &value.unwrap_or(b"true").to_ascii_lowercase()[..] {
        b"true" | b"yes" | b"on" => Some(true),
        b"false" | b"no" | b"off" | b"" => Some(false),
        number => Some(number.to_str().ok()?.parse::<i64>().ok()? != 0),
    }
}

fn variables(text: &mut &[u8]) -> Option<Vec<Variable>> {
    let (mut section, mut found) = (Vec::new(), Vec::new());
    loop {
        take_while(text, |byte| byte.is_ascii_whitespace());
        match text.first() {
            None => return Some(found),
            Some(b'#' | b';') => _ = take_while(text, |byte| byte != b'\n'),
            Some(b'[') => section = header(text)?,
            Some(first) if first.is_ascii_alphabetic() => {
                let name = take_while(text, is_in_name).to_ascii_lowercase();
                take_while(text, is_blank);
                let value = match text.split_off_first() {
                    None | Some(b'\n') => None,
                    Some(b'=') => Some(value(text)?),
                    Some(_) => return None,
                };
                found.push(([&section[..], b".", &name].concat(), value));
            }
            Some(_) => {
                text.split_off_first();
                return None;
            }
        }
    }
}

fn header(text: &mut &[u8]) -> Option<Vec<u8>> {
    text.split_off_first();
    let mut name = take_while(text, |byte| is_in_name(byte) || byte == b'.').to_ascii_lowercase();
    if !take_while(text, is_blank).is_empty() {
        *text = text.strip_prefix(b"\"")?;
        name.push(b'.');
        loop {
            match *text.split_off_first()? {
                b'"' => break,
                b'\n' => return None,
                b'\\' => name.push(*text.split_off_first()?),
                byte => name.push(byte),
            }
        }
    }
    *text = text.strip_prefix(b"]")?;
    Some(name)
}

fn value(text: &mut &[u8]) -> Option<Vec<u8>> {
    // What lies past `end` is white space outside quotes, which counts only if more follows.
    let (mut value, mut end, mut is_quoted) = (Vec::new(), 0, false);
    while let Some(&byte) = text.split_off_first().filter(|byte| **byte != b'\n') {
        match byte {
            b'#' | b';' if !is_quoted => {
                take_while(text, |byte| byte != b'\n');
                break;
            }
            _ if is_blank(byte) && !is_quoted => {
                value.extend((!value.is_empty()).then_some(byte));
                continue;
            }
            b'"' => is_quoted = !is_quoted,
            b'\\' => match text.split_off_first() {
                None | Some(b'\n') => {}
                Some(b'n') => value.push(b'\n'),
                Some(b't') => value.push(b'\t'),
                Some(b'b') => value.push(8),
                Some(&byte @ (b'"' | b'\\')) => value.push(byte),
                Some(_) => return None,
            },
            _ => value.push(byte),
        }
        end = value.len();
    }
    value.truncate(end);
    (!is_quoted).then_some(value)
}

fn take_while<'a>(text: &mut &'a [u8], is_wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let taken;
    (taken, *text) = text.split_at(text.iter().take_while(|byte| is_wanted(**byte)).count());
    taken
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-'
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r')
}
