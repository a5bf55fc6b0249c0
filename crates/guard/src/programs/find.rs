//! `find` and `fd`. Their matches are looked for only if something is about to destroy them.

use std::path::Path;
use std::rc::Rc;

use alfred_core::checkpoint::Operation;
use glob::{MatchOptions, Pattern};

use super::Call;
use crate::arguments::{Arguments, is_option};
use crate::effects::Change;
use crate::limits::MAX_NESTING;
use crate::shell::{Machine, Shell};
use crate::value::{self, FOUND, NAME, is_among};

/// Tests that take a value, and which are not evaluated.
const OTHER_TESTS: &str = "-regex -iregex -newer -newermt -anewer -cnewer -user -group -uid -gid -perm -atime -amin \
    -ctime -cmin -links -inum -lname -samefile -fstype -xtype";

#[derive(Clone)]
pub(crate) struct Search {
    /// The starting point as it was written, which `-path` patterns refer to.
    pub(crate) start: String,
    pub(crate) min_depth: usize,
    pub(crate) max_depth: usize,
    test: Rc<Test>,
    /// Only some of the matches are used.
    narrowed: bool,
}

enum Test {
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
pub(crate) struct Judgement {
    /// Whether it is a match, and if so whether certainly.
    pub(crate) matched: Option<bool>,
    pub(crate) pruned: bool,
}

impl Search {
    pub(crate) fn judge(&self, entry: &walkdir::DirEntry, shown: &Path) -> Judgement {
        let mut judgement = Judgement::default();
        self.test
            .evaluate(entry, shown, !self.narrowed, &mut judgement);
        judgement
    }
}

impl Test {
    /// The test's value, if it is known. `reached` tells whether evaluation certainly gets here.
    fn evaluate(
        &self,
        entry: &walkdir::DirEntry,
        shown: &Path,
        reached: bool,
        judgement: &mut Judgement,
    ) -> Option<bool> {
        let options = |case_sensitive| MatchOptions {
            case_sensitive,
            ..MatchOptions::new()
        };
        Some(match self {
            Self::All(tests) | Self::Any(tests) => {
                let (decisive, mut certain) = (matches!(self, Self::Any(_)), true);
                for test in tests {
                    match test.evaluate(entry, shown, reached && certain, judgement) {
                        Some(value) if value == decisive => return Some(decisive),
                        value => certain &= value.is_some(),
                    }
                }
                return certain.then_some(!decisive);
            }
            Self::Not(test) => !test.evaluate(entry, shown, reached, judgement)?,
            Self::Name(pattern, exact) => {
                pattern.matches_with(value::base_name(&shown.to_string_lossy()), options(*exact))
            }
            Self::Path(pattern, exact) => {
                pattern.matches_with(&shown.to_string_lossy(), options(*exact))
            }
            Self::Kind('d') => entry.file_type().is_dir(),
            Self::Kind('f') => entry.file_type().is_file(),
            Self::Kind('l') => entry.file_type().is_symlink(),
            // Nothing is lost with an empty file or folder, so every entry counts as one that is not.
            Self::Empty => false,
            Self::Age(sign, number, unit) => {
                let age = entry
                    .metadata()
                    .ok()?
                    .modified()
                    .ok()?
                    .elapsed()
                    .unwrap_or_default()
                    .as_secs()
                    / unit;
                match sign {
                    '+' => age > *number,
                    '-' => age < *number,
                    _ => age == *number,
                }
            }
            Self::Prune => {
                judgement.pruned |= reached;
                true
            }
            Self::Action => {
                judgement.matched = judgement.matched.max(Some(reached));
                true
            }
            Self::Kind(_) | Self::Unknown => return None,
        })
    }
}

#[derive(Default)]
struct Expression<'a> {
    words: &'a [String],
    min_depth: usize,
    max_depth: Option<usize>,
    deletes: bool,
    prints: bool,
    /// The output is not just the matches' paths.
    formats: bool,
    writes_file: bool,
    commands: Vec<&'a [String]>,
}

impl<'a> Expression<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.words.split_off_first().map(String::as_str)
    }

    fn alternatives(&mut self, depth: usize) -> Test {
        let (mut any, mut all, mut negated) = (Vec::new(), Vec::new(), false);
        while let Some(word) = self.next() {
            let test = match word {
                ")" if depth > 0 => break,
                "-o" | "-or" => {
                    any.push(Test::All(std::mem::take(&mut all)));
                    continue;
                }
                "!" | "-not" => {
                    negated = !negated;
                    continue;
                }
                "(" if depth < MAX_NESTING => self.alternatives(depth + 1),
                _ => self.primary(word).unwrap_or(Test::Unknown),
            };
            all.push(if std::mem::take(&mut negated) {
                Test::Not(test.into())
            } else {
                test
            });
        }
        any.push(Test::All(all));
        Test::Any(any)
    }

    fn primary(&mut self, word: &str) -> Option<Test> {
        let pattern = |text: &str| value::pattern(&value::with_wildcards(text, true));
        Some(match word {
            "-name" | "-iname" => Test::Name(pattern(self.next()?)?, word == "-name"),
            "-path" | "-wholename" | "-ipath" => {
                Test::Path(pattern(self.next()?)?, word != "-ipath")
            }
            "-type" => Test::Kind(self.next()?.parse().ok()?),
            "-empty" => Test::Empty,
            "-prune" => Test::Prune,
            "-mtime" | "-mmin" => {
                let text = self.next()?;
                let number = text.trim_start_matches(['+', '-']).parse().ok()?;
                Test::Age(
                    text.chars().next()?,
                    number,
                    if word == "-mmin" { 60 } else { 86_400 },
                )
            }
            "-mindepth" | "-maxdepth" => {
                let depth = self.next()?.parse().ok()?;
                if word == "-mindepth" {
                    self.min_depth = depth
                } else {
                    self.max_depth = Some(depth)
                }
                Test::All(Vec::new())
            }
            "-a" | "-and" | "-depth" | "-xdev" | "-mount" | "-true" => Test::All(Vec::new()),
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let length = self
                    .words
                    .iter()
                    .take_while(|word| !is_among(word, "; +"))
                    .count();
                self.commands.push(self.words.split_off(..length)?);
                self.next();
                // A command that others follow may be a test, so what comes after it is in doubt.
                Test::All(vec![Test::Action, Test::Unknown])
            }
            "-delete" | "-print" | "-print0" | "-ls" | "-printf" => {
                self.deletes |= word == "-delete";
                self.prints |= word != "-delete";
                self.formats |= word == "-ls" || (word == "-printf" && self.next().is_some());
                Test::Action
            }
            _ => {
                self.writes_file |=
                    word.starts_with("-fprint") || word == "-fls" || value::starts_unknown(word);
                if word == "-size" || is_among(word, OTHER_TESTS) {
                    self.next();
                }
                return None;
            }
        })
    }
}

pub(super) fn find(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let words = &call.words[call
        .words
        .iter()
        .take_while(|word| is_among(word, "-H -L -P -E -x"))
        .count()..];
    let (starts, words) = words.split_at(
        words
            .iter()
            .take_while(|word| !is_option(word) && !is_among(word, "( !"))
            .count(),
    );
    let mut expression = Expression {
        words,
        ..Expression::default()
    };
    let mut test = expression.alternatives(0);
    if !expression.deletes && !expression.prints && expression.commands.is_empty() {
        expression.prints = true;
        test = Test::All(vec![test, Test::Action]);
    }
    if expression.writes_file || starts.iter().any(|start| value::starts_unknown(start)) {
        shell.may_write();
    }
    let (test, mut output) = (Rc::new(test), String::new());
    for start in starts
        .iter()
        .map(String::as_str)
        .chain(starts.is_empty().then_some("."))
    {
        let Expression {
            min_depth,
            max_depth,
            ..
        } = expression;
        let search = Search {
            start: start.into(),
            min_depth,
            max_depth: max_depth.unwrap_or(usize::MAX),
            test: Rc::clone(&test),
            narrowed: false,
        };
        let found = match call.state.machine {
            Machine::Local => format!("{start}/{}", register(search, &mut shell.effects.searches)),
            _ => format!("{start}/{NAME}"),
        };
        if expression.deletes {
            shell.name_operation(Operation::Delete);
            shell.change(
                &found,
                if value::starts_unknown(start) {
                    Change::DeleteTree
                } else {
                    Change::Delete
                },
                call.state,
            );
        }
        for command in &expression.commands {
            let command: Vec<String> = command
                .iter()
                .map(|word| word.replace("{}", &found))
                .collect();
            output += &shell.run_program(&command, call.state);
        }
        if expression.prints {
            output += &format!("{found}\n");
        }
    }
    (!expression.formats).then_some(output)
}

pub(super) fn fd(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let length = call
        .words
        .iter()
        .take_while(|word| !is_among(word, "-x -X --exec --exec-batch"))
        .count();
    let (own, command) = call.words.split_at(length);
    let arguments = Arguments::parse(
        own,
        "-e --extension -t --type -E --exclude -d --max-depth -S --size",
    );
    if arguments.has("-x -X --exec --exec-batch") {
        shell.may_write();
    }
    let starts = if arguments.after_first().is_empty() {
        &["."]
    } else {
        arguments.after_first()
    };
    let found: String = starts
        .iter()
        .map(|start| format!("{start}/{NAME}\n"))
        .collect();
    let [_, command @ ..] = command else {
        return Some(found);
    };
    Some(super::wrappers::run_for_each(
        shell, command, "{}", &found, call.state,
    ))
}

fn register(search: Search, searches: &mut Vec<Search>) -> String {
    searches.push(search);
    format!("{FOUND}{}{FOUND}", searches.len() - 1)
}

/// A stream after a filter has dropped some of its lines.
pub(super) fn narrowed(stream: &str, searches: &mut Vec<Search>) -> String {
    let narrow = |(index, piece): (usize, &str)| match piece
        .parse::<usize>()
        .ok()
        .and_then(|number| searches.get(number))
    {
        _ if index % 2 == 0 => piece.to_owned(),
        Some(search) => register(
            Search {
                narrowed: true,
                ..search.clone()
            },
            searches,
        ),
        None => NAME.into(),
    };
    stream.split(FOUND).enumerate().map(narrow).collect()
}
