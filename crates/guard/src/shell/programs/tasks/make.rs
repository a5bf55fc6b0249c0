//! The plain part of make: variables, conditionals, includes, and rules with names for targets.
//! What a function or a pattern rule gives is unknown.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use crate::arguments::Arguments;
use crate::shell::programs::Call;
use crate::shell::{File, Origin, Shell, State};
use crate::value::{self, UNKNOWN};

const VALUES: &str = "-C --directory -f --file --makefile -I -o -W";

#[derive(Default)]
struct Rule {
    prerequisites: Vec<String>,
    recipe: Vec<(Origin, String)>,
}

struct Make<'a, 'b> {
    shell: &'a mut Shell<'b>,
    state: State,
    /// Each with its text, which is expanded when it is used.
    variables: BTreeMap<String, String>,
    /// Those of the command line, which win over a file's.
    overrides: BTreeMap<&'a str, &'a str>,
    rules: BTreeMap<String, Rule>,
    /// The targets of the rule that is being read.
    targets: Vec<String>,
    /// Some of the text was not understood, so that any variable may be set.
    is_partial: bool,
}

pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let arguments = Arguments::parse(call.words, VALUES);
    if arguments.has("-n --dry-run --just-print --recon -q --question -t --touch -h --help -v --version") {
        return None;
    }
    let state = call.state.child(&[]).in_folders(arguments.values("-C --directory"));
    let file = match arguments.value("-f --file --makefile") {
        Some(name) => shell.file(name, &state),
        None => ["GNUmakefile", "makefile", "Makefile"].into_iter().find_map(|name| shell.file(name, &state)),
    }?;
    // A number is the value of `-j`.
    let operands = arguments.operands.iter().copied().filter(|operand| operand.parse::<u32>().is_err());
    let (assignments, goals): (Vec<&str>, Vec<&str>) = operands.partition(|operand| operand.contains('='));
    let variables = [
        ("MAKE", format!("make{}", super::quoted(assignments.iter().copied()))),
        ("MAKECMDGOALS", goals.join(" ")),
        ("CURDIR", state.folder.clone()),
        ("RM", "rm -f".into()),
    ];
    shell.follow(Some(Origin::new(&file, 0)), |shell| {
        let mut make = Make {
            shell,
            state,
            variables: variables.map(|(name, text)| (name.to_owned(), text)).into(),
            overrides: assignments.iter().filter_map(|assignment| assignment.split_once('=')).collect(),
            rules: BTreeMap::new(),
            targets: Vec::new(),
            is_partial: false,
        };
        make.read(&file, 0);
        let default = make.variable(".DEFAULT_GOAL", 0);
        let mut made = BTreeSet::new();
        for goal in goals.iter().copied().chain(goals.is_empty().then_some(default.trim())) {
            make.build(goal, &mut made, 0);
        }
    })
}

impl Make<'_, '_> {
    /// Whether there is room for `bytes` more work at this depth of includes, variables or prerequisites.
    fn may_go_on(&mut self, bytes: usize, depth: usize) -> bool {
        depth < crate::limits::MAX_NESTING && self.shell.spend(bytes + 64)
    }

    fn read(&mut self, file: &Rc<File>, depth: usize) {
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
            let paths = super::matching_paths(self.shell, &self.state.path(name));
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

    fn variable(&mut self, name: &str, depth: usize) -> String {
        match self.overrides.get(name).copied().or(self.variables.get(name).map(String::as_str)).map(String::from) {
            Some(text) => self.expand(&text, depth + 1),
            // A function's call or an automatic variable.
            None if self.is_partial || !crate::syntax::is_name(name) => value::unknown(),
            None => self.state.text(name, self.shell.environment),
        }
    }

    fn expand(&mut self, mut text: &str, depth: usize) -> String {
        if !self.may_go_on(text.len(), depth) {
            return value::unknown();
        }
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            let (name, after) = match rest.strip_prefix(['(', '{']) {
                Some(inner) => {
                    let end = find_outside_references(inner, ")}").unwrap_or(inner.len());
                    (&inner[..end], inner.get(end + 1..).unwrap_or_default())
                }
                None => rest.split_at(rest.chars().next().map_or(0, char::len_utf8)),
            };
            expanded += before;
            expanded += &if name == "$" { name.into() } else { self.variable(name, depth) };
            text = after;
        }
        expanded + text
    }

    fn build(&mut self, target: &str, made: &mut BTreeSet<String>, depth: usize) {
        if !self.may_go_on(256, depth) || !made.insert(target.into()) {
            return;
        }
        let Some(Rule { prerequisites, mut recipe }) = self.rules.remove(target) else { return };
        prerequisites.iter().for_each(|prerequisite| self.build(prerequisite, made, depth + 1));
        let is_phony =
            self.rules.get(".PHONY").is_some_and(|rule| rule.prerequisites.iter().any(|name| name == target));
        if !is_phony && Path::new(&self.state.path(target)).exists() {
            // It may be up to date.
            return;
        }
        self.variables.insert("@".into(), target.into());
        for (_, line) in &mut recipe {
            *line = self.expand(line, 0).trim_start_matches([' ', '\t', '@', '-', '+', value::UNSET]).into();
        }
        if self.rules.contains_key(".ONESHELL") && !recipe.is_empty() {
            let script = Vec::from_iter(recipe.iter().map(|(_, line)| line.as_str())).join("\n");
            recipe = vec![(recipe.remove(0).0, script)];
        }
        // Any of make's variables may be exported.
        let mut state = self.state.clone();
        for name in self.variables.keys().map(String::as_str).chain(self.overrides.keys().copied()) {
            state.set(name, vec![self.overrides.get(name).map_or(UNKNOWN.into(), |text| (*text).into())], true);
        }
        state.allow_any_variable(self.is_partial);
        self.shell.spend(256 * self.variables.len());
        for (origin, line) in recipe {
            self.shell.follow(Some(origin), |shell| shell.run_script(&line, state.clone()));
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

/// The offset of the first of `wanted` that is in no parentheses or braces.
fn find_outside_references(text: &str, wanted: &str) -> Option<usize> {
    let mut depth = 0_usize;
    text.find(|character| {
        let is_found = depth == 0 && wanted.contains(character);
        depth = (depth + usize::from("({".contains(character))).saturating_sub(usize::from(")}".contains(character)));
        is_found
    })
}
