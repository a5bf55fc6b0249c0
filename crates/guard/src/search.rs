//! A `find` expression, and what it makes of a file.

use std::path::Path;
use std::rc::Rc;

use glob::{MatchOptions, Pattern};

use crate::value;

#[derive(Clone)]
pub(crate) struct Search {
    /// The starting point as it was written, which `-path` patterns refer to.
    pub(crate) start: String,
    pub(crate) min_depth: usize,
    pub(crate) max_depth: usize,
    pub(crate) test: Rc<Test>,
    /// Only some of the matches are used.
    pub(crate) narrowed: bool,
}

pub(crate) enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    Name(Pattern, bool),
    Path(Pattern, bool),
    Kind(char),
    Empty,
    /// `-mtime` and `-mmin`: the sign, the number, and its unit in seconds.
    Age(char, u64, u64),
    Prune,
    /// `-delete`, `-exec` or `-print`: an entry that gets this far is a match.
    Action,
    Unknown,
}

/// What a search makes of one entry.
pub(crate) struct Evaluation<'a> {
    entry: &'a walkdir::DirEntry,
    /// The entry's path as `find` prints it.
    shown: String,
    /// Whether it is a match, and if so whether certainly.
    pub(crate) matched: Option<bool>,
    pub(crate) pruned: bool,
}

impl Search {
    /// `relative` leads from the starting point to `entry`.
    pub(crate) fn evaluate<'a>(&self, entry: &'a walkdir::DirEntry, relative: &Path) -> Evaluation<'a> {
        let start = Path::new(&self.start);
        let shown = if entry.depth() == 0 { self.start.clone() } else { start.join(relative).to_string_lossy().into() };
        let mut evaluation = Evaluation { entry, shown, matched: None, pruned: false };
        if entry.depth() >= self.min_depth {
            evaluation.test(&self.test, !self.narrowed);
        }
        evaluation
    }
}

impl Test {
    /// Whether no action is reached but for a name that is `wanted`.
    pub(crate) fn matches_only(&self, wanted: fn(&str) -> bool) -> bool {
        match self {
            Self::All(tests) => {
                tests.iter().take_while(|test| !test.holds_only_for(wanted)).all(|test| test.matches_only(wanted))
                    && tests.iter().filter(|test| test.holds_only_for(wanted)).all(|test| test.matches_only(wanted))
            }
            Self::Any(tests) => tests.iter().all(|test| test.matches_only(wanted)),
            Self::Not(test) => test.matches_only(wanted),
            other => !matches!(other, Self::Action),
        }
    }

    fn holds_only_for(&self, wanted: fn(&str) -> bool) -> bool {
        match self {
            Self::All(tests) => tests.iter().any(|test| test.holds_only_for(wanted)),
            Self::Any(tests) => tests.iter().all(|test| test.holds_only_for(wanted)),
            Self::Name(pattern, _) => wanted(pattern.as_str()),
            _ => false,
        }
    }
}

impl Evaluation<'_> {
    /// The test's value, if it is known. `reached` tells whether evaluation certainly gets here.
    fn test(&mut self, test: &Test, reached: bool) -> Option<bool> {
        let options = |case_sensitive| MatchOptions { case_sensitive, ..MatchOptions::new() };
        Some(match test {
            Test::All(tests) | Test::Any(tests) => {
                let (decisive, mut certain) = (matches!(test, Test::Any(_)), true);
                for test in tests {
                    match self.test(test, reached && certain) {
                        Some(value) if value == decisive => return Some(decisive),
                        value => certain &= value.is_some(),
                    }
                }
                return certain.then_some(!decisive);
            }
            Test::Not(test) => !self.test(test, reached)?,
            Test::Name(pattern, exact) => pattern.matches_with(value::base_name(&self.shown), options(*exact)),
            Test::Path(pattern, exact) => pattern.matches_with(&self.shown, options(*exact)),
            Test::Kind('d') => self.entry.file_type().is_dir(),
            Test::Kind('f') => self.entry.file_type().is_file(),
            Test::Kind('l') => self.entry.file_type().is_symlink(),
            // Nothing is lost with an empty file or folder, so every entry counts as one that is not.
            Test::Empty => false,
            Test::Age(sign, number, unit) => {
                let age = alfred_base::files::age(self.entry.path()).ok()?.as_secs() / unit;
                match sign {
                    '+' => age > *number,
                    '-' => age < *number,
                    _ => age == *number,
                }
            }
            Test::Prune => {
                self.pruned |= reached;
                true
            }
            Test::Action => {
                self.matched = self.matched.max(Some(reached));
                true
            }
            Test::Kind(_) | Test::Unknown => return None,
        })
    }
}
