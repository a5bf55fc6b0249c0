//! Makes a target: its prerequisites, and then its recipe.

use super::{DRY_RUN, Make, Rule, stem};
use crate::shell::programs::interpreters::run_code;
use crate::shell::{Origin, State};
use crate::value;

impl Make<'_, '_> {
    /// Says whether the target is certain to be made anew.
    pub(super) fn build(&mut self, target: &str, depth: usize) -> bool {
        if let Some(was_made) = self.made.get(target) {
            return *was_made;
        } else if !self.may_go_on(256 + 16 * self.rules.len() + 8 * target.len(), depth) {
            return false;
        }
        self.made.insert(target.into(), false);
        let is_phony =
            self.rules.get(".PHONY").is_some_and(|rule| rule.prerequisites.iter().any(|name| name == target));
        let Some((rule, stem)) = self.rule_for(target, is_phony, depth) else { return false };
        let outer = (!rule.assignments.is_empty() && self.shell.spend(128 * self.variables.len()))
            .then(|| self.variables.clone());
        rule.assignments.iter().for_each(|assignment| self.assign(assignment, true, 0));
        let mut is_due = is_phony || self.makes_all || !self.shell.exists(target, &self.state);
        for prerequisite in &rule.prerequisites {
            is_due |= self.build(prerequisite, depth + 1);
        }
        if is_due {
            let (first, all) = (rule.prerequisites.first().map_or("", String::as_str), rule.prerequisites.join(" "));
            let (folder, name) = (value::parent(target), value::base_name(target));
            let automatic = [("@", target), ("@D", &folder), ("@F", name), ("<", first), ("^", &all), ("*", &stem)];
            self.with_values(&automatic, |make| make.run_recipe(&rule));
        }
        if let Some(outer) = outer {
            self.variables = outer;
        }
        self.made.insert(target.into(), is_due);
        is_due
    }

    /// The target's own rule, completed by the patterns that match it, and what their `%` stands for.
    fn rule_for(&mut self, target: &str, is_phony: bool, depth: usize) -> Option<(Rule, String)> {
        let own = self.rules.get(target).cloned();
        let matching = self.rules.iter().filter(|(pattern, _)| pattern.contains('%'));
        let mut matching = Vec::from_iter(matching.filter_map(|(pattern, rule)| Some((stem(pattern, target)?, rule))));
        matching.sort_by_key(|(stem, _)| stem.len());
        let assignments = Vec::from_iter(matching.iter().rev().flat_map(|(_, rule)| rule.assignments.iter().cloned()));
        let wants_recipe = !is_phony && own.as_ref().is_none_or(|rule| rule.recipe.is_empty());
        let implicit =
            matching.iter().filter(|(_, rule)| wants_recipe && !rule.recipe.is_empty()).find(|(stem, rule)| {
                // Make would look for a chain of patterns too, but none is followed here.
                let mut needed = rule.prerequisites.iter().map(|name| name.replacen('%', stem, 1));
                let has_pattern = |name: &str| {
                    depth == 0 && self.rules.keys().any(|other| other != "%" && super::stem(other, name).is_some())
                };
                needed.all(|name| {
                    self.rules.contains_key(&name) || self.shell.exists(&name, &self.state) || has_pattern(&name)
                })
            });
        let mut rule = own.or(implicit.map(|_| Rule::default()))?;
        rule.assignments.splice(..0, assignments);
        let Some((stem, implicit)) = implicit else { return Some((rule, value::unknown())) };
        rule.prerequisites.splice(..0, implicit.prerequisites.iter().map(|name| name.replacen('%', stem, 1)));
        rule.recipe.clone_from(&implicit.recipe);
        Some((rule, (*stem).into()))
    }

    fn run_recipe(&mut self, rule: &Rule) {
        // All lines are expanded before the first one runs, and one may expand to several.
        let mut commands: Vec<(Origin, bool, String)> = Vec::new();
        let is_dry = self.state.known(DRY_RUN, self.shell.environment).is_some_and(|value| value == "yes");
        for (origin, line) in &rule.recipe {
            self.origin = origin.clone();
            let starts_make = line.contains("$(MAKE)") || line.contains("${MAKE}");
            let text = self.expand(line, 0).replace("\\\n\t", "\\\n").replace("\\\n", "");
            for line in text.lines() {
                let command = line.trim_start_matches([' ', '\t', '@', '-', '+', value::UNSET]);
                let marks = &line[..line.len() - command.len()];
                if !is_dry || starts_make || marks.contains('+') {
                    commands.push((origin.clone(), marks.contains('-'), command.into()));
                }
            }
        }
        if self.rules.contains_key(".ONESHELL")
            && let [(first, ..), ..] = &commands[..]
        {
            let script = Vec::from_iter(commands.iter().map(|(_, _, command)| command.as_str())).join("\n");
            commands = vec![(first.clone().through(&self.origin), false, script)];
        }
        if commands.is_empty() {
            return;
        }
        let (state, interpreter) = (self.environment(), self.interpreter());
        for (origin, may_fail, command) in commands {
            if self.may_go_on(0, 0) && !run_code(self.shell, origin, &interpreter, &command, &[], &state).goes_on() {
                self.has_failed = !may_fail && !self.ignores_errors;
            }
        }
    }

    /// The shell with its options. One that is searched for, as by `$(shell which bash)`, is taken to be a POSIX shell.
    fn interpreter(&mut self) -> Vec<String> {
        let program = self.variable("SHELL", 0);
        let program = if value::is_known(&program) { program } else { "sh".into() };
        let options = self.variables.get(".SHELLFLAGS").map_or("", |options| options);
        crate::shell::programs::interpreters::interpreter_of(&format!("#!{program} {options}")).unwrap_or_default()
    }

    /// The state with the variables that make exports: those that it is told to, and those that it was given.
    fn environment(&mut self) -> State {
        let (mut state, has_failed) = (self.state.clone(), self.has_failed);
        let exports_all = self.exports_all || self.rules.contains_key(".EXPORT_ALL_VARIABLES");
        let is_exported = |name: &&String| {
            let is_given = || self.state.known(name, self.shell.environment).is_some();
            crate::syntax::is_name(name) && (exports_all || self.exported.contains(*name) || is_given())
        };
        let names = Vec::from_iter(self.variables.keys().filter(is_exported).filter(|name| *name != "PWD").cloned());
        self.shell.spend(64 * self.variables.len());
        for name in names {
            let text = self.variables.get(&name).cloned().unwrap_or_default();
            // Make would run these commands anew for every recipe.
            let value = if text.contains("$(shell") { value::unknown() } else { self.expand(&text, 0) };
            state.set(&name, vec![value], true);
            self.has_failed = has_failed;
        }
        state.allow_any_variable(self.is_partial);
        state
    }
}
