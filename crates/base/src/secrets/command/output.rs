//! Secrets that a command prints: the line after `$ printenv API_KEY` or `cat config/master.key`.

use crate::secrets::judge::secret_at;
use crate::secrets::link::Link;
use crate::secrets::name::{Sensitivity, may_end_telling_name, sensitivity};
use crate::secrets::{Secret, ends_with_ignoring_case, is_word, rest, skip_blanks};

const LONGEST_COMMAND: usize = 200;
/// A shell's prompt, or a program that only prints.
const OPENINGS: [&str; 8] = ["$ ", "% ", "❯ ", "printenv ", "cat ", "echo $", "echo \"$", "Get-Content "];

/// The value that stands alone after the line break at `position`, if the command before it ends in a telling name.
pub(in crate::secrets) fn at_line_break(bytes: &[u8], position: usize) -> Option<Secret> {
    let before = &bytes[position.saturating_sub(LONGEST_COMMAND)..position];
    let before = &before[..=before.iter().rposition(|byte| !b"\r\"'} ".contains(byte))?];
    let before = before.strip_suffix(b".txt").unwrap_or(before);
    may_end_telling_name(before).then_some(())?;
    let name = before.rsplit(|&byte| !is_word(byte) && byte != b'.').next()?;
    let least = ends_with_ignoring_case(name, "key").then_some(Sensitivity::Offered);
    let level = Some(sensitivity(name)?).max(least)?;
    let line = before.rsplit(|&byte| byte == b'\n').next()?.trim_ascii_start();
    OPENINGS.iter().any(|opening| line.starts_with(opening.as_bytes())).then_some(())?;
    let secret = secret_at(bytes, b"", level, Link::Apart, skip_blanks(bytes, position + 1))?;
    matches!(rest(bytes, secret.range.end), [] | [b'\n' | b'\r', ..]).then_some(secret)
}
