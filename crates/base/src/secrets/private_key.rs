//! Armoured private keys (PEM, OpenSSH, PGP, PuTTY), whole or cut off at either end.
//!
//! Keys arrive quoted, escaped, numbered and indented, so lines are not parsed: a key is a series
//! of base64 runs with little in between.

use std::ops::Range;

use memchr::memmem;

use super::value::looks_random;
use super::{Secret, SecretKind, is_base64, run_end, window};

/// The most that may lie between a marker and the key, where encrypted keys have their headers.
const HEADERS_LENGTH: usize = 200;
/// The most that may lie between two lines of a key: quotes, indentation, a line number.
const GAP_LENGTH: usize = 48;

pub(super) fn find(bytes: &[u8]) -> Vec<Secret> {
    let mut keys: Vec<Range<usize>> = Vec::new();
    let mut previous_marker_end = 0;
    for label in memchr::memchr_iter(b'P', bytes) {
        if keys.last().is_some_and(|key| label < key.end) {
            continue;
        }
        match marker(bytes, label) {
            Some((Marker::Begin, marker)) => {
                previous_marker_end = marker.end;
                keys.extend(end_after(bytes, marker.end).map(|end| marker.start..end));
            }
            Some((Marker::End, marker)) => {
                let floor = previous_marker_end.max(keys.last().map_or(0, |key| key.end));
                previous_marker_end = marker.end;
                keys.extend(start_before(bytes, floor, marker.start).map(|start| start..marker.end));
            }
            None => {}
        }
    }
    keys.extend(bare_lines(bytes));
    keys.into_iter().map(|range| Secret { range, kind: SecretKind::PrivateKey }).collect()
}

enum Marker {
    Begin,
    End,
}

/// The marker line whose label has the `P` at `label`.
fn marker(bytes: &[u8], label: usize) -> Option<(Marker, Range<usize>)> {
    if bytes[label..].starts_with(b"Private-Lines: ") {
        return Some((Marker::Begin, label..label + "Private-Lines:".len()));
    }
    let after = bytes[label..].strip_prefix(b"PRIVATE KEY")?;
    let after = after.strip_prefix(b" BLOCK").unwrap_or(after);
    let after = after.strip_prefix(b" ").filter(|after| after.starts_with(b"-")).unwrap_or(after);
    let label_end = bytes.len() - after.len();
    let end = run_end(window(bytes, label_end, 5), label_end, |byte| byte == b'-');
    let floor = label.saturating_sub(32);
    let dash = floor + memchr::memrchr(b'-', &bytes[floor..label])?;
    let start = dash + 1 - bytes[..=dash].iter().rev().take(5).take_while(|&&byte| byte == b'-').count();
    match bytes[dash + 1..].trim_ascii_start() {
        [b'B', b'E', b'G', b'I', b'N', b' ', ..] => Some((Marker::Begin, start..end)),
        [b'E', b'N', b'D', b' ', ..] => Some((Marker::End, start..end)),
        _ => None,
    }
}

fn is_key_material(run: &[u8]) -> bool {
    run.len() >= 48 || (run.len() >= 16 && looks_random(run))
}

/// Whether `gap` is no more than a line break, real or escaped.
fn is_line_break(gap: &[u8]) -> bool {
    gap.iter().all(|&byte| byte.is_ascii_whitespace() || byte == b'\\') && gap.iter().any(|&byte| byte != b' ')
}

/// Where the key that follows a BEGIN marker ends. Code that only names the marker has no key.
fn end_after(bytes: &[u8], marker_end: usize) -> Option<usize> {
    let mut end = marker_end;
    let mut position = marker_end;
    while position < bytes.len() && position - end <= if end == marker_end { HEADERS_LENGTH } else { 2 * GAP_LENGTH } {
        if bytes[position] == b'P'
            && let Some((marker, range)) = marker(bytes, position)
        {
            return (end > marker_end).then_some(if matches!(marker, Marker::End) { range.end } else { end });
        }
        let run = position..run_end(bytes, position, is_base64);
        // A short line counts where it stands alone: it is the key's last, or the text stops in it.
        let is_whole_line = || {
            run.len() > 1
                && is_line_break(&bytes[end..run.start])
                && matches!(bytes.get(run.end), None | Some(b'\n' | b'\r' | b'\\'))
        };
        if is_key_material(&bytes[run.clone()]) || is_whole_line() {
            end = run.end;
        }
        position = run.end.max(position + 1);
    }
    // A stream that stops right after the marker has opened a key all the same.
    (end > marker_end || bytes[marker_end..].trim_ascii_start().is_empty()).then_some(end)
}

/// Where the key before an END marker starts, when its BEGIN marker is missing.
fn start_before(bytes: &[u8], floor: usize, marker_start: usize) -> Option<usize> {
    let mut start = marker_start;
    let mut position = marker_start;
    while position > floor && start - position <= GAP_LENGTH {
        let length = bytes[floor..position].iter().rev().take_while(|&&byte| is_base64(byte)).count();
        let run = position - length..position;
        let is_whole_line =
            || length > 1 && is_line_break(&bytes[run.end..start]) && (run.start == 0 || bytes[run.start - 1] == b'\n');
        if is_key_material(&bytes[run.clone()]) || is_whole_line() {
            // The `n` of an escaped line break is no part of the key.
            start = run.start + usize::from(bytes[..run.start].ends_with(b"\\"));
        }
        position = run.start.min(position - 1);
    }
    (start < marker_start).then_some(start)
}

/// Lines from the middle of a key, known only by the width at which PEM and OpenSSH wrap.
fn bare_lines(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let mut in_public_block = false;
    let mut previous_line_end = None;
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]) {
        let line = match bytes[start..end].trim_ascii() {
            [b'+' | b'-', in_diff @ ..] if matches!(in_diff.len(), 64 | 70) => in_diff,
            line => line,
        };
        let line_end = start + bytes[start..end].trim_ascii_end().len();
        let is_encoded = || !line.is_empty() && line.iter().all(|&byte| is_base64(byte));
        let is_full = matches!(line.len(), 64 | 70)
            && is_encoded()
            && line.iter().any(u8::is_ascii_lowercase)
            && line.iter().any(u8::is_ascii_uppercase)
            && looks_random(line);
        if line.ends_with(b"-----") {
            in_public_block = memmem::find(line, b"-BEGIN ").is_some() && memmem::find(line, b"PRIVATE").is_none();
        }
        match blocks.last_mut() {
            Some(block)
                if Some(block.end) == previous_line_end && (is_full || (end == bytes.len() && is_encoded())) =>
            {
                block.end = line_end;
            }
            _ if is_full && !in_public_block => {
                let opens_in_key = start <= 72 && bytes[..start].trim_ascii_end().iter().all(|&byte| is_base64(byte));
                blocks.push(if opens_in_key { 0 } else { line_end - line.len() }..line_end);
            }
            _ => {}
        }
        previous_line_end = Some(line_end);
        start = end + 1;
    }
    blocks
}
