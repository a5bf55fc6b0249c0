//! The built-ins that choose a followed script's path: tests, jumps and `getopts`.

use std::path::Path;

use super::Shell;
use super::state::{Machine, State};
use super::status::Status;
use crate::arguments::Arguments;
use crate::value::{self, FOUND, LOADED, NAME, REPORTED, UNKNOWN, UNTRACKED};

/// A longer test is not evaluated.
const MAX_TEST_WORDS: usize = 64;
/// Holds how many options `getopts` has read. No script can name it.
const OPTIONS_READ: &str = "options read";

impl Shell<'_> {
    /// The status that the built-in ends with, if it is one of these.
    pub(super) fn decide(&mut self, name: &str, words: &[String], state: &mut State) -> Option<Status> {
        Some(match name {
            "false" => Status::Failed,
            "break" => Status::Broke,
            "continue" => Status::Continued,
            "return" => Status::Returned(words.first().and_then(|code| code.parse::<u8>().ok()).map(|code| code == 0)),
            "exit" if words.first().and_then(|code| code.parse::<u8>().ok()).is_some_and(|code| code > 0) => {
                Status::Aborted
            }
            "((" => Status::of(words.first().and_then(|number| number.parse::<i64>().ok()).map(|number| number != 0)),
            "let" => {
                self.arithmetic(&words.join(","), state);
                Status::Guessed
            }
            "[" | "[[" | "test" if words.len() > MAX_TEST_WORDS => Status::Guessed,
            "[" | "[[" | "test" => outcome(words, |words| {
                test(words.strip_suffix(&["]"]).unwrap_or(words), state, !self.has_changed_files)
            }),
            "getopts" => self.next_option(words, state).unwrap_or(Status::Guessed),
            _ => return None,
        })
    }

    fn next_option(&mut self, words: &[String], state: &mut State) -> Option<Status> {
        let [letters, name, ..] = words else { return None };
        for variable in [name, "OPTARG", "OPTIND"] {
            state.set(variable, vec![value::unknown()], false);
        }
        let given =
            state.arguments.get(1..).filter(|given| !given.iter().any(|word| word.starts_with(UNKNOWN)))?.to_vec();
        let with_values = letters.split_inclusive(':').filter_map(|group| group.strip_suffix(':')?.chars().next_back());
        let with_values: String = with_values.map(|letter| format!("-{letter} ")).collect();
        let (options, rest) = Arguments::leading(&given, &with_values);
        let read = state.text(OPTIONS_READ, self.environment).parse().unwrap_or(0_usize);
        let mut set = |name: &str, text: String| state.set(name, vec![text], false);
        let Some(option) = options.options.get(read) else {
            set(OPTIONS_READ, String::new());
            set("OPTIND", (given.len() - rest.len() + 1).to_string());
            return Some(Status::Failed);
        };
        set(OPTIONS_READ, (read + 1).to_string());
        set(name, option.name[1..].into());
        set("OPTARG", option.value.unwrap_or_default().into());
        Some(Status::Succeeded)
    }
}

/// How a `test` of the words ends. What a tool reports may be either way, as its exit status may.
pub(super) fn outcome(words: &[String], test: impl Fn(&[&str]) -> Option<bool>) -> Status {
    // A list of names may be empty, and `HEAD` is how the present branch is printed.
    let is_listing = |word: &str| word.contains([NAME, UNTRACKED, FOUND]) || word == "HEAD";
    let holds = |loaded: &str| {
        let plain = |word: &String| match is_listing(word) {
            true => value::unknown(),
            false => value::without_unset(&word.replace(LOADED, loaded)),
        };
        let words = Vec::from_iter(words.iter().map(plain));
        test(&Vec::from_iter(words.iter().map(String::as_str)))
    };
    match holds(LOADED) {
        None if words.iter().any(|word| is_listing(word) || word.contains(REPORTED)) => Status::Either,
        None => holds("").map_or(Status::Guessed, Status::Likely),
        known => Status::of(known),
    }
}

/// With `is_fresh`, the files are still as they are on disk.
fn test(words: &[&str], state: &State, is_fresh: bool) -> Option<bool> {
    for (operators, decisive) in [(["||", "-o"], true), (["&&", "-a"], false)] {
        if words.len() > 3 && words.iter().any(|word| operators.contains(word)) {
            let mut level = 0_usize;
            let parts = Vec::from_iter(words.split(|word| {
                level = (level + usize::from(*word == "(")).saturating_sub(usize::from(*word == ")"));
                level == 0 && operators.contains(word)
            }));
            if parts.len() > 1 {
                return either(parts.into_iter().map(|part| test(part, state, is_fresh)), decisive);
            }
        }
    }
    let number = |text: &str| text.parse::<i64>().ok();
    match *words {
        [] => Some(false),
        ["!", ref rest @ ..] => test(rest, state, is_fresh).map(|holds| !holds),
        [text] | ["-n", text] => is_filled(text),
        ["-z", text] => is_filled(text).map(|filled| !filled),
        ["(", ref inner @ .., ")"] if !inner.contains(&"(") => test(inner, state, is_fresh),
        [_, ""] => Some(false),
        [kind, path] if state.machine == Machine::Local => file_test(kind, &state.path(path), is_fresh),
        [text, "=~", ref pattern @ ..] => matches_expression(text, &value::shown(&pattern.concat())),
        [text, "=" | "==", pattern] => matches(text, pattern),
        [text, "!=", pattern] => matches(text, pattern).map(|holds| !holds),
        [left, "-lt", right] | [right, "-gt", left] => Some(number(left)? < number(right)?),
        [left, "-le", right] | [right, "-ge", left] => Some(number(left)? <= number(right)?),
        [left, operator @ ("-eq" | "-ne"), right] => Some((number(left)? == number(right)?) == (operator == "-eq")),
        _ => None,
    }
}

/// `decisive` if any of the values is, as `true` is to `||`.
pub(super) fn either(values: impl Iterator<Item = Option<bool>>, decisive: bool) -> Option<bool> {
    let values: Vec<Option<bool>> = values.collect();
    if values.contains(&Some(decisive)) { Some(decisive) } else { (!values.contains(&None)).then_some(!decisive) }
}

pub(super) fn is_filled(text: &str) -> Option<bool> {
    if text.is_empty() { Some(false) } else { text.contains(|character| character != UNKNOWN).then_some(true) }
}

/// Of a path that is not there nothing is known once something has run that may have made it.
fn file_test(kind: &str, path: &str, is_fresh: bool) -> Option<bool> {
    let path = Path::new(value::is_known(path).then_some(path)?);
    let Ok(is_link) = path.symlink_metadata().map(|facts| facts.is_symlink()) else {
        return (is_fresh && matches!(kind, "-e" | "-f" | "-d" | "-s")).then_some(false);
    };
    match kind {
        "-e" | "-r" | "-w" | "-x" => Some(path.exists()),
        "-f" => Some(path.is_file()),
        "-s" => Some(path.metadata().ok()?.len() > 0),
        "-d" => Some(path.is_dir()),
        "-L" | "-h" => Some(is_link),
        _ => None,
    }
}

/// Whether a regular expression is found in `text`, if both are known. Braces have been expanded by now, with spaces.
pub(super) fn matches_expression(text: &str, expression: &str) -> Option<bool> {
    let is_plain = value::is_known(text) && !expression.contains(['…', ' ']) && text.len() + expression.len() < 512;
    let expression = is_plain.then(|| regex_lite::RegexBuilder::new(expression).size_limit(1 << 16).build().ok())??;
    Some(expression.is_match(text))
}

/// Whether `text` matches a pattern with live wildcards, if both are known.
pub(super) fn matches(text: &str, pattern: &str) -> Option<bool> {
    let [text, pattern] = [text, pattern].map(value::without_unset);
    let is_plain = value::is_known(&text) && !pattern.contains([UNKNOWN, NAME, FOUND]);
    // Matching takes the product of the lengths.
    (is_plain && text.len() * pattern.len() < 1 << 16)
        .then(|| value::pattern(&pattern))?
        .map(|pattern| pattern.matches(&text))
}
