//! The part of Go's templates that Taskfiles commonly use. What any other function gives is unknown.

use std::collections::BTreeMap;

use crate::limits::MAX_NESTING;
use crate::shell::conditions::either;
use crate::shell::programs::tasks::branches::Branches;
use crate::shell::programs::tasks::{are_equal, is_true, quoted};
use crate::shell::{Shell, State};
use crate::value;

pub(super) type Variables = BTreeMap<String, String>;

pub(super) struct Template<'a, 'b> {
    pub(super) shell: &'a mut Shell<'b>,
    pub(super) variables: &'a Variables,
    /// Its variables stand in for those that the file does not set.
    pub(super) state: &'a State,
}

impl Template<'_, '_> {
    pub(super) fn render(&mut self, mut text: &str) -> String {
        let (mut result, mut branches) = (String::new(), Branches::default());
        while let Some((before, (action, after))) =
            text.split_once("{{").and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
        {
            if !self.shell.spend(256 + 16 * action.len() + branches.depth()) {
                return value::unknown();
            }
            let is_taken = branches.is_taken();
            if is_taken == Some(true) {
                result += if action.starts_with("- ") { before.trim_end() } else { before };
            }
            text = if action.ends_with(" -") { after.trim_start() } else { after };
            let action = action.trim_start_matches("- ").trim_end_matches(" -").trim();
            match action.split_once([' ', '(']).map_or(action, |(keyword, _)| keyword) {
                "if" => branches.open(self.holds(&action[2..])),
                "range" | "with" | "block" | "define" => branches.open(None),
                "else" => {
                    branches.turn(action.split_once("if").map_or(Some(true), |(_, condition)| self.holds(condition)))
                }
                "end" => branches.close(),
                _ if action.starts_with("/*") || is_taken != Some(true) => {}
                _ => result += &self.pipeline(&mut &*action, 0),
            }
            result.extend((is_taken.is_some() && branches.is_taken().is_none()).then_some(value::UNKNOWN));
        }
        result + text
    }

    fn holds(&mut self, mut condition: &str) -> Option<bool> {
        is_true(&self.pipeline(&mut condition, 0))
    }

    /// Evaluates up to the end or through a `)`. Each command gets the value before it as its last argument.
    fn pipeline(&mut self, rest: &mut &str, depth: usize) -> String {
        let (mut function, mut arguments, mut piped) = ("", Vec::new(), None);
        loop {
            let text = rest.trim_start();
            let first = text.chars().next().filter(|_| depth < MAX_NESTING).unwrap_or(')');
            *rest = text.get(first.len_utf8()..).unwrap_or_default();
            match first {
                ')' | '|' => {
                    arguments.extend(piped.take());
                    let result = call(function, &Vec::from_iter(arguments.iter().map(String::as_str)));
                    let result = result.filter(|result| self.shell.spend(result.len())).unwrap_or_else(value::unknown);
                    if first == ')' {
                        return result;
                    }
                    (function, arguments, piped) = ("", Vec::new(), Some(result));
                }
                '(' => arguments.push(self.pipeline(rest, depth + 1)),
                '"' | '`' => {
                    let end = value::find_unescaped(rest, |rest| rest.starts_with(first)).unwrap_or(rest.len());
                    arguments.push(rest[..end].replace("\\\"", "\""));
                    *rest = rest.get(end + 1..).unwrap_or_default();
                }
                _ => {
                    let word;
                    (word, *rest) = text.split_at(
                        text.find(|next: char| next.is_whitespace() || "()|".contains(next)).unwrap_or(text.len()),
                    );
                    match word.strip_prefix('.') {
                        Some(name) => arguments.push(self.variable(name)),
                        None if matches!(word, "true" | "false") || word.parse::<i64>().is_ok() => {
                            arguments.push(word.into())
                        }
                        None if function.is_empty() && arguments.is_empty() => function = word,
                        None => arguments.push(call(word, &[]).unwrap_or_else(value::unknown)),
                    }
                }
            }
        }
    }

    pub(super) fn variable(&mut self, name: &str) -> String {
        match self.variables.get(name) {
            Some(text) if self.shell.spend(text.len()) => text.clone(),
            None if crate::syntax::is_name(name) && !name.is_empty() => self.state.text(name, self.shell.environment),
            _ => value::unknown(),
        }
    }
}

fn call(function: &str, arguments: &[&str]) -> Option<String> {
    let truth = |holds: Option<bool>| holds.map(|holds| holds.to_string());
    Some(match (function, arguments) {
        ("" | "toSlash" | "fromSlash" | "toString", [text]) => (*text).into(),
        ("default", [default, text]) => (*if is_true(text)? { text } else { default }).into(),
        ("or" | "and" | "coalesce", [others @ .., last]) => {
            (*others.iter().find(|text| is_true(text) != Some(function == "and")).unwrap_or(last)).into()
        }
        ("ternary", [yes, no, condition]) => (*if is_true(condition)? { yes } else { no }).into(),
        ("eq", [left, others @ ..]) => truth(either(others.iter().map(|right| are_equal(left, right)), true))?,
        ("ne", [left, right]) => truth(are_equal(left, right).map(|holds| !holds))?,
        ("not" | "empty", [text]) => truth(is_true(text).map(|holds| !holds))?,
        ("OS", []) => std::env::consts::OS.replace("macos", "darwin"),
        ("exeExt", []) => std::env::consts::EXE_SUFFIX.into(),
        ("q" | "shellQuote" | "quote" | "squote", [text]) => quoted([text]).trim_start().into(),
        ("trim", [text]) => text.trim().into(),
        ("lower", [text]) => text.to_lowercase(),
        ("upper", [text]) => text.to_uppercase(),
        ("joinPath", _) => arguments.join("/"),
        ("index", [list, position]) => {
            list.split(' ').nth(position.parse().ok()?).filter(|_| value::is_known(list))?.into()
        }
        _ => return None,
    })
}
