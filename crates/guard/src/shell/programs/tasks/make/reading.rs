//! Reads a `Makefile` into variables and rules.

use std::rc::Rc;

use super::{Make, find_outside_references};
use crate::shell::programs::tasks::matching_paths;
use crate::shell::{File, Origin};
use crate::value;

impl Make<'_, '_> {
    pub(super) fn read(&mut self, file: &Rc<File>, depth: usize) {
        // For each open conditional: whether the branch at hand is taken, and whether an earlier one was.
        let mut branches: Vec<(Option<bool>, Option<bool>)> = Vec::new();
        let mut is_defining = false;
        for (offset, line) in logical_lines(&file.text) {
            if !self.may_go_on(8 * line.len() + branches.len(), depth) {
                return;
            }
            let is_skipped = branches.iter().any(|(is_taken, _)| *is_taken == Some(false));
            let is_certain = branches.iter().all(|(is_taken, _)| *is_taken == Some(true));
            if is_defining {
                is_defining = !line.trim_start().starts_with("endef");
                continue;
            } else if line.starts_with('\t') && !self.targets.is_empty() {
                if is_certain {
                    self.add_to_recipe(Origin::new(file, offset), line);
                }
                continue;
            }
            let line = line.replace("\\\n", " ");
            let line = line.split('#').next().unwrap_or_default().trim();
            let line = line.trim_start_matches("export ").trim_start_matches("override ");
            let (keyword, rest) = first_word(line);
            match keyword {
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => branches.push((self.condition(line), Some(false))),
                "else" => {
                    let holds = if rest.is_empty() { Some(true) } else { self.condition(rest) };
                    if let Some((is_taken, was_taken)) = branches.last_mut() {
                        *was_taken = if *was_taken == Some(false) { *is_taken } else { *was_taken };
                        *is_taken = was_taken.and_then(|was_taken| if was_taken { Some(false) } else { holds });
                    }
                }
                "endif" => drop(branches.pop()),
                "define" => {
                    is_defining = true;
                    self.variables.insert(first_word(rest).0.into(), value::unknown());
                }
                _ if is_skipped || line.is_empty() => {}
                "include" | "-include" | "sinclude" if is_certain => self.include(rest, depth + 1),
                "include" | "-include" | "sinclude" => self.is_partial = true,
                _ => self.statement(line, is_certain, Origin::new(file, offset)),
            }
        }
    }

    fn include(&mut self, names: &str, depth: usize) {
        for name in self.expand(names, 0).split_whitespace() {
            let paths = matching_paths(self.shell, &self.state.path(name));
            self.is_partial |= paths.is_empty();
            for path in paths {
                match self.shell.file(&path, &self.state) {
                    Some(included) => self.read(&included, depth),
                    None => self.is_partial = true,
                }
            }
        }
    }

    fn condition(&mut self, line: &str) -> Option<bool> {
        let (keyword, rest) = first_word(line);
        let (left, right) = match keyword {
            "ifdef" | "ifndef" => (self.variable(rest, 0), String::new()),
            _ => {
                let inner = rest.strip_prefix('(')?.strip_suffix(')')?;
                let (left, right) = inner.split_at(find_outside_references(inner, ",")?);
                (self.expand(left, 0), self.expand(&right[1..], 0))
            }
        };
        let [left, right] = [left, right].map(|side| value::without_unset(side.trim()));
        (value::is_known(&left) && value::is_known(&right))
            .then(|| (left == right) == matches!(keyword, "ifeq" | "ifndef"))
    }

    /// An assignment, or the first line of a rule.
    fn statement(&mut self, line: &str, is_certain: bool, origin: Origin) {
        self.targets.clear();
        let Some(position) = find_outside_references(line, ":=") else {
            self.is_partial |= line.contains('$');
            return;
        };
        let (before, after) = line.split_at(position);
        let rest = after.trim_start_matches(':');
        if let Some(text) = rest.strip_prefix('=').map(str::trim) {
            let name = before.trim_end_matches(['?', '+', '!']).trim();
            let text = match before.chars().next_back() {
                _ if !is_certain || before.ends_with('!') => value::unknown(),
                Some('?') if !value::without_unset(&self.variable(name, 0)).is_empty() => return,
                Some('+') => format!("{} {text}", self.variables.get(name).map_or("", String::as_str)),
                _ if after.starts_with(':') => self.expand(text, 0).replace('$', "$$"),
                _ => text.into(),
            };
            self.variables.insert(name.into(), text);
            return;
        }
        let (prerequisites, command) = rest.split_once(';').unwrap_or((rest, ""));
        if let Some((name, _)) = prerequisites.split_once('=') {
            // The variable has another value for this target and for what that needs.
            let name = name.trim_end_matches([':', '?', '+']).split_whitespace().next_back().unwrap_or_default();
            self.variables.insert(name.into(), value::unknown());
            return;
        }
        self.targets = self.expand(before, 0).split_whitespace().map(String::from).collect();
        let prerequisites = if is_certain { self.expand(prerequisites, 0) } else { String::new() };
        for target in &self.targets {
            if !self.shell.spend(8 * prerequisites.len()) {
                return;
            } else if !target.starts_with('.') && !target.contains('%') {
                self.variables.entry(".DEFAULT_GOAL".into()).or_insert_with(|| target.clone());
            }
            let rule = self.rules.entry(target.clone()).or_default();
            rule.prerequisites.extend(prerequisites.split_whitespace().map(String::from));
        }
        if is_certain && !command.is_empty() {
            self.add_to_recipe(origin, command);
        }
    }

    fn add_to_recipe(&mut self, origin: Origin, line: &str) {
        if self.shell.spend(self.targets.len() * (line.len() + 64)) {
            for target in &self.targets {
                self.rules.entry(target.clone()).or_default().recipe.push((origin.clone(), line.into()));
            }
        }
    }
}

/// Each line with those that continue it, and its offset.
fn logical_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let ends = text.match_indices('\n').map(|(end, _)| end).filter(|end| !text[..*end].ends_with('\\'));
    ends.chain([text.len()]).scan(0, |next, end| {
        let start = std::mem::replace(next, end + 1);
        Some((start, &text[start..end]))
    })
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once([' ', '\t']).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}
