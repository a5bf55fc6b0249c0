//! The plain part of make: variables, conditionals, includes, and rules with names for targets.
//! What a function or a pattern rule gives is unknown.

mod reading;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::arguments::Arguments;
use crate::shell::programs::Call;
use crate::shell::{Origin, Shell, State};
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

/// The offset of the first of `wanted` that is in no parentheses or braces.
fn find_outside_references(text: &str, wanted: &str) -> Option<usize> {
    let mut depth = 0_usize;
    text.find(|character| {
        let is_found = depth == 0 && wanted.contains(character);
        depth = (depth + usize::from("({".contains(character))).saturating_sub(usize::from(")}".contains(character)));
        is_found
    })
}
