//! The place in a file that followed code comes from, and how a message names it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use super::File;
use crate::effects::{Effect, Line};
use crate::value;

/// Where in a file the code at hand stands.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Origin {
    pub(super) file: Rc<File>,
    span: Range<usize>,
    /// Whether it runs depends on a value that is not known.
    pub(super) is_doubtful: bool,
    /// In a function: the place and the source of the call.
    caller: Option<Rc<(Origin, Rc<str>)>>,
}

impl Origin {
    pub(crate) fn new(file: &Rc<File>, span: Range<usize>) -> Self {
        Self { file: Rc::clone(file), span, is_doubtful: false, caller: None }
    }

    pub(crate) fn whole(file: &Rc<File>) -> Self {
        Self::new(file, 0..file.text.len())
    }

    /// From here to the end of `last`, if that comes later in the same file.
    pub(crate) fn through(self, last: &Self) -> Self {
        let end = if Rc::ptr_eq(&self.file, &last.file) { last.span.end.max(self.span.end) } else { self.span.end };
        Self { span: self.span.start..end, ..self }
    }

    pub(crate) fn in_doubt(self, is_doubtful: bool) -> Self {
        Self { is_doubtful: self.is_doubtful || is_doubtful, ..self }
    }

    /// Moves to a command of the file. One from other text, such as `eval`'s, stays where that text is.
    pub(super) fn move_to(&mut self, source: &str, bytes_to_end: usize) {
        let offset = self.file.text.len().saturating_sub(bytes_to_end);
        if !source.is_empty() && self.file.text.get(offset..).is_some_and(|rest| rest.starts_with(source)) {
            self.span = offset..offset + source.len();
        }
    }

    /// The place of a function's body, when the command `source` at `caller` calls it.
    pub(super) fn called_from(self, caller: Option<&Self>, source: &Rc<str>) -> Self {
        // A call that only hands its arguments on says nothing of them.
        let hands_on = source.contains("$@") || source.contains("$*");
        let caller = caller.map(|caller| {
            caller.caller.clone().filter(|_| hands_on).unwrap_or_else(|| Rc::new((caller.clone(), Rc::clone(source))))
        });
        Self { caller, ..self }
    }

    /// The effect with its file and line, and the words to quote for it, unless it may not happen at all.
    pub(super) fn attribute(&self, effect: Effect, source: &Rc<str>) -> Option<(Effect, Rc<str>)> {
        let (line, source) = (!self.is_doubtful).then(|| self.line_of(source))??;
        let caller = self.caller.as_deref().and_then(|(caller, source)| caller.line_of(source));
        Some((Effect::Followed { effect: effect.into(), line, caller, is_typed: self.file.is_typed }, source))
    }

    fn line_of(&self, source: &Rc<str>) -> Option<(Line, Rc<str>)> {
        let (before, text) = (self.file.text.get(..self.span.start)?, self.file.text.get(self.span.clone())?);
        let (offset, source) = match text.find(&**source) {
            Some(offset) => (offset, Rc::clone(source)),
            None => written_form(text, source),
        };
        let line_ends = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
        Some((
            Line { file: self.file.path.clone(), number: 1 + line_ends(before) + line_ends(&text[..offset]) },
            source,
        ))
    }
}

/// The line of `text` that a runner expanded to `source`, and its offset. What was filled in may be a secret.
fn written_form(text: &str, source: &str) -> (usize, Rc<str>) {
    let words = Vec::from_iter(source.split_whitespace().take(16));
    let shared = |line: &str| {
        let own = BTreeSet::from_iter(line.split_whitespace());
        words.iter().filter(|word| own.contains(**word)).map(|word| word.len()).sum::<usize>()
    };
    let commands = logical_lines(text).filter(|(_, line)| !line.trim_start().starts_with('#'));
    let (span, line) = commands.min_by_key(|(_, line)| Reverse(shared(line))).unwrap_or_default();
    let line = line.trim().trim_start_matches(['@', '-', ' ']);
    let unquoted = ['"', '\''].into_iter().find_map(|quote| line.strip_prefix(quote)?.strip_suffix(quote));
    (span.start, value::source_prefix(unquoted.unwrap_or(line)))
}

/// Each line with those that continue it, and its place.
pub(super) fn logical_lines(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let ends = text.match_indices('\n').map(|(end, _)| end).filter(|end| !text[..*end].ends_with('\\'));
    ends.chain([text.len()]).scan(0, |next, end| {
        let start = std::mem::replace(next, end + 1);
        Some((start..end, &text[start..end]))
    })
}
