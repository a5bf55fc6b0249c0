//! Builds the tree from tokens, with tree-sitter-bash.

use std::rc::Rc;

use tree_sitter::{Node as Parsed, Parser};

use super::tokens::Token;
use super::{Connector, Node, Simple, bare_text};
use crate::limits::{MAX_NESTING, Unreadable};

pub(super) fn parse(tokens: Vec<Token>, depth: usize) -> Result<Node, Unreadable> {
    if is_flat(&tokens) {
        return Ok(assemble(tokens.into_iter().map(|token| match token {
            Token::Simple(simple) => Piece::Command(Node::Simple(simple)),
            Token::Syntax(operator) => Piece::Operator(operator),
            Token::Redirects(_) => Piece::Operator(";"),
        })));
    }
    // Each simple command stands in the outline as the word `w`.
    let mut outline = String::new();
    let mut placed = Vec::new();
    for token in tokens {
        let offset = outline.len();
        match token {
            Token::Syntax(text) => outline.extend([" ", text]),
            Token::Simple(_) => {
                outline.push_str(" w");
                placed.push((offset + 1, Some(token)));
            }
            Token::Redirects(_) => placed.push((offset, Some(token))),
        }
    }
    outline.push('\n');
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).map_err(|_| Unreadable::Syntax)?;
    // Recovering from an error can take quadratic time, and its result is of no use here.
    let mut stop_at_error = |state: &tree_sitter::ParseState| {
        if state.has_error() { std::ops::ControlFlow::Break(()) } else { std::ops::ControlFlow::Continue(()) }
    };
    let options = tree_sitter::ParseOptions::new().progress_callback(&mut stop_at_error);
    let mut read = |offset: usize, _| outline.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    let tree = tree.filter(|tree| !tree.root_node().has_error()).ok_or(Unreadable::Syntax)?;
    let mut builder = Builder { placed };
    let node = builder.node(tree.root_node(), depth)?;
    // A command that the tree does not account for would go unjudged.
    if builder.placed.iter().any(|(_, token)| token.is_some()) {
        return Err(Unreadable::Syntax);
    }
    Ok(node)
}

/// Whether commands and list operators simply alternate. Most lines are of this kind, and paging
/// in the parser's tables would cost more than all the rest of their analysis.
fn is_flat(tokens: &[Token]) -> bool {
    tokens
        .chunks(2)
        .all(|pair| matches!(pair, [Token::Simple(_)] | [Token::Simple(_), Token::Syntax(";" | "&&" | "||" | "|")]))
        && !matches!(tokens.last(), Some(Token::Syntax("&&" | "||" | "|")))
}

enum Piece {
    Command(Node),
    Operator(&'static str),
}

/// Groups commands into pipelines, and those into a list.
fn assemble(pieces: impl IntoIterator<Item = Piece>) -> Node {
    let (mut list, mut pipeline, mut connector) = (Vec::new(), Vec::new(), Connector::Always);
    for piece in pieces.into_iter().chain([Piece::Operator(";")]) {
        match piece {
            Piece::Command(node) => pipeline.push(node),
            Piece::Operator(operator) if operator != "|" && !pipeline.is_empty() => {
                let node = match <[Node; 1]>::try_from(std::mem::take(&mut pipeline)) {
                    Ok([only]) if operator == "&" => Node::Subshell(only.into()),
                    Ok([only]) => only,
                    Err(stages) => Node::Pipeline(stages),
                };
                list.push((connector, node));
                connector = match operator {
                    "&&" => Connector::IfSucceeded,
                    "||" => Connector::IfFailed,
                    _ => Connector::Always,
                };
            }
            Piece::Operator(_) => {}
        }
    }
    Node::List(list)
}

struct Builder {
    /// Commands and redirections by their offset in the outline, until the tree takes them.
    placed: Vec<(usize, Option<Token>)>,
}

impl Builder {
    fn node(&mut self, parsed: Parsed<'_>, depth: usize) -> Result<Node, Unreadable> {
        if depth > 2 * MAX_NESTING {
            return Err(Unreadable::TooDeep);
        }
        let depth = depth + 1;
        let field = |name: &str| parsed.child_by_field_name(name).ok_or(Unreadable::Syntax);
        let node = match parsed.kind() {
            "command" => return Ok(Node::Simple(self.simple(parsed)?)),
            "program" | "do_group" => return self.sequence(&children(parsed), depth),
            "compound_statement" => self.sequence(&children(parsed), depth)?,
            "negated_command" => Node::Negated(self.sequence(&children(parsed), depth)?.into()),
            "subshell" => Node::Subshell(self.sequence(&children(parsed), depth)?.into()),
            "if_statement" => self.if_statement(parsed, depth)?,
            "case_statement" => self.case_statement(parsed, depth)?,
            "while_statement" => {
                let children = children(parsed);
                let condition = self.sequence(&children[..children.len() - 1], depth)?;
                let is_until = children[0].kind() == "until";
                let condition = if is_until { Node::Negated(condition.into()) } else { condition }.into();
                Node::While { condition, body: self.node(field("body")?, depth)?.into() }
            }
            "for_statement" => Node::For {
                header: self.simple(field("variable")?)?.words,
                body: self.node(field("body")?, depth)?.into(),
            },
            "function_definition" => {
                let words = self.simple(field("name")?)?.words;
                let name = words.first().and_then(|word| bare_text(word)).ok_or(Unreadable::Syntax)?;
                Node::Function { name: name.into(), body: Rc::new(self.node(field("body")?, depth)?) }
            }
            _ => return Err(Unreadable::Syntax),
        };
        Ok(match self.take(parsed.end_byte()) {
            Some(Token::Redirects(redirects)) => Node::Redirected { body: node.into(), redirects },
            _ => node,
        })
    }

    fn sequence(&mut self, nodes: &[Parsed<'_>], depth: usize) -> Result<Node, Unreadable> {
        // The parser nests once for each operator, and binds a long pipeline more loosely than
        // `&&`. So lists and pipelines are laid flat, and grouped again.
        let (mut pieces, mut pending) = (Vec::new(), Vec::from_iter(nodes.iter().rev().copied()));
        while let Some(next) = pending.pop() {
            if matches!(next.kind(), "list" | "pipeline") {
                pending.extend(children(next).into_iter().rev());
            } else if next.is_named() {
                pieces.push(Piece::Command(self.node(next, depth)?));
            } else {
                let operator = ["&&", "||", "|", "&"].into_iter().find(|operator| *operator == next.kind());
                pieces.push(Piece::Operator(operator.unwrap_or(";")));
            }
        }
        Ok(assemble(pieces))
    }

    fn if_statement(&mut self, parsed: Parsed<'_>, depth: usize) -> Result<Node, Unreadable> {
        let (clauses, first): (Vec<_>, Vec<_>) =
            children(parsed).into_iter().partition(|child| child.kind().ends_with("_clause"));
        let exhaustive = clauses.iter().any(|clause| clause.kind() == "else_clause");
        let mut arms = Vec::new();
        for arm in std::iter::once(first).chain(clauses.into_iter().map(children)) {
            let (condition, body) = arm.split_at(arm.iter().position(|child| child.kind() == "then").unwrap_or(0));
            arms.push((self.sequence(condition, depth)?, self.sequence(body, depth)?));
        }
        Ok(Node::Branches { arms, exhaustive })
    }

    fn case_statement(&mut self, parsed: Parsed<'_>, depth: usize) -> Result<Node, Unreadable> {
        let (mut subject, mut arms) = (Vec::new(), Vec::new());
        for child in children(parsed).into_iter().filter(Parsed::is_named) {
            if child.kind() != "case_item" {
                subject.extend(self.simple(child)?.words.into_iter().flatten());
                continue;
            }
            let item = children(child);
            let (choices, body) = item.split_at(item.iter().position(|part| part.kind() == ")").unwrap_or(0));
            let mut patterns = Vec::new();
            for choice in choices.iter().filter(|choice| choice.is_named()) {
                patterns.extend(self.simple(*choice)?.words);
            }
            arms.push((patterns, self.sequence(body, depth)?));
        }
        Ok(Node::Case { subject, arms })
    }

    fn simple(&mut self, parsed: Parsed<'_>) -> Result<Simple, Unreadable> {
        match self.take(parsed.start_byte()) {
            Some(Token::Simple(simple)) => Ok(simple),
            _ => Err(Unreadable::Syntax),
        }
    }

    fn take(&mut self, offset: usize) -> Option<Token> {
        let index = self.placed.binary_search_by_key(&offset, |(offset, _)| *offset).ok()?;
        self.placed[index].1.take()
    }
}

fn children(parsed: Parsed<'_>) -> Vec<Parsed<'_>> {
    parsed.children(&mut parsed.walk()).collect()
}
