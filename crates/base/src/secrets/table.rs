//! Secrets in tables: in the cell after their name, or in a column under it.

use std::ops::Range;

use super::judge::secret_at;
use super::link::Link;
use super::name::{Sensitivity, may_end_telling_name, sensitivity_at};
use super::{Secret, is_word, rest, run_end, window};

/// A longer line is not taken for a row.
const LONGEST_ROW: usize = 512;
const DIVIDERS: [&str; 6] = ["|", "│", "\t", ",", ";", ALIGNMENT];
const ALIGNMENT: &str = "  ";

/// Remembers the columns of the table that is being read.
#[derive(Default)]
pub(super) struct Scanner {
    divider: &'static [u8],
    width: usize,
    /// The index of each column whose heading promises secrets.
    columns: Vec<(usize, Sensitivity)>,
    /// Where the last line that was examined for headings ends.
    examined: usize,
}

impl Scanner {
    /// Notes `word` if it is a heading, and looks into the next cell.
    pub(super) fn after_word(&mut self, bytes: &[u8], word: Range<usize>) -> Option<Secret> {
        may_end_telling_name(&bytes[word.clone()]).then_some(())?;
        let end = run_end(window(bytes, word.end, 64), word.end, is_padding);
        let divider = match rest(bytes, end) {
            [b'|' | b'\t' | b',' | b';', ..] => &bytes[end..=end],
            [0xE2, 0x94, 0x82, ..] => &bytes[end..end + 3],
            [b'\n' | b'\r', ..] => b"",
            _ if bytes[word.end..].starts_with(ALIGNMENT.as_bytes()) => b"",
            _ => return None,
        };
        let level = sensitivity_at(bytes, &word)?;
        if word.start >= self.examined {
            self.read_headings(bytes, word.start);
        }
        matches!(divider, b"|" | [0xE2, ..]).then_some(())?;
        let start = end + divider.len();
        let length = memchr::memmem::find(rest(window(bytes, start, LONGEST_ROW), start), divider);
        in_cell(bytes, start..start + length?, level)
    }

    fn read_headings(&mut self, bytes: &[u8], position: usize) {
        let floor = position.saturating_sub(LONGEST_ROW);
        let line = line_at(bytes, memchr::memrchr(b'\n', &bytes[floor..position]).map_or(floor, |end| floor + end + 1));
        self.examined = line.end;
        let dividers = DIVIDERS.map(str::as_bytes).into_iter();
        let mut rows = dividers.map(|divider| (divider, cells(bytes, line.clone(), divider)));
        let Some((divider, cells)) = rows.find(|(_, cells)| cells.len() > 1) else {
            return;
        };
        let headings = || cells.iter().map(|cell| &bytes[cell.clone()]);
        let is_heading = |cell: &[u8]| {
            cell.iter().all(|&byte| is_word(byte) || is_padding(byte))
                && match divider {
                    // Code has a space after these signs, or ends its line with one.
                    b"," | b";" => !matches!(cell, [] | [b' ', ..]),
                    b"  " => cell.trim_ascii_start().first().is_some_and(u8::is_ascii_uppercase),
                    _ => true,
                }
        };
        if headings().all(is_heading) {
            let last_word = |cell: &[u8]| {
                let end = cell.iter().rposition(|&byte| is_word(byte))? + 1;
                let start = cell[..end].iter().rposition(|&byte| !is_word(byte)).map_or(0, |gap| gap + 1);
                sensitivity_at(cell, &(start..end))
            };
            self.columns = headings().enumerate().filter_map(|(index, cell)| Some((index, last_word(cell)?))).collect();
            (self.divider, self.width) = (divider, cells.len());
        }
    }

    /// Looks at the line that starts at `start`, if the table goes on.
    pub(super) fn at_line(&mut self, bytes: &[u8], start: usize, secrets: &mut Vec<Secret>) {
        if self.columns.is_empty() {
            return;
        }
        let line = line_at(bytes, start);
        let cells = cells(bytes, line.clone(), self.divider);
        if cells.len() == self.width {
            self.examined = line.end;
            secrets
                .extend(self.columns.iter().filter_map(|&(index, level)| in_cell(bytes, cells[index].clone(), level)));
        } else if line.is_empty() || bytes[line].iter().any(u8::is_ascii_alphanumeric) {
            self.columns.clear();
        }
    }
}

/// Space, and the marks of code, emphasis and quotation.
fn is_padding(byte: u8) -> bool {
    matches!(byte, b' ' | b'`' | b'*' | b'"')
}

fn line_at(bytes: &[u8], start: usize) -> Range<usize> {
    start..run_end(window(bytes, start, LONGEST_ROW), start, |byte| byte != b'\n' && byte != b'\r')
}

fn cells(bytes: &[u8], line: Range<usize>, divider: &[u8]) -> Vec<Range<usize>> {
    let ends = memchr::memmem::find_iter(&bytes[line.clone()], divider).map(|offset| line.start + offset);
    let mut start = line.start;
    let cells = ends.chain([line.end]).map(|end| std::mem::replace(&mut start, end + divider.len())..end);
    cells.filter(|cell| divider != ALIGNMENT.as_bytes() || !bytes[cell.clone()].trim_ascii().is_empty()).collect()
}

/// A cell that holds one word, which looks like a secret.
fn in_cell(bytes: &[u8], cell: Range<usize>, level: Sensitivity) -> Option<Secret> {
    let bytes = &bytes[..cell.end];
    let start = run_end(bytes, cell.start, is_padding);
    let end = bytes.iter().rposition(|&byte| !is_padding(byte))? + 1;
    secret_at(&bytes[..end], b"", level, Link::Apart, start).filter(|secret| secret.range.end == end)
}
