//! Inline code in Python, JavaScript, Ruby, Perl and PHP.
//!
//! One forgiving evaluator serves them all. It follows strings, variables and the calls that build
//! paths, and hands the calls that destroy something to [`calls`].

mod calls;
mod terms;
mod tokens;

use std::collections::BTreeMap;

use self::tokens::Token::{Name, Sign};
use self::tokens::{Token, tokens};
use super::Call;
use crate::limits::MAX_NESTING;
use crate::shell::{Shell, State};
use crate::value;

pub(crate) fn run(shell: &mut Shell<'_>, code: &str, call: Call<'_>) {
    shell.effects.does_more = true;
    if !shell.spend(code.len() * 8) {
        return;
    }
    let is_javascript = matches!(call.program, "node" | "tsx" | "ts-node" | "deno" | "bun" | "mongo" | "mongosh");
    let tokens = tokens(code, is_javascript);
    let mut script = Script {
        shell,
        call,
        state: call.state.clone(),
        variables: BTreeMap::from([("__dirname".into(), vec![".".into()])]),
        first_parameters: BTreeMap::new(),
        is_javascript,
        aliases: BTreeMap::new(),
        has_file_database: ["sqlite", "duckdb"].iter().any(|name| code.contains(name)),
        acts: false,
        depth: 0,
    };
    // The first pass only binds names, since `[remove(f) for f in files]` uses one before that.
    for acts in [false, true] {
        script.acts = acts;
        script.state = call.state.clone();
        script.values_until(&mut tokens.as_slice(), None);
    }
}

struct Script<'a, 'b> {
    shell: &'a mut Shell<'b>,
    /// The interpreter, with the arguments that the code is given.
    call: Call<'a>,
    state: State,
    variables: BTreeMap<String, Value>,
    /// The functions that the code defines, each with the name of its first parameter.
    first_parameters: BTreeMap<String, String>,
    is_javascript: bool,
    /// `import name as alias`, by alias.
    aliases: BTreeMap<String, String>,
    has_file_database: bool,
    acts: bool,
    depth: usize,
}

/// A string, or each string of a list. Empty for anything else.
type Value = Vec<String>;
type Tokens<'a, 'b> = &'a mut &'b [Token<'b>];

impl Script<'_, '_> {
    /// Evaluates everything up to `closing`, and returns the value of each expression on the way.
    fn values_until(&mut self, rest: Tokens<'_, '_>, closing: Option<char>) -> Vec<Value> {
        let mut values = Vec::new();
        if self.depth >= MAX_NESTING {
            return values;
        }
        self.depth += 1;
        loop {
            match *rest {
                [] => break,
                [Sign(sign), after @ ..] if Some(*sign) == closing => {
                    *rest = after;
                    break;
                }
                [Name(name), Sign('=') | Name("in" | "of"), after @ ..] if !matches!(after, [Sign('=' | '>'), ..]) => {
                    *rest = after;
                    let value = self.expression(rest);
                    self.variables.insert((*name).into(), value.clone());
                    values.extend(closing.map(|_| value));
                }
                // `for folder, _, names in walk(…)`: the first name is the one that holds a path.
                [Name("for"), Name(first), Sign(','), _, Sign(','), _, Name("in"), after @ ..] => {
                    *rest = after;
                    let value = self.expression(rest);
                    self.variables.insert((*first).into(), value);
                }
                [Name("def" | "function"), Name(function), Sign('('), Name(parameter), after @ ..] => {
                    *rest = after;
                    self.values_until(rest, Some(')'));
                    self.first_parameters.insert((*function).into(), (*parameter).into());
                }
                [Name("import"), Name(name), Name("as"), Name(alias), after @ ..] => {
                    *rest = after;
                    self.aliases.insert((*alias).into(), (*name).into());
                }
                [Name("as"), Name(name), after @ ..] => {
                    *rest = after;
                    self.variables.insert((*name).into(), values.last().cloned().unwrap_or_default());
                }
                [Sign(sign), after @ ..] if !matches!(sign, '(' | '[' | '{' | '.') => *rest = after,
                _ => values.push(self.expression(rest)),
            }
        }
        self.depth -= 1;
        values
    }

    fn expression(&mut self, rest: Tokens<'_, '_>) -> Value {
        let mut value = self.term(rest);
        while let [Sign(operator @ ('+' | '/' | '.')), after @ ..] = *rest {
            *rest = after;
            let right = self.term(rest);
            value = self.joined(&value, if *operator == '/' { "/" } else { "" }, &right);
        }
        value
    }

    /// Each string of `left` with each of `right`.
    fn joined(&mut self, left: &[String], separator: &str, right: &[String]) -> Value {
        let unknown = [value::unknown()];
        let [left, right] = [left, right].map(|side| if side.is_empty() { &unknown[..] } else { side });
        let pairs = left.iter().flat_map(|left| right.iter().map(move |right| (left, right)));
        let affordable = pairs.take_while(|(left, right)| self.shell.spend(left.len() + right.len() + 64));
        affordable.map(|(left, right)| [left, separator, right].concat()).collect()
    }

    fn variable(&self, name: &str) -> Value {
        vec![self.state.text(name, self.shell.environment)]
    }
}
