//! Secrets that a command reads from its input: `echo … | docker login`, `sudo -S … <<< …`.

use memchr::memmem;

use super::line;
use crate::secrets::judge::secret_at;
use crate::secrets::link::Link;
use crate::secrets::name::Sensitivity;
use crate::secrets::{Secret, rest, skip_blanks};

/// What the `echo` or `printf` that ends at `position` writes, if that goes to a command which takes a secret.
pub(super) fn piped(bytes: &[u8], position: usize) -> Option<Secret> {
    let (arguments, end) = line::arguments(bytes, position);
    matches!(rest(bytes, end), [b'|', next, ..] if *next != b'|').then_some(())?;
    given(bytes, arguments.last()?.start, line::around(bytes, end + 1))
}

pub(in crate::secrets) fn at_here_string(bytes: &[u8], position: usize) -> Option<Secret> {
    matches!(rest(bytes, position), [b'<', b'<', b'<', next, ..] if *next != b'<').then_some(())?;
    given(bytes, skip_blanks(bytes, position + 3), line::around(bytes, position))
}

fn given(bytes: &[u8], start: usize, command: &[u8]) -> Option<Secret> {
    (line::takes_secret(command) && !line::is_document(rest(bytes, start))).then_some(())?;
    let mut secret = secret_at(bytes, b"", Sensitivity::Password, Link::Literal, start)?;
    if memmem::find(command, b"chpasswd").is_some() {
        secret.range.start += memchr::memchr(b':', &bytes[secret.range.clone()])? + 1;
    }
    (!matches!(bytes[secret.range.clone()], [] | [b'$', b'{' | b'(' | b'A'..=b'Z', ..])).then_some(secret)
}
