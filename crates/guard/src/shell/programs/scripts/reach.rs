//! Which parts of a Python or JavaScript file run whenever the file does.
//!
//! Those are its top level, with loops and `try`, and the functions and methods that these call. A branch, a handler and
//! a callback may not run. `if __name__ == …` and a test that a path exists do not count as branches.

use std::collections::BTreeSet;

use super::tokens::Token::{self, Name, Sign};
use crate::value::is_listed;

/// How deep calls are followed from the top level.
const MAX_CALLS: usize = 8;
const ALWAYS_TRUE: &str =
    "__name__ require meta exists existsSync pathExists pathExistsSync isdir isfile is_dir is_file";
/// Methods that run the function which they are given.
const CALLING: &str = "then finally forEach map transaction $transaction";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runs<'a> {
    Always,
    Maybe,
    WhenCalled(&'a str),
    /// The body of this class.
    WhenUsed(&'a str),
}

/// The names in a file, in order: each one's offset, and whether it is certain to be reached.
pub(super) struct Reach(Vec<(usize, bool)>);

/// Blocks of code, each with the one around it. The first is the file.
struct Blocks<'a> {
    blocks: Vec<(usize, Runs<'a>)>,
    /// Those around the token at hand, each with its indentation or its level of brackets.
    open: Vec<(usize, usize)>,
    /// The block of each token.
    of_tokens: Vec<usize>,
}

impl Reach {
    pub(super) fn of(code: &str, tokens: &[Token<'_>], is_javascript: bool) -> Self {
        let mut blocks = Blocks { blocks: vec![(0, Runs::Always)], open: Vec::new(), of_tokens: Vec::new() };
        let is_understood =
            if is_javascript { blocks.by_brackets(tokens) } else { blocks.by_indentation(code, tokens) };
        let reached = blocks.reached(tokens);
        let names = tokens.iter().zip(blocks.of_tokens).filter_map(|(token, block)| match token {
            Name(name) => Some((offset_in(code, name)?, is_understood && reached[block])),
            _ => None,
        });
        Self(names.collect())
    }

    pub(super) fn includes(&self, offset: usize) -> bool {
        self.0[..self.0.partition_point(|(start, _)| *start <= offset)]
            .last()
            .is_some_and(|(_, is_reached)| *is_reached)
    }
}

/// Where `part` starts, if it is a slice of `code`.
pub(super) fn offset_in(code: &str, part: &str) -> Option<usize> {
    part.as_ptr().addr().checked_sub(code.as_ptr().addr()).filter(|offset| *offset < code.len())
}

impl<'a> Blocks<'a> {
    fn current(&self) -> usize {
        self.open.last().map_or(0, |(block, _)| *block)
    }

    fn enter(&mut self, runs: Runs<'a>, level: usize) {
        self.blocks.push((self.current(), runs));
        self.open.push((self.blocks.len() - 1, level));
    }

    fn leave(&mut self, level: usize) {
        while self.open.pop_if(|(_, own)| *own >= level).is_some() {}
    }

    /// Says whether the brackets match, which a stray quote can upset.
    fn by_indentation(&mut self, code: &str, tokens: &[Token<'a>]) -> bool {
        let mut brackets = 0_isize;
        for (index, token) in tokens.iter().enumerate() {
            let starts_line = brackets == 0 && matches!(tokens[..index], [] | [.., Sign('\n')]);
            match token {
                Sign('(' | '[' | '{') => brackets += 1,
                Sign(')' | ']' | '}') => brackets -= 1,
                Name(name) if starts_line => {
                    let before = &code[..offset_in(code, name).unwrap_or(0)];
                    let indentation = before.len() - before.trim_end_matches([' ', '\t']).len();
                    self.leave(indentation);
                    match &tokens[index..] {
                        [Name("def"), Name(name), ..] | [Name("async"), Name("def"), Name(name), ..] => {
                            self.enter(Runs::WhenCalled(name), indentation);
                        }
                        [Name("class"), Name(name), ..] => self.enter(Runs::WhenUsed(name), indentation),
                        [Name("if"), rest @ ..] => self.enter(condition(rest), indentation),
                        [Name("elif" | "else" | "except" | "while" | "case"), ..] => {
                            self.enter(Runs::Maybe, indentation)
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
            self.of_tokens.push(self.current());
        }
        brackets == 0
    }

    /// A block starts at its keyword, and ends with its braces or with its statement.
    fn by_brackets(&mut self, tokens: &[Token<'a>]) -> bool {
        // For each open bracket, how a function that stands right in it runs.
        let mut functions = vec![Runs::Maybe];
        // Whether the statement at hand has come to its body, and the same outside each open bracket.
        let (mut has_body, mut had_bodies) = (false, Vec::new());
        for (index, token) in tokens.iter().enumerate() {
            let (before, level) = (&tokens[..index], functions.len());
            let is_open = self.open.last().is_some_and(|(_, own)| *own == level);
            let is_class =
                |(block, own): &(usize, usize)| own + 1 == level && matches!(self.blocks[*block].1, Runs::WhenUsed(_));
            let is_in_class = self.open.last().is_some_and(is_class) && before.last() != Some(&Name("new"));
            let mut entered = None;
            match (before, token, &tokens[index + 1..]) {
                ([.., Sign('\\')], ..) | ([.., Sign('.')], Name(_), _) | ([.., Name("function")], Name(_), _) => {}
                (_, Name("class"), [Name(name), ..]) => entered = Some(Runs::WhenUsed(name)),
                ([.., Sign('\n' | '{' | '}' | ';') | Name(_)], Name(name), [Sign('('), ..]) if is_in_class => {
                    entered = Some(Runs::WhenCalled(name));
                }
                (_, Name("function"), [Name(name), ..]) => entered = Some(Runs::WhenCalled(name)),
                (_, Name("function"), _) | ([.., Sign('=')], Sign('>'), _) => entered = Some(functions[level - 1]),
                ([.., Name("else")], Name("if"), _) => {}
                (_, Name("if"), rest) => entered = Some(condition(rest)),
                (_, Name("else" | "catch" | "switch" | "while"), _) => entered = Some(Runs::Maybe),
                (_, Name("for" | "try" | "finally"), _) => entered = Some(Runs::Always),
                (_, Name("const" | "let" | "var"), [Name(name), ..]) => functions[level - 1] = Runs::WhenCalled(name),
                (_, Name(_), _) => has_body = true,
                (_, Sign(opening @ ('(' | '[' | '{')), _) => {
                    // An object's method.
                    let is_body = matches!(before, [.., Sign(')' | '>' | ']' | '}') | Name(_)]) && *opening == '{';
                    if is_body && !is_open {
                        self.enter(Runs::Maybe, level);
                    }
                    had_bodies.push(has_body);
                    functions.push(match before {
                        _ if *opening != '(' => Runs::Maybe,
                        [.., Name(method)] if is_listed(method, CALLING) => Runs::Always,
                        [] | [.., Sign(';' | '\n') | Name("await" | "void")] => Runs::Always,
                        _ => Runs::Maybe,
                    });
                }
                (_, Sign(')' | ']' | '}'), _) if level == 1 => return false,
                (_, Sign(closing @ (')' | ']' | '}')), _) => {
                    functions.pop();
                    self.leave(if *closing == '}' { level - 1 } else { level });
                    has_body = had_bodies.pop().unwrap_or_default();
                }
                (_, Sign(';'), _) => self.leave(level),
                (_, Sign('\n'), [next, ..]) if has_body && !matches!(next, Sign('.' | '{')) => self.leave(level),
                _ => {}
            }
            if let Some(runs) = entered {
                self.enter(runs, level);
                (has_body, functions[level - 1]) = (false, Runs::Maybe);
            }
            self.of_tokens.push(self.current());
        }
        functions.len() == 1
    }

    /// Whether each block runs.
    fn reached(&self, tokens: &[Token<'a>]) -> Vec<bool> {
        let (mut reached, mut called) = (vec![true; self.blocks.len()], BTreeSet::from(["__init__", "constructor"]));
        let classes = BTreeSet::from_iter(self.blocks.iter().filter_map(|(_, runs)| match runs {
            Runs::WhenUsed(name) => Some(*name),
            _ => None,
        }));
        let objects = own_objects(tokens, &classes);
        for _ in 0..MAX_CALLS {
            for (block, (outer, runs)) in self.blocks.iter().enumerate() {
                let is_called = matches!(runs, Runs::WhenCalled(name) | Runs::WhenUsed(name) if called.contains(name));
                reached[block] = reached[*outer] && (*runs == Runs::Always || is_called);
            }
            let known = called.len();
            for (index, _) in self.of_tokens.iter().enumerate().filter(|(_, block)| reached[**block]) {
                called.extend(match (&tokens[..index], &tokens[index..]) {
                    ([.., Name("def" | "function" | "class")], _) => None,
                    ([owner @ .., Sign('.')], [Name(name), Sign('('), ..]) => {
                        last_name(owner).filter(|owner| objects.contains(owner)).map(|_| *name)
                    }
                    (_, [Name(name), Sign('('), ..]) => Some(*name),
                    (_, [Name(name), ..]) => classes.get(name).copied(),
                    _ => None,
                });
            }
            if called.len() == known {
                break;
            }
        }
        reached
    }
}

/// The names whose methods are the file's own: its classes, and their instances.
fn own_objects<'a>(tokens: &[Token<'a>], classes: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
    let instances = (0..tokens.len()).filter_map(|index| match &tokens[index..] {
        [Name(name), Sign('='), Name("new"), Name(class), ..] | [Name(name), Sign('='), Name(class), ..] => {
            classes.contains(class).then_some(*name)
        }
        [Name("as"), Name(name), ..] => {
            last_name(&tokens[..index]).filter(|class| classes.contains(class)).map(|_| *name)
        }
        _ => None,
    });
    instances
        .chain(classes.iter().copied())
        .chain(["self", "cls", "this"].into_iter().filter(|_| !classes.is_empty()))
        .collect()
}

/// The name that `tokens` end with, or whose call they end with.
fn last_name<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    let mut depth = 0;
    let outside = tokens.iter().rev().take(64).find(|token| {
        let was_outside = depth == 0;
        depth += i32::from(**token == Sign(')')) - i32::from(**token == Sign('('));
        was_outside && depth == 0
    });
    if let Some(Name(name)) = outside { Some(name) } else { None }
}

/// How the branch runs whose condition starts `tokens`.
fn condition<'a>(tokens: &[Token<'_>]) -> Runs<'a> {
    let header = || tokens.iter().take(32).take_while(|token| !matches!(token, Sign('\n' | ':' | '{')));
    let is_usual = header().any(|token| matches!(token, Name(name) if is_listed(name, ALWAYS_TRUE)));
    let has_more = header().any(|token| matches!(token, Name("not" | "and") | Sign('!' | '&')));
    if is_usual && !has_more { Runs::Always } else { Runs::Maybe }
}
