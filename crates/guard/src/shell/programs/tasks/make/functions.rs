//! Make's functions. What one gives that is not here is unknown.

use super::{Make, find_outside_references, stem, words};
use crate::shell::programs::tasks::is_filled;
use crate::value::{self, UNKNOWN};

impl Make<'_, '_> {
    pub(super) fn function(&mut self, name: &str, text: &str, depth: usize) -> String {
        let most = match name {
            "or" | "and" | "call" => usize::MAX,
            "if" | "foreach" | "subst" | "patsubst" | "wordlist" => 3,
            "addprefix" | "addsuffix" | "filter" | "filter-out" | "findstring" | "word" => 2,
            _ => 1,
        };
        let (mut arguments, mut rest) = (Vec::new(), text);
        while let Some(comma) = find_outside_references(rest, ",").filter(|_| arguments.len() + 1 < most) {
            arguments.push(&rest[..comma]);
            rest = &rest[comma + 1..];
        }
        arguments.push(rest);
        self.choosing(name, &arguments, depth).unwrap_or_else(|| {
            let values = Vec::from_iter(arguments.iter().map(|argument| self.expand(argument, depth)));
            let values = Vec::from_iter(values.iter().map(String::as_str));
            let (list, others) = values.split_last().unwrap_or((&"", &[]));
            let work = (list.len() + 1).saturating_mul(others.iter().map(|other| other.len()).sum::<usize>() + 8);
            let result = self
                .may_go_on(work, depth)
                .then(|| self.acting(name, &values, depth).or_else(|| on_text(name, &values)));
            result.flatten().unwrap_or_else(value::unknown)
        })
    }

    /// The functions that expand only some of their arguments.
    fn choosing(&mut self, name: &str, arguments: &[&str], depth: usize) -> Option<String> {
        Some(match (name, arguments) {
            ("if", [condition, branches @ ..]) => match is_filled(self.expand(condition, depth).trim()) {
                Some(holds) => self.expand(branches.get(usize::from(!holds)).unwrap_or(&""), depth),
                None => value::unknown(),
            },
            ("or" | "and", _) => {
                let mut last = String::new();
                for argument in arguments {
                    last = self.expand(argument.trim(), depth);
                    if is_filled(&last) != Some(name == "and") {
                        break;
                    }
                }
                last
            }
            ("foreach", [variable, list, text]) => {
                let list = self.expand(list, depth);
                let each = |word| self.with_values(&[(variable.trim(), word)], |make| make.expand(text, depth));
                Vec::from_iter(words(&list).map(each)).join(" ")
            }
            _ => return None,
        })
    }

    /// The functions that need more than their arguments.
    fn acting(&mut self, name: &str, arguments: &[&str], depth: usize) -> Option<String> {
        Some(match (name, arguments) {
            ("call", [macro_name, ..]) => {
                let numbers = Vec::from_iter((0..arguments.len().max(10)).map(|number| number.to_string()));
                let values = arguments.iter().copied().chain(std::iter::repeat(""));
                let bound = Vec::from_iter(numbers.iter().map(String::as_str).zip(values));
                self.with_values(&bound, |make| make.variable(macro_name.trim(), depth))
            }
            ("shell", [command]) => {
                self.shell.run_from(self.origin.clone(), command, self.state.clone()).value().replace('\n', " ")
            }
            ("eval", [text]) => {
                let targets = std::mem::take(&mut self.targets);
                self.read(text, None, depth + 1);
                self.targets = targets;
                String::new()
            }
            ("error" | "warning" | "info", _) => {
                self.has_failed |= name == "error";
                String::new()
            }
            ("origin", [name]) if self.fixed.contains(*name) => "command line".into(),
            ("origin", [name]) if self.variables.contains_key(*name) => "file".into(),
            ("origin", [name]) => {
                if is_filled(&self.variable(name, depth))? { "environment" } else { "undefined" }.into()
            }
            ("abspath" | "realpath", [list]) => each_word(list, |path| value::normalised(&self.state.path(path))),
            ("wildcard", [list]) if !list.contains([UNKNOWN, '?', '[']) => each_word(list, |pattern| {
                let mut paths = self.shell.matching_paths(&self.state.path(&value::without_unset(pattern)));
                paths.retain(|path| self.shell.exists(path, &self.state));
                let here = format!("{}/", self.state.folder);
                let as_written = |path: &'_ String| match path.strip_prefix(&here) {
                    Some(relative) if !pattern.starts_with('/') => relative.to_owned(),
                    _ => path.clone(),
                };
                Vec::from_iter(paths.iter().map(as_written)).join(" ")
            }),
            _ => return None,
        })
    }
}

/// The functions on words and file names.
fn on_text(name: &str, arguments: &[&str]) -> Option<String> {
    let is_known = arguments.iter().all(|argument| value::is_known(&value::without_unset(argument)));
    let position = |number: &str| number.trim().parse::<usize>().ok()?.checked_sub(1);
    Some(match (name, arguments) {
        ("strip" | "sort", [list]) => each_word(list, str::to_owned),
        ("firstword", [list]) => words(list).next().unwrap_or_default().into(),
        ("lastword", [list]) => words(list).last().unwrap_or_default().into(),
        ("addprefix", [prefix, list]) => each_word(list, |word| [prefix, word].concat()),
        ("addsuffix", [suffix, list]) => each_word(list, |word| [word, suffix].concat()),
        _ if !is_known => return None,
        ("dir", [list]) => each_word(list, |path| path.rfind('/').map_or("./", |end| &path[..=end]).into()),
        ("notdir", [list]) => each_word(list, |path| path.rsplit('/').next().unwrap_or(path).into()),
        ("basename", [list]) => each_word(list, |path| {
            path.rsplit_once('.').filter(|(_, suffix)| !suffix.contains('/')).map_or(path, |(start, _)| start).into()
        }),
        ("words", [list]) => words(list).count().to_string(),
        ("word", [number, list]) => words(list).nth(position(number)?).unwrap_or_default().into(),
        ("wordlist", [first, last, list]) => {
            Vec::from_iter(words(list).take(last.trim().parse().ok()?).skip(position(first)?)).join(" ")
        }
        ("subst", [from, to, text]) if !from.is_empty() => text.replace(from, to),
        ("findstring", [wanted, text]) => if text.contains(wanted) { wanted } else { "" }.into(),
        ("patsubst", [from, to, list]) => {
            each_word(list, |word| stem(from.trim(), word).map_or(word.into(), |stem| to.trim().replacen('%', stem, 1)))
        }
        ("filter" | "filter-out", [patterns, list]) => {
            let is_kept =
                |word: &&str| words(patterns).any(|pattern| stem(pattern, word).is_some()) == (name == "filter");
            Vec::from_iter(words(list).filter(is_kept)).join(" ")
        }
        _ => return None,
    })
}

fn each_word(list: &str, edit: impl FnMut(&str) -> String) -> String {
    Vec::from_iter(words(list).map(edit).filter(|word| !word.is_empty())).join(" ")
}
