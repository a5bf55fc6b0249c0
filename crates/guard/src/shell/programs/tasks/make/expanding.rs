//! Make's variables: how they get their text, and how references to them are replaced.

use super::{Make, find_outside_references, words};
use crate::shell::programs::tasks::is_filled;
use crate::value;

/// Variables with a value of make's own.
const PREDEFINED: &str = "AR AS CC CXX CPP FC LEX YACC MAKEFLAGS MAKELEVEL MAKE_VERSION MAKE_HOST";

impl Make<'_, '_> {
    pub(super) fn variable(&mut self, name: &str, depth: usize) -> String {
        match self.variables.get(name).cloned() {
            Some(text) => self.expand(&text, depth + 1),
            None if self.is_partial || !value::is_known(name) || value::is_listed(name, PREDEFINED) => value::unknown(),
            // The automatic variables that are not set, and arguments of `call`.
            None if name.starts_with(['@', '<', '^', '?', '*', '+', '|', '%']) => value::unknown(),
            None if !crate::syntax::is_name(name) => String::new(),
            None => self.state.text(name, self.shell.environment),
        }
    }

    pub(super) fn expand(&mut self, mut text: &str, depth: usize) -> String {
        if !self.may_go_on(2 * text.len(), depth) {
            return value::unknown();
        }
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            let (reference, after) = match rest.strip_prefix(['(', '{']) {
                Some(inner) => {
                    let end = find_outside_references(inner, ")}").unwrap_or(inner.len());
                    (&inner[..end], inner.get(end + 1..).unwrap_or_default())
                }
                None => rest.split_at(rest.chars().next().map_or(0, char::len_utf8)),
            };
            let value = if reference == "$" { reference.into() } else { self.reference(reference, depth + 1) };
            if !self.shell.spend(value.len() + 128) {
                return value::unknown();
            }
            expanded.extend([before, &value]);
            text = after;
        }
        expanded + text
    }

    /// What stands between `$(` and `)`.
    fn reference(&mut self, text: &str, depth: usize) -> String {
        match find_outside_references(text, " \t:").map(|end| text.split_at(end)) {
            None => {
                let name =
                    if text.contains('$') { value::without_unset(&self.expand(text, depth)) } else { text.into() };
                self.variable(&name, depth)
            }
            Some((name, rest)) if rest.starts_with(':') => {
                let (from, to) = rest[1..].split_once('=').unwrap_or_default();
                let any = if from.contains('%') { "" } else { "%" };
                self.function("patsubst", &format!("{any}{from},{any}{to},$({name})"), depth)
            }
            Some((name, arguments)) => self.function(name, arguments.trim_start(), depth),
        }
    }

    /// Carries out `NAME = text` in any of its forms. One that is not certain to be read makes the value unknown.
    pub(super) fn assign(&mut self, line: &str, is_certain: bool, depth: usize) {
        let Some((before, text)) = find_outside_references(line, "=").map(|sign| (&line[..sign], &line[sign + 1..]))
        else {
            return;
        };
        let (text, operator) = (text.trim_start(), before.chars().next_back());
        let names = self.expand(before.trim_end_matches([':', '?', '+', '!']), depth);
        let names = Vec::from_iter(words(&names));
        let Some((&name, modifiers)) = names.split_last() else { return };
        if modifiers.contains(&"export") {
            self.exported.insert(name.into());
        }
        if modifiers.contains(&"override") {
            self.fixed.insert(name.into());
        } else if self.fixed.contains(name) {
            return;
        }
        let is_from_outside = !self.variables.contains_key(name);
        let text = match operator {
            Some('?') if !is_from_outside || is_filled(&self.variable(name, depth)) != Some(false) => return,
            _ if !is_certain => value::unknown(),
            Some('+') if is_from_outside => {
                format!("{} {text}", value::without_unset(&self.variable(name, depth))).trim().into()
            }
            Some('+') => format!("{} {text}", self.variables[name]),
            Some('!') => self.function("shell", text, depth).replace('$', "$$"),
            Some(':') => self.expand(text, depth).replace('$', "$$"),
            _ => text.into(),
        };
        self.shell.spend(text.len());
        self.is_partial |= !value::is_known(name);
        self.variables.insert(name.into(), text.into());
    }

    /// Runs `run` while the variables `bound` have other values.
    pub(super) fn with_values<T>(&mut self, bound: &[(&str, &str)], run: impl FnOnce(&mut Self) -> T) -> T {
        let bind = |(name, text): &(&str, &str)| self.variables.insert((*name).into(), text.replace('$', "$$").into());
        let outer = Vec::from_iter(bound.iter().map(bind));
        let result = run(self);
        for ((name, _), outer) in bound.iter().zip(outer).rev() {
            match outer {
                Some(text) => self.variables.insert((*name).into(), text),
                None => self.variables.remove(*name),
            };
        }
        result
    }
}
