//! GNU make: variables, functions, conditionals, includes, and rules with their prerequisites.

mod building;
mod expanding;
mod functions;
mod reading;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::arguments::Arguments;
use crate::limits::MAX_NESTING;
use crate::shell::programs::Call;
use crate::shell::{Origin, Shell, State};
use crate::value;

const VALUES: &str = "-C --directory -f --file --makefile -I --include-dir -o -W -E --eval";

#[derive(Clone, Default)]
struct Rule {
    prerequisites: Vec<String>,
    recipe: Vec<(Origin, Rc<str>)>,
    /// Assignments that hold for this target and for what it needs.
    assignments: Vec<String>,
}

struct Make<'a, 'b> {
    shell: &'a mut Shell<'b>,
    state: State,
    /// The line at hand.
    origin: Origin,
    /// Each with its text, which is expanded when it is used.
    variables: BTreeMap<String, Rc<str>>,
    /// Those of the command line, which a file changes only with `override`.
    fixed: BTreeSet<String>,
    exported: BTreeSet<String>,
    exports_all: bool,
    rules: BTreeMap<String, Rule>,
    /// The targets of the rule that is being read, and whether its recipe is yet to replace an earlier one.
    targets: Vec<String>,
    replaces_recipe: bool,
    /// The targets that have been looked at, and whether each was made anew.
    made: BTreeMap<String, bool>,
    makes_all: bool,
    ignores_errors: bool,
    /// Some of the text was not understood, so that any variable may be set.
    is_partial: bool,
    /// Make is certain to have stopped with an error.
    has_failed: bool,
}

pub(super) fn follow(shell: &mut Shell<'_>, call: Call<'_>) -> Option<()> {
    let arguments = Arguments::parse(call.words, VALUES);
    if arguments.has("-h --help -v --version") {
        return None;
    }
    let mut state = call.state.child(&[]).in_folders(arguments.values("-C --directory"));
    if arguments.has("-n --dry-run --just-print --recon -q --question -t --touch") {
        state.set(DRY_RUN, vec!["yes".into()], true);
    }
    let mut files = Vec::from_iter(arguments.values("-f --file --makefile").map(|name| shell.file(name, &state)));
    if files.is_empty() {
        files.push(shell.file_among("GNUmakefile makefile Makefile", &state.folder, &state));
    }
    let files: Vec<_> = files.into_iter().collect::<Option<_>>()?;
    // A number is the value of `-j`.
    let operands = arguments.operands.iter().copied().filter(|operand| operand.parse::<u32>().is_err());
    let (assignments, goals): (Vec<&str>, Vec<&str>) = operands.partition(|operand| operand.contains('='));
    // A make that a recipe starts has the same variables on its command line.
    let inherited = state.get(INHERITED, shell.environment).unwrap_or_default();
    let assignments = Vec::from_iter(inherited.iter().map(String::as_str).chain(assignments));
    let assignments = Vec::from_iter(assignments.into_iter().filter(|assignment| assignment.contains('=')));
    let goal_list = goals.join(" ");
    let built_in = [("MAKE", "make"), ("MAKECMDGOALS", &goal_list), ("CURDIR", &state.folder), ("PWD", &state.folder)];
    let built_in = built_in.into_iter().chain([("RM", "rm -f"), ("SHELL", "/bin/sh"), ("MAKEFILE_LIST", "")]);
    let mut make = Make {
        variables: built_in.map(|(name, text)| (name.to_owned(), text.into())).collect(),
        shell,
        state,
        origin: Origin::whole(files.first()?),
        fixed: BTreeSet::new(),
        exported: BTreeSet::new(),
        exports_all: false,
        rules: BTreeMap::new(),
        targets: Vec::new(),
        replaces_recipe: false,
        made: BTreeMap::new(),
        makes_all: arguments.has("-B --always-make"),
        ignores_errors: arguments.has("-i --ignore-errors -k --keep-going"),
        is_partial: false,
        has_failed: false,
    };
    for assignment in &assignments {
        make.assign(&format!("export override {assignment}"), true, 0);
    }
    make.state.set(INHERITED, crate::shell::programs::owned(&assignments), true);
    files.iter().for_each(|file| make.read_file(file, 0));
    let default = make.variable(".DEFAULT_GOAL", 0);
    for goal in goals.iter().copied().chain(goals.is_empty().then_some(default.trim())) {
        make.build(goal, 0);
    }
    Some(())
}

/// These pass make's command line on to a make that it starts. No script can name them.
const INHERITED: &str = "make's assignments";
const DRY_RUN: &str = "make's dry run";

impl Make<'_, '_> {
    /// Whether there is room for `bytes` more work at this depth of includes, variables or prerequisites.
    fn may_go_on(&mut self, bytes: usize, depth: usize) -> bool {
        !self.has_failed && self.shell.spend(bytes.saturating_add(64)) && depth < MAX_NESTING
    }
}

/// The offset of the first of `wanted` that is in no parentheses or braces, and is no `\:`.
fn find_outside_references(text: &str, wanted: &str) -> Option<usize> {
    let (mut depth, mut is_escaped) = (0_usize, false);
    text.find(|character| {
        let is_found = depth == 0 && wanted.contains(character) && !(is_escaped && character == ':');
        is_escaped = character == '\\';
        depth = (depth + usize::from("({".contains(character))).saturating_sub(usize::from(")}".contains(character)));
        is_found
    })
}

/// What the `%` of `pattern` stands for in `word`. A pattern without one matches only itself.
fn stem<'a>(pattern: &str, word: &'a str) -> Option<&'a str> {
    match pattern.split_once('%') {
        Some((start, end)) => word.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == word).then_some(""),
    }
}

/// The words of a list, in which a variable that is not set is none.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|word| !value::without_unset(word).is_empty())
}
