//! A text less what stands between a name and its value, with the way back to its positions.

use std::ops::Range;

/// ESC, and the ways to write it in a string.
const ESCAPES: [&[u8]; 6] = [b"\x1b", b"\\u001b", b"\\x1b", b"\\033", b"\\e", b"^["];

pub(super) struct View {
    pub(super) text: String,
    /// For each gap: its place in `text`, and how much has been left out up to its end.
    gaps: Vec<(usize, usize)>,
}

impl View {
    /// `None` if `text` has no colour code.
    pub(super) fn without_colours(text: &str) -> Option<Self> {
        let bytes = text.as_bytes();
        let codes = memchr::memchr_iter(b'[', bytes).filter_map(|bracket| {
            let end = super::run_end(bytes, bracket + 1, |byte| byte.is_ascii_digit() || byte == b';');
            matches!(bytes.get(end), Some(b'm' | b'K')).then_some(())?;
            let escape = ESCAPES.iter().find(|escape| bytes[..bracket].ends_with(escape))?;
            Some(bracket - escape.len()..end + 1)
        });
        let mut codes = codes.peekable();
        codes.peek().is_some().then(|| Self::without(text, codes))
    }

    /// The lines of a unified diff as they stand in one of its two files, whose lines are marked with `sign`.
    pub(super) fn side_of(diff: &str, sign: u8) -> Self {
        let mut end = 0;
        let gaps = diff.split_inclusive('\n').map(|line| {
            let start = end;
            end = start + line.len();
            start..if [sign, b' '].contains(&line.as_bytes()[0]) { start + 1 } else { end }
        });
        Self::without(diff, gaps)
    }

    fn without(text: &str, gaps: impl Iterator<Item = Range<usize>>) -> Self {
        let mut view = Self { text: String::new(), gaps: Vec::new() };
        let mut copied = 0;
        for gap in gaps {
            view.text += &text[copied..gap.start];
            copied = gap.end;
            view.gaps.push((view.text.len(), copied - view.text.len()));
        }
        view.text += &text[copied..];
        view
    }

    /// Where `range` lies in the whole text, without the gaps on either side of it.
    pub(super) fn in_whole(&self, range: &Range<usize>) -> Range<usize> {
        let place = |position: usize| {
            let passed = self.gaps.partition_point(|gap| gap.0 <= position);
            position + self.gaps[..passed].last().map_or(0, |gap| gap.1)
        };
        place(range.start)..place(range.end - 1) + 1
    }
}
