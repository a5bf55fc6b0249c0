//! Reads a `Makefile` into variables and rules.

use std::rc::Rc;

use super::{Make, find_outside_references, stem, words};
use crate::shell::programs::tasks::branches::Branches;
use crate::shell::programs::tasks::{are_equal, is_filled, logical_lines};
use crate::shell::{File, Origin};
use crate::value;

impl Make<'_, '_> {
    pub(super) fn read_file(&mut self, file: &Rc<File>, depth: usize) {
        let path = file.path.strip_prefix(&format!("{}/", self.state.folder)).unwrap_or(&file.path);
        self.assign(&format!("MAKEFILE_LIST += {path}"), true, depth);
        self.read(&file.text, Some(file), depth);
        self.targets.clear();
    }

    /// Reads the text of `file`, or that of an `eval`.
    pub(super) fn read(&mut self, text: &str, file: Option<&Rc<File>>, depth: usize) {
        let mut branches = Branches::default();
        let mut lines = logical_lines(text);
        while let Some((span, line)) = lines.next() {
            if !self.may_go_on(8 * line.len() + branches.depth(), depth) {
                return;
            } else if let Some(file) = file {
                self.origin = Origin::new(file, span);
            }
            let is_taken = branches.is_taken();
            let prefix = self.variables.get(".RECIPEPREFIX").and_then(|prefix| prefix.chars().next());
            if let Some(command) = line.strip_prefix(prefix.unwrap_or('\t')).filter(|_| !self.targets.is_empty()) {
                if is_taken == Some(true) {
                    self.add_to_recipe(command);
                }
                continue;
            }
            let line = Vec::from_iter(line.split("\\\n").map(str::trim)).join(" ");
            let comment = value::find_unescaped(&line, |rest| rest.starts_with('#'));
            // The spaces before a comment are part of a variable's value.
            let spaced = line[..comment.unwrap_or(line.len())].trim_start();
            let line = spaced.trim_end();
            let (keyword, rest) = first_word(line);
            match keyword {
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => {
                    branches.open(if is_taken == Some(false) { None } else { self.condition(line, depth) });
                }
                "else" => branches.turn(if rest.is_empty() { Some(true) } else { self.condition(rest, depth) }),
                "endif" => branches.close(),
                _ if keyword == "define"
                    || (matches!(keyword, "export" | "override") && first_word(rest).0 == "define") =>
                {
                    let body =
                        lines.by_ref().map(|(_, line)| line).take_while(|line| first_word(line.trim()).0 != "endef");
                    let body = Vec::from_iter(body).join("\n");
                    let header = line.replacen("define", "", 1);
                    if is_taken != Some(false) {
                        self.assign(&format!("{}={body}", header.trim_end_matches('=')), is_taken.is_some(), depth);
                    }
                }
                _ if is_taken == Some(false) || line.is_empty() => {}
                "include" | "-include" | "sinclude" if is_taken.is_none() => self.is_partial = true,
                "include" | "-include" | "sinclude" => self.include(rest, keyword != "include", depth + 1),
                "export" if find_outside_references(rest, "=").is_none() => {
                    let names = self.expand(rest, depth);
                    self.exports_all |= rest.is_empty() || !value::is_known(&names);
                    self.exported.extend(words(&names).map(String::from));
                }
                _ => self.statement(spaced, is_taken.is_some(), depth),
            }
        }
    }

    fn include(&mut self, names: &str, is_optional: bool, depth: usize) {
        for name in words(&self.expand(names, depth)) {
            self.is_partial |= !value::is_known(name);
            for path in self.shell.matching_paths(&self.state.path(name)) {
                match self.shell.file(&path, &self.state) {
                    Some(included) => self.read_file(&included, depth),
                    // A rule may make one that is missing.
                    None => self.is_partial |= !is_optional || self.shell.exists(&path, &self.state),
                }
            }
        }
    }

    fn condition(&mut self, line: &str, depth: usize) -> Option<bool> {
        let (keyword, rest) = first_word(line);
        if keyword.ends_with("def") {
            let name = self.expand(rest, depth);
            return is_filled(&self.variable(&name, depth)).map(|is_set| is_set == (keyword == "ifdef"));
        }
        let (left, right) = match rest.strip_prefix('(') {
            Some(inner) => inner.strip_suffix(')')?.split_at(find_outside_references(inner.strip_suffix(')')?, ",")?),
            None => rest.split_at(find_outside_references(rest, " ")?),
        };
        let quotes: &[char] = if rest.starts_with('(') { &[] } else { &['"', '\''] };
        let [left, right] = [left, &right[1..]].map(|side| self.expand(side.trim().trim_matches(quotes), depth));
        are_equal(left.trim(), right.trim()).map(|are_equal| are_equal == (keyword == "ifeq"))
    }

    /// An assignment, the first line of a rule, or calls of functions.
    fn statement(&mut self, line: &str, is_certain: bool, depth: usize) {
        self.targets.clear();
        let Some((before, after)) = find_outside_references(line, ":=").map(|sign| line.split_at(sign)) else {
            let is_message = ["$(error", "$(warning", "$(info"].iter().any(|start| line.starts_with(start));
            self.is_partial |= if is_certain { self.expand(line, depth).contains(value::UNKNOWN) } else { !is_message };
            return;
        };
        let rest = after.trim_start_matches(':');
        if rest.starts_with('=') {
            return self.assign(line, is_certain, depth);
        }
        let targets = Vec::from_iter(words(&self.expand(before, depth)).map(String::from));
        let (needed, command) =
            find_outside_references(rest, ";").map_or((rest, ""), |end| (&rest[..end], &rest[end + 1..]));
        if !self.may_go_on(8 * targets.len() * (rest.len() + 16), depth) {
            return;
        } else if let Some(sign) = find_outside_references(needed, "=") {
            let assignment = if is_certain { rest.into() } else { format!("{}{}", &rest[..=sign], value::UNKNOWN) };
            return targets
                .into_iter()
                .for_each(|target| self.rules.entry(target).or_default().assignments.push(assignment.clone()));
        }
        let needed = if is_certain { self.expand(needed, depth) } else { String::new() };
        // `targets: pattern: prerequisites`. A colon in a name, as in `db\:reset`, has a backslash before it.
        let (pattern, needed) =
            needed.split_once(':').filter(|(pattern, _)| pattern.contains('%')).unwrap_or(("", &needed));
        for target in &targets {
            if !self.shell.spend(8 * needed.len()) {
                return;
            } else if !target.starts_with('.') && !target.contains('%') {
                self.variables.entry(".DEFAULT_GOAL".into()).or_insert_with(|| target.as_str().into());
            }
            let stem = stem(pattern.trim(), target).unwrap_or("%");
            let needed =
                words(needed).filter(|word| *word != "|").map(|word| word.replacen('%', stem, 1).replace("\\:", ":"));
            self.rules.entry(target.replace("\\:", ":")).or_default().prerequisites.extend(needed);
        }
        self.targets = targets.iter().map(|target| target.replace("\\:", ":")).collect();
        self.replaces_recipe = !after.starts_with("::");
        if is_certain && !command.is_empty() {
            self.add_to_recipe(command);
        }
    }

    fn add_to_recipe(&mut self, line: &str) {
        let (line, replaces): (Rc<str>, _) = (line.into(), std::mem::take(&mut self.replaces_recipe));
        if self.shell.spend(self.targets.len() * 256) {
            for target in &self.targets {
                let recipe = &mut self.rules.entry(target.clone()).or_default().recipe;
                recipe.truncate(if replaces { 0 } else { recipe.len() });
                recipe.push((self.origin.clone(), Rc::clone(&line)));
            }
        }
    }
}

fn first_word(line: &str) -> (&str, &str) {
    line.split_once([' ', '\t']).map_or((line, ""), |(word, rest)| (word, rest.trim()))
}
