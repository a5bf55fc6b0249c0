//! One term of an expression: a string, a name or a group, with the calls and members that follow it.

use super::tokens::Token::{Name, Sign};
use super::tokens::{Token, tokens};
use super::{Script, Tokens, Value};
use crate::limits::MAX_NESTING;
use crate::value::{self, is_listed};

/// Functions that Perl and Ruby call without parentheses.
const BARE_CALLS: &[&str] =
    &["unlink", "glob", "rmtree", "remove_tree", "system", "rm", "rm_f", "rm_r", "rm_rf", "chdir"];
/// Keywords that a value may follow.
const BEFORE_VALUES: &str = "in of return await yield case";

impl Script<'_, '_> {
    pub(super) fn term(&mut self, rest: Tokens<'_, '_>) -> Value {
        let original;
        // What has no name of its own, such as a list, still owns the methods called on it.
        let (mut owner, mut name) = ("", "value");
        let Some((first, after)) = rest.split_first().filter(|(first, _)| !matches!(first, Sign(')' | ']' | '}')))
        else {
            return Value::new();
        };
        if *first != Sign('.') {
            *rest = after;
        }
        let mut value = match first {
            Token::Text { body, interpolates: false } => vec![body.replace("\\\"", "\"").replace("\\'", "'")],
            Token::Text { body, .. } => self.interpolated(body),
            Token::Backticks(body) if self.is_javascript => self.interpolated(body),
            Token::Backticks(body) => {
                let command = self.interpolated(body);
                self.call("", "system", Value::new(), &[command])
            }
            Sign(opening @ ('(' | '[' | '{')) => self.values_until(rest, Some(closing_of(*opening))).concat(),
            Sign(_) => Value::new(),
            Name(word) => {
                self.move_to(word);
                original = self.aliases.get(*word).cloned();
                name = original.as_deref().unwrap_or(word);
                let value = self.variables.get(name).cloned().unwrap_or_default();
                self.shell.spend(value.iter().map(|text| text.len() + 32).sum());
                value
            }
        };
        loop {
            match *rest {
                [Sign('.'), Name(member), after @ ..] if !member.starts_with('$') => {
                    *rest = after;
                    (owner, name) = (name, member);
                    self.move_to(name);
                    if !matches!(after, [Sign('('), ..]) {
                        self.bind_item(name, after, &value);
                        value = self.attribute(owner, name, value);
                    }
                }
                [Sign('('), after @ ..] => {
                    self.bind_item(name, rest, &value);
                    let module = match after {
                        [Token::Text { body, .. }, ..] if matches!(name, "require" | "__import__" | "import") => {
                            Some(body.trim_start_matches("node:"))
                        }
                        _ => None,
                    };
                    let has_no_filter = match name {
                        // Sequelize drops every table.
                        "sync" => matches!(after, [Sign('{'), Name("force"), Sign(':'), Name("true"), ..]),
                        _ => matches!(after, [Sign(')'), ..] | [Sign('{'), Sign('}'), ..]),
                    };
                    *rest = after;
                    let arguments = self.values_until(rest, Some(')'));
                    self.move_to(name);
                    self.database_call(owner, name, &value, has_no_filter);
                    value = self.call(owner, name, value, &arguments);
                    name = module.unwrap_or(name);
                }
                // A tagged template is a call. zx, execa and Bun run a command with `$`.
                [Token::Backticks(body), after @ ..] if self.is_javascript && !is_listed(name, BEFORE_VALUES) => {
                    *rest = after;
                    let text = self.interpolated(body);
                    self.move_to(name);
                    value = self.call(owner, if name == "$" { "system" } else { name }, Value::new(), &[text]);
                }
                [Sign(opening @ ('[' | '{')), key, after @ ..]
                    if matches!(name, "environ" | "env" | "ENV" | "$ENV") =>
                {
                    let (Token::Text { body: key, .. } | Name(key)) = key else {
                        return Value::new();
                    };
                    *rest = after;
                    self.values_until(rest, Some(closing_of(*opening)));
                    (name, value) = ("", self.variable(key));
                }
                [Sign('['), Name(index), Sign(']'), after @ ..] if matches!(name, "argv" | "parents") => {
                    *rest = after;
                    value = index.parse().ok().and_then(|index| self.item(name, index, value)).unwrap_or_default();
                    name = "value";
                }
                [Sign('['), after @ ..] if !is_listed(name, BEFORE_VALUES) && self.depth < MAX_NESTING => {
                    *rest = after;
                    let index = self.values_until(rest, Some(']'));
                    if name == "Dir" {
                        value = self.call("Dir", "glob", Value::new(), &index);
                    }
                    name = "value";
                }
                [Token::Text { .. } | Name(_), ..]
                    if matches!(self.call.program, "perl" | "ruby")
                        && BARE_CALLS.contains(&name)
                        && self.depth < MAX_NESTING =>
                {
                    self.depth += 1;
                    let argument = self.expression(rest);
                    self.depth -= 1;
                    return self.call(owner, name, value, &[argument]);
                }
                _ => return value,
            }
        }
    }

    /// `argv[index]` or `parents[index]`.
    fn item(&self, name: &str, index: usize, list: Value) -> Option<Value> {
        if name == "parents" {
            return Some(
                list.into_iter().map(|path| (0..=index.min(64)).fold(path, |path, _| value::parent(&path))).collect(),
            );
        }
        // The interpreter's name comes first, and for Node then that of the file.
        let skipped = 1 + usize::from(self.is_javascript && self.reach.is_some());
        Some(vec![list.into_iter().nth(index.checked_sub(skipped)?)?])
    }

    /// Binds the parameter in `list.forEach(item => …)` or `list.each { |item| … }`.
    fn bind_item(&mut self, method: &str, following: &[Token<'_>], items: &Value) {
        let parameter = following.iter().take(4).find_map(|token| match token {
            Name(name) if !matches!(*name, "do" | "function" | "async") => Some(*name),
            _ => None,
        });
        if let Some(parameter) = parameter.filter(|_| matches!(method, "forEach" | "map" | "each")) {
            self.variables.insert(parameter.into(), items.clone());
        }
    }

    /// A string with `{code}`, `${code}`, `#{code}` or `$ENV{NAME}` in it.
    fn interpolated(&mut self, mut body: &str) -> Value {
        let mut value = vec![String::new()];
        while let Some((before, (code, after))) =
            body.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let inner = match before.ends_with("$ENV") {
                true => self.variable(code),
                false => {
                    let values = self.values_until(&mut tokens(code, self.is_javascript).as_slice(), None);
                    values.into_iter().next().unwrap_or_default()
                }
            };
            value = self.joined(&value, before.trim_end_matches("$ENV").trim_end_matches(['$', '#']), &inner);
            body = after;
        }
        self.joined(&value, body, &[String::new()])
    }
}

fn closing_of(opening: char) -> char {
    match opening {
        '(' => ')',
        '[' => ']',
        _ => '}',
    }
}
