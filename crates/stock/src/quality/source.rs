//! A file's text as the rules search it.

use std::path::{Component, Path};

use once_cell::unsync::Lazy;
use regex_lite::{Captures, Regex};

use super::mask::{self, Language};

/// How far past its first word a pattern, or a line that is compared, can reach.
const REACH: usize = 4096;

#[derive(Debug)]
pub(crate) struct Finding {
    pub(super) offset: usize,
    /// What is wrong and what to do, with no count in it: the same fault reads the same after an edit.
    pub(super) problem: String,
}

impl Finding {
    pub(super) fn new(offset: usize, problem: impl Into<String>) -> Self {
        Self { offset, problem: problem.into() }
    }
}

/// A line that has code on it.
pub(super) struct Line<'a> {
    pub(super) offset: usize,
    pub(super) indent: usize,
    pub(super) code: &'a str,
}

pub(crate) struct Source<'a> {
    pub(super) language: Language,
    /// The folders from the project's root down to the file.
    pub(super) folders: Vec<&'a str>,
    pub(super) name: &'a str,
    pub(super) text: &'a str,
    /// `text` without comments and the insides of strings, at the same offsets.
    pub(super) code: String,
    line_starts: Vec<usize>,
}

impl<'a> Source<'a> {
    pub(super) fn new(path: &'a Path, text: &'a str, language: Language) -> Self {
        let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
        let mut folders: Vec<&str> = names.filter_map(|name| name.as_os_str().to_str()).collect();
        let name = folders.pop().unwrap_or_default();
        let line_starts =
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1)).collect();
        Self { language, folders, name, text, code: mask::code_of(text, language), line_starts }
    }

    /// Each place where `word` is a whole word and `then`, a regular expression, follows it. The
    /// expression is compiled only if the word is there.
    pub(super) fn find(&self, word: &str, then: &str) -> Vec<(usize, Captures<'_>)> {
        let pattern = Lazy::new(|| Regex::new(&format!("^(?:{then})")).expect("the rules are tested"));
        let at = |(offset, _): (usize, &str)| {
            let is_letter = |c: char| c.is_alphanumeric() || c == '_';
            let after = &self.code[offset + word.len()..self.code.floor_char_boundary(offset + REACH)];
            let is_inside_word = self.code[..offset].ends_with(is_letter) || after.starts_with(is_letter);
            (!is_inside_word).then(|| Some((offset, pattern.captures(after)?))).flatten()
        };
        self.code.match_indices(word).filter_map(at).collect()
    }

    /// As [`Self::find`], but not where the word is a member of something or is being defined.
    pub(super) fn find_bare(&self, word: &str, then: &str) -> Vec<(usize, Captures<'_>)> {
        let mut found = self.find(word, then);
        found.retain(|(offset, _)| !self.code[..*offset].ends_with('.') && !self.code[..*offset].ends_with("def "));
        found
    }

    /// What the file really has where a group that [`Self::find`] captured after `word` stands.
    pub(super) fn original(&self, word: &str, (offset, captures): &(usize, Captures<'_>), group: usize) -> &'a str {
        let start = offset + word.len();
        let text = captures.get(group).and_then(|group| self.text.get(start + group.start()..start + group.end()));
        text.unwrap_or_default()
    }

    /// The number and text of the line that holds `offset`.
    pub(super) fn line_at(&self, offset: usize) -> (usize, &'a str) {
        let number = self.line_starts.partition_point(|&start| start <= offset);
        (number, self.line(number))
    }

    /// Counting from 1. It is empty past either end.
    pub(super) fn line(&self, number: usize) -> &'a str {
        let Some(&start) = number.checked_sub(1).and_then(|index| self.line_starts.get(index)) else {
            return "";
        };
        let end = self.line_starts.get(number).map_or(self.text.len(), |&end| end).min(start + REACH);
        self.text[start..self.text.floor_char_boundary(end)].trim()
    }

    pub(super) fn lines(&self) -> Vec<Line<'_>> {
        let lines = self.code.split('\n').zip(&self.line_starts).filter(|(line, _)| !line.trim().is_empty());
        lines
            .map(|(line, &offset)| Line { offset, indent: line.len() - line.trim_start().len(), code: line.trim() })
            .collect()
    }
}

impl Line<'_> {
    pub(super) fn starts_with_any(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.code.starts_with(start))
    }
}

/// The lines of the Python block that the first of `lines` opens.
pub(super) fn block<'a, 'b>(lines: &'a [Line<'b>]) -> &'a [Line<'b>] {
    let Some((head, rest)) = lines.split_first() else {
        return &[];
    };
    // A signature over several lines closes its bracket at the head's own depth.
    let is_inside = |line: &&Line<'_>| line.indent > head.indent || line.starts_with_any(&[")", "\"\"\"", "'''"]);
    &rest[..rest.iter().take_while(is_inside).count()]
}

/// One finding for each place.
pub(super) fn each(places: Vec<(usize, Captures<'_>)>, problem: &str) -> Vec<Finding> {
    places.into_iter().map(|(offset, _)| Finding::new(offset, problem)).collect()
}
