//! Evaluates just's expressions. What a function gives that is not here is unknown.

use std::collections::BTreeMap;

use super::reading::Module;
use super::tokens::Token::{Command, Name, Sign, Text};
use super::tokens::{Token, statement, value_of};
use crate::limits::MAX_NESTING;
use crate::shell::conditions::matches_expression;
use crate::shell::programs::tasks::{are_equal, is_filled, quoted};
use crate::shell::{Origin, Shell, State};
use crate::value;

/// Where an expression stands.
pub(super) struct Scope<'a, 'b> {
    pub(super) shell: &'a mut Shell<'b>,
    pub(super) module: &'a Module,
    /// In the module's working folder.
    pub(super) state: State,
    pub(super) origin: Origin,
    /// What the functions that name a place give, by their names.
    pub(super) places: Vec<(&'static str, String)>,
    /// The module's variables, as far as they have been needed or are given on the command line.
    pub(super) variables: BTreeMap<String, String>,
    pub(super) parameters: BTreeMap<String, String>,
    pub(super) depth: usize,
}

impl Scope<'_, '_> {
    /// A recipe's text with each `{{…}}` replaced.
    pub(super) fn interpolated(&mut self, mut text: &str) -> String {
        let mut result = String::new();
        while let Some((before, mut rest)) = text.split_once("{{") {
            result += before;
            result += &match rest.strip_prefix("{{").map(|after| rest = after) {
                Some(()) => "{{".into(),
                None => self.evaluate(&statement(&mut rest)),
            };
            text = rest;
        }
        result + text
    }

    pub(super) fn evaluate(&mut self, mut tokens: &[Token]) -> String {
        let result = self.expression(&mut tokens);
        if tokens.is_empty() { result } else { value::unknown() }
    }

    pub(super) fn variable(&mut self, name: &str) -> String {
        if let Some(known) = self.variables.get(name) {
            return known.clone();
        }
        let Some(variable) = self.module.variables.get(name) else { return value::unknown() };
        // This ends a definition that leads back to itself.
        self.variables.insert(name.into(), value::unknown());
        let outer =
            (std::mem::take(&mut self.parameters), std::mem::replace(&mut self.origin, variable.origin.clone()));
        let result = self.evaluate(&variable.expression);
        (self.parameters, self.origin) = outer;
        self.variables.insert(name.into(), result.clone());
        result
    }

    /// Evaluates the expression that starts `rest`, and takes it off.
    pub(super) fn expression(&mut self, rest: &mut &[Token]) -> String {
        if self.depth >= MAX_NESTING || !self.shell.spend(16 * rest.len() + 128) {
            *rest = &[];
            return value::unknown();
        }
        self.depth += 1;
        let mut result = if rest.first() == Some(&Sign("/")) { String::new() } else { self.operand(rest) };
        while let [Sign(operator @ ("+" | "/" | "&&" | "||")), after @ ..] = *rest {
            *rest = after;
            let right = self.operand(rest);
            result = match (*operator, is_filled(&result)) {
                _ if !self.shell.spend(result.len() + right.len()) => value::unknown(),
                ("+", _) => result + &right,
                ("/", _) => result + "/" + &right,
                (_, None) => value::unknown(),
                ("&&", Some(true)) | ("||", Some(false)) => right,
                _ => result,
            };
        }
        self.depth -= 1;
        if self.shell.spend(result.len()) { result } else { value::unknown() }
    }

    fn operand(&mut self, rest: &mut &[Token]) -> String {
        match *rest {
            [Name(keyword), after @ ..] if keyword == "if" => {
                *rest = after;
                return self.conditional(rest).unwrap_or_else(value::unknown);
            }
            // A string that a shell would expand.
            [Name(prefix), Text(text), after @ ..] if prefix == "x" => {
                *rest = after;
                return self.output_of(&format!("echo {text}"));
            }
            _ => {}
        }
        match value_of(rest) {
            [Text(text)] => text.clone(),
            [Command(command)] => self.output_of(command),
            [Name(name)] => self.parameters.get(name).cloned().unwrap_or_else(|| self.variable(name)),
            [Sign("("), inner @ .., _] => self.evaluate(inner),
            [Name(function), _, inner @ .., _] => {
                let arguments = self.list(inner);
                let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
                self.function(function, &arguments).unwrap_or_else(value::unknown)
            }
            _ => value::unknown(),
        }
    }

    /// The values of expressions that follow one another, with or without commas.
    pub(super) fn list(&mut self, mut rest: &[Token]) -> Vec<String> {
        let mut values = Vec::new();
        while !rest.is_empty() {
            values.push(self.expression(&mut rest));
            rest = rest.strip_prefix(&[Sign(",")]).unwrap_or(rest);
        }
        values
    }

    /// What follows `if`. Only the branch that is taken is evaluated.
    fn conditional(&mut self, rest: &mut &[Token]) -> Option<String> {
        let (mut chosen, mut is_known) = (None, true);
        loop {
            let (left, operator, right) = (self.expression(rest), rest.split_off_first()?, self.expression(rest));
            let holds = match operator {
                Sign("==" | "!=") => are_equal(&left, &right),
                _ => matches_expression(&left, &right),
            };
            let holds = holds.map(|holds| holds == matches!(operator, Sign("==" | "=~")));
            is_known &= chosen.is_some() || holds.is_some();
            chosen = chosen.or(Some(value_of(rest)).filter(|_| holds == Some(true)));
            match *rest {
                [Name(_), Name(keyword), after @ ..] if keyword == "if" => *rest = after,
                [Name(keyword), after @ ..] if keyword == "else" => {
                    *rest = after;
                    chosen = chosen.or(Some(value_of(rest)));
                    break;
                }
                _ => break,
            }
        }
        let [_, inner @ .., _] = chosen.filter(|_| is_known)? else { return None };
        Some(self.evaluate(inner))
    }

    fn output_of(&mut self, command: &str) -> String {
        self.shell.run_from(self.origin.clone(), command, self.state.clone()).value()
    }

    fn function(&mut self, name: &str, arguments: &[&str]) -> Option<String> {
        let name = name.trim_end_matches("_native").trim_end_matches("ectory");
        let environment = self.shell.environment;
        Some(match (name, arguments) {
            ("env" | "env_var" | "env_var_or_default", [name, default @ ..]) => self
                .state
                .get(name, environment)
                .map(|values| values.concat())
                .or(default.first().map(|text| (*text).into()))?,
            ("home_dir", []) => self.state.text("HOME", environment),
            ("just_executable", []) => "just".into(),
            ("os", []) => std::env::consts::OS.into(),
            ("os_family", []) => std::env::consts::FAMILY.into(),
            (_, []) => self.places.iter().find(|(function, _)| *function == name)?.1.clone(),
            ("quote", [text]) => quoted([text]).trim_start().into(),
            ("trim", [text]) => text.trim().into(),
            ("lowercase", [text]) => text.to_lowercase(),
            ("uppercase", [text]) => text.to_uppercase(),
            ("replace", [text, from, to])
                if !from.is_empty() && self.shell.spend(text.len().saturating_mul(to.len())) =>
            {
                text.replace(from, to)
            }
            ("clean", [path]) => value::normalised(path),
            ("absolute_path" | "canonicalize", [path]) => value::normalised(&self.state.path(path)),
            ("parent_dir", [path]) => value::parent(path),
            ("file_name", [path]) if value::is_known(path) => value::base_name(path).into(),
            ("path_exists", [path]) if value::is_known(path) => self.shell.exists(path, &self.state).to_string(),
            ("join", [first, others @ ..]) => {
                others.iter().fold((*first).into(), |path, next| value::absolute(&path, next))
            }
            _ => return None,
        })
    }
}
