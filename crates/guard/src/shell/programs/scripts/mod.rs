//! Inline code in Python, JavaScript, Ruby, Perl and PHP, and files in the first two.
//!
//! One forgiving evaluator serves them all. It follows strings, variables and the calls that build
//! paths, and hands the calls that destroy something to [`calls`].

mod calls;
mod reach;
mod terms;
mod tokens;

use std::collections::BTreeMap;

use self::reach::{Reach, offset_in};
use self::tokens::Token::{Name, Sign};
use self::tokens::{Token, tokens};
use super::Call;
use crate::limits::MAX_NESTING;
use crate::rules::pattern::{DRY_RUN, Words};
use crate::shell::{Shell, State};
use crate::value;

/// What code says when it opens a database in a file, and one on a server.
const FILE_DATABASES: &str = "sqlite duckdb";
const SERVERS: &str =
    "=pg= psycopg asyncpg pg8000 postgres mysql MySQLdb mariadb mongo redis odbc mssql oracledb snowflake";

/// Judges all of `code`.
pub(crate) fn run(shell: &mut Shell<'_>, code: &str, call: Call<'_>) {
    evaluate(shell, code, None, call);
}

/// Judges what is certain to run of the file at `path`.
pub(crate) fn follow(shell: &mut Shell<'_>, code: &str, path: &str, call: Call<'_>) {
    // The branches that these choose are not followed.
    if !Words::new(call.words, "").has(&format!("{DRY_RUN}|-h")) {
        // Such code often loads variables from a file, or has defaults for them.
        let mut state = call.state.clone();
        state.allow_any_variable(true);
        evaluate(shell, code, Some(path), Call { state: &state, ..call });
    }
}

fn evaluate(shell: &mut Shell<'_>, code: &str, path: Option<&str>, call: Call<'_>) {
    shell.effects.does_more = true;
    if !shell.spend(code.len() * 8) {
        return;
    }
    let is_javascript = matches!(call.program, "node" | "tsx" | "ts-node" | "deno" | "bun" | "mongo" | "mongosh");
    let tokens = tokens(code, is_javascript);
    let mut variables = BTreeMap::from([("__dirname".into(), vec![path.map_or(".".into(), value::parent)])]);
    variables.extend(
        path.iter().flat_map(|path| ["__file__", "__filename"].map(|name| (name.into(), vec![(*path).into()]))),
    );
    let mut script = Script {
        shell,
        call,
        state: call.state.clone(),
        variables,
        code,
        reach: path.map(|_| Reach::of(code, &tokens, is_javascript)),
        is_reached: true,
        first_parameters: BTreeMap::new(),
        given: BTreeMap::new(),
        is_javascript,
        aliases: BTreeMap::new(),
        has_file_database: mentions(&tokens, FILE_DATABASES),
        has_server: mentions(&tokens, SERVERS),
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

/// Whether a word of the code, comments aside, has one of `names` in it. A `=` stands for the edge of a word.
fn mentions(tokens: &[Token<'_>], names: &str) -> bool {
    let words = tokens.iter().filter_map(|token| match token {
        Name(word) | Token::Text { body: word, .. } => Some(*word).filter(|word| !word.contains(' ')),
        _ => None,
    });
    let words = Vec::from_iter(words).join("=") + "=";
    names.split(' ').any(|name| words.contains(name))
}

struct Script<'a, 'b> {
    shell: &'a mut Shell<'b>,
    /// The interpreter, with the arguments that the code is given.
    call: Call<'a>,
    state: State,
    code: &'a str,
    /// Only a file has parts that do not count.
    reach: Option<Reach>,
    /// Whether the name at hand is in a part that does.
    is_reached: bool,
    variables: BTreeMap<String, Value>,
    /// The functions that the code defines, each with the name of its first parameter.
    first_parameters: BTreeMap<String, String>,
    /// What each call gives such a parameter, by its name. Its variable holds all of them.
    given: BTreeMap<String, Vec<Value>>,
    is_javascript: bool,
    /// `import name as alias`, by alias.
    aliases: BTreeMap<String, String>,
    has_file_database: bool,
    has_server: bool,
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
                _ if !self.shell.spend(0) => *rest = &[],
                [Sign(sign), after @ ..] if Some(*sign) == closing => {
                    *rest = after;
                    break;
                }
                [Name(name), Sign('=') | Name("in" | "of"), after @ ..] if !matches!(after, [Sign('=' | '>'), ..]) => {
                    *rest = after;
                    // It may be an arrow function.
                    if let [Sign('('), Name(parameter), ..]
                    | [Name("async"), Sign('('), Name(parameter), ..]
                    | [Name(parameter), Sign('='), Sign('>'), ..] = after
                    {
                        self.first_parameters.insert((*name).into(), (*parameter).into());
                    }
                    let value = self.expression(rest);
                    self.move_to(name);
                    let value = if self.is_reached { value } else { Value::new() };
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

    /// Makes `name`, a slice of a file's code, the place of what happens next.
    fn move_to(&mut self, name: &str) {
        let Some((reach, offset)) = self.reach.as_ref().zip(offset_in(self.code, name)) else { return };
        self.is_reached = reach.includes(offset);
        if self.acts && self.is_reached {
            // A minified file is one line.
            let near = self.code.floor_char_boundary(offset.saturating_sub(120));
            let start = self.code[near..offset].rfind('\n').map_or(near, |end| near + end + 1);
            let line = self.code[start..self.code.floor_char_boundary(offset + 240)].lines().next().unwrap_or_default();
            self.shell.move_to(line.into(), self.code.len() - start);
        }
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
