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
#[derive(Default)]
pub(crate) struct Evaluation {
    /// Whether it is a match, and if so whether certainly.
    pub(crate) matched: Option<bool>,
    pub(crate) pruned: bool,
}

impl Search {
    pub(crate) fn evaluate(&self, entry: &walkdir::DirEntry, shown: &Path) -> Evaluation {
        let mut evaluation = Evaluation::default();
        self.test.evaluate(entry, shown, !self.narrowed, &mut evaluation);
        evaluation
    }
}

impl Test {
    /// The test's value, if it is known. `reached` tells whether evaluation certainly gets here.
    fn evaluate(
        &self,
        entry: &walkdir::DirEntry,
        shown: &Path,
        reached: bool,
        evaluation: &mut Evaluation,
    ) -> Option<bool> {
        let options = |case_sensitive| MatchOptions { case_sensitive, ..MatchOptions::new() };
        Some(match self {
            Self::All(tests) | Self::Any(tests) => {
                let (decisive, mut certain) = (matches!(self, Self::Any(_)), true);
                for test in tests {
                    match test.evaluate(entry, shown, reached && certain, evaluation) {
                        Some(value) if value == decisive => return Some(decisive),
                        value => certain &= value.is_some(),
                    }
                }
                return certain.then_some(!decisive);
            }
            Self::Not(test) => !test.evaluate(entry, shown, reached, evaluation)?,
            Self::Name(pattern, exact) => {
                pattern.matches_with(value::base_name(&shown.to_string_lossy()), options(*exact))
            }
            Self::Path(pattern, exact) => pattern.matches_with(&shown.to_string_lossy(), options(*exact)),
            Self::Kind('d') => entry.file_type().is_dir(),
            Self::Kind('f') => entry.file_type().is_file(),
            Self::Kind('l') => entry.file_type().is_symlink(),
            // Nothing is lost with an empty file or folder, so every entry counts as one that is not.
            Self::Empty => false,
            Self::Age(sign, number, unit) => {
                let age = alfred_base::files::age(entry.path()).ok()?.as_secs() / unit;
                match sign {
                    '+' => age > *number,
                    '-' => age < *number,
                    _ => age == *number,
                }
            }
            Self::Prune => {
                evaluation.pruned |= reached;
                true
            }
            Self::Action => {
                evaluation.matched = evaluation.matched.max(Some(reached));
                true
            }
            Self::Kind(_) | Self::Unknown => return None,
        })
    }
}
