//! `find` and `fd`. Their matches are looked for only if something is about to destroy them.

use std::rc::Rc;

use alfred_core::checkpoint::Operation;

use super::Call;
use crate::arguments::{Arguments, is_option, split_while};
use crate::effects::Change;
use crate::limits::MAX_NESTING;
use crate::search::{Search, Test};
use crate::shell::{Machine, Shell};
use crate::value::{self, FOUND, NAME, is_listed};

/// Tests that take a value, and which are not evaluated.
const OTHER_TESTS: &str = "-regex -iregex -anewer -cnewer -user -group -uid -gid -perm -atime -amin \
    -ctime -cmin -links -inum -lname -samefile -fstype -xtype -size -ilname -iwholename -used -regextype \
    -context -Btime -Bmin -flags";
/// Other words that change nothing. Claude Code's `find` is bfs, which has actions of its own.
const HARMLESS: &str = ") , -false -readable -writable -executable -nouser -nogroup -follow -daystart -noleaf -quit \
    -ignore_readdir_race -nowarn -warn --help --version";

#[derive(Default)]
struct Expression<'a> {
    words: &'a [String],
    min_depth: usize,
    max_depth: Option<usize>,
    deletes: bool,
    prints: bool,
    /// The output is not just the matches' paths.
    formats: bool,
    /// It has a word that is not known to change nothing.
    may_write: bool,
    output_files: Vec<&'a str>,
    /// bfs takes starting points anywhere.
    late_starts: Vec<&'a str>,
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
            all.push(if std::mem::take(&mut negated) { Test::Not(test.into()) } else { test });
        }
        any.push(Test::All(all));
        Test::Any(any)
    }

    fn primary(&mut self, word: &'a str) -> Option<Test> {
        Some(match word {
            "-name" | "-iname" => Test::Name(value::glob(self.next()?)?, word == "-name"),
            "-path" | "-wholename" | "-ipath" => Test::Path(value::glob(self.next()?)?, word != "-ipath"),
            "-type" => Test::Kind(self.next()?.parse().ok()?),
            "-empty" => Test::Empty,
            "-prune" => Test::Prune,
            "-mtime" | "-mmin" => {
                let text = self.next()?;
                let number = text.trim_start_matches(['+', '-']).parse().ok()?;
                Test::Age(text.chars().next()?, number, if word == "-mmin" { 60 } else { 86_400 })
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
                let (command, rest) = split_while(self.words, |word| !matches!(word, ";" | "+"));
                self.commands.push(command);
                self.words = rest;
                self.next();
                // A command that others follow may be a test, so what comes after it is in doubt.
                Test::All(vec![Test::Action, Test::Unknown])
            }
            "-delete" | "-rm" => {
                self.deletes = true;
                Test::Action
            }
            "-print" | "-print0" | "-ls" | "-printf" => {
                self.prints = true;
                self.formats |= word == "-ls" || (word == "-printf" && self.next().is_some());
                Test::Action
            }
            _ => {
                if matches!(word, "-fprint" | "-fprint0" | "-fprintf" | "-fls") {
                    let file = self.next()?;
                    self.output_files.push(file);
                }
                if word == "-fprintf" || word.starts_with("-newer") || is_listed(word, OTHER_TESTS) {
                    self.next();
                } else if !is_listed(word, HARMLESS) {
                    // After an unknown option, it may be that one's value.
                    self.late_starts
                        .extend((!is_option(word) && !self.may_write && value::is_known(word)).then_some(word));
                    self.may_write = true;
                }
                return None;
            }
        })
    }
}

pub(super) fn find(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let mut words = call.words;
    loop {
        words = match words {
            [option, _, rest @ ..] if option == "-D" => rest,
            [option, rest @ ..] if is_listed(option, "-H -L -P -E -x -X -s -d") || option.starts_with("-O") => rest,
            _ => break,
        };
    }
    let (starts, words) = split_while(words, |word| !is_option(word) && !matches!(word, "(" | "!"));
    let mut expression = Expression { words, ..Expression::default() };
    let mut test = expression.alternatives(0);
    if !expression.deletes && !expression.prints && expression.commands.is_empty() {
        expression.prints = true;
        test = Test::All(vec![test, Test::Action]);
    }
    shell.change_all(&expression.output_files, Change::Overwrite, call.state);
    let starts = Vec::from_iter(starts.iter().map(String::as_str).chain(expression.late_starts.iter().copied()));
    if expression.may_write || starts.iter().any(|start| value::starts_unknown(start)) {
        shell.may_write();
    }
    let (test, mut output) = (Rc::new(test), String::new());
    for start in starts.iter().copied().chain(starts.is_empty().then_some(".")) {
        let (min_depth, max_depth) = (expression.min_depth, expression.max_depth.unwrap_or(usize::MAX));
        let search = Search { start: start.into(), min_depth, max_depth, test: Rc::clone(&test), narrowed: false };
        let found = match call.state.machine {
            Machine::Local => format!("{start}/{}", register(search, &mut shell.effects.searches)),
            _ => format!("{start}/{NAME}"),
        };
        if expression.deletes {
            shell.name_operation(Operation::Delete);
            let change = if value::starts_unknown(start) { Change::DeleteTree } else { Change::Delete };
            shell.change(&found, change, call.state);
        }
        for command in &expression.commands {
            let command: Vec<String> = command.iter().map(|word| word.replace("{}", &found)).collect();
            output += &shell.run_program(&command, call.state);
        }
        if expression.prints {
            output += &format!("{found}\n");
        }
    }
    (!expression.formats).then_some(output)
}

pub(super) fn fd(shell: &mut Shell<'_>, call: Call<'_>) -> Option<String> {
    let separated = |word: &String| match word.split_once('=').filter(|(option, _)| option.starts_with("--exec")) {
        Some((option, program)) => vec![option.to_owned(), program.to_owned()],
        None => vec![word.clone()],
    };
    let words = Vec::from_iter(call.words.iter().flat_map(separated));
    let (own, command) = split_while(&words, |word| !matches!(word, "-x" | "-X" | "--exec" | "--exec-batch"));
    let arguments = Arguments::parse(own, "-e --extension -t --type -E --exclude -d --max-depth -S --size");
    if arguments.has("-x -X --exec --exec-batch") || arguments.may_hide_option() {
        shell.may_write();
    }
    let starts = if arguments.after_first().is_empty() { &["."] } else { arguments.after_first() };
    let found: String = starts.iter().map(|start| format!("{start}/{NAME}\n")).collect();
    let [_, command @ ..] = command else {
        return Some(found);
    };
    Some(super::wrappers::run_for_each(shell, command, "{}", &found, call.state))
}

fn register(search: Search, searches: &mut Vec<Search>) -> String {
    searches.push(search);
    format!("{FOUND}{}{FOUND}", searches.len() - 1)
}

/// A stream after a filter has dropped some of its lines.
pub(super) fn narrowed(stream: &str, searches: &mut Vec<Search>) -> String {
    let narrow =
        |(index, piece): (usize, &str)| match piece.parse::<usize>().ok().and_then(|number| searches.get(number)) {
            _ if index % 2 == 0 => piece.to_owned(),
            Some(search) => register(Search { narrowed: true, ..search.clone() }, searches),
            None => NAME.into(),
        };
    stream.split(FOUND).enumerate().map(narrow).collect()
}
