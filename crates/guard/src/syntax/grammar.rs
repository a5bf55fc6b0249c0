//! Builds the tree from tokens, by recursive descent. Each token is looked at once, and all must be used.

use std::rc::Rc;

use super::tokens::{END_OF_PATTERN, Token};
use super::{Connector, Node, Word, bare_text};
use crate::limits::{MAX_TREE_DEPTH, Unreadable};

/// The tokens that can start a compound command.
const OPENINGS: [&str; 8] = ["{", "(", "if", "case", "while", "until", "for", "select"];

pub(super) fn parse(tokens: Vec<Token>, depth: usize) -> Result<Node, Unreadable> {
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), depth };
    let list = parser.list()?;
    // A command that the tree does not account for would go unjudged.
    if parser.tokens.next().is_some() { Err(Unreadable::Syntax) } else { Ok(list) }
}

/// The commands up to the last of `line_ends` at which all are complete, and the bytes after that line.
pub(super) fn complete_lines(tokens: Vec<Token>, line_ends: &[(usize, usize)], depth: usize) -> (Node, Option<usize>) {
    let count = tokens.len();
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), depth };
    let (mut list, mut complete, mut bytes_left) = (Vec::new(), 0, None);
    while parser.is_at_command() && parser.joined(&mut list) == Ok(true) {
        if let Ok(line) = line_ends.binary_search_by_key(&(count - parser.tokens.len()), |(before, _)| *before) {
            (complete, bytes_left) = (list.len(), Some(line_ends[line].1));
        }
    }
    list.truncate(complete);
    (Node::List(list), bytes_left)
}

struct Parser {
    tokens: std::iter::Peekable<std::vec::IntoIter<Token>>,
    depth: usize,
}

impl Parser {
    /// Commands up to the first token that cannot continue them. There may be none, as zsh allows.
    fn list(&mut self) -> Result<Node, Unreadable> {
        let mut list = Vec::new();
        while self.is_at_command() && self.joined(&mut list)? {}
        Ok(Node::List(list))
    }

    /// Adds the pipelines that `&&` and `||` join, and says whether a `;` or `&` ends them.
    fn joined(&mut self, list: &mut Vec<(Connector, Node)>) -> Result<bool, Unreadable> {
        let (start, mut connector) = (list.len(), Connector::Always);
        loop {
            list.push((connector, self.pipeline()?));
            connector = match self.take(&["&&", "||", ";", "&"]) {
                Some("&&") => Connector::IfSucceeded,
                Some("||") => Connector::IfFailed,
                Some("&") => {
                    // A pipeline's status is never known, and neither is that of a command in the background.
                    let background = Node::Pipeline(vec![Node::List(list.split_off(start))]);
                    list.push((Connector::Always, background));
                    return Ok(true);
                }
                end => return Ok(end.is_some()),
            };
        }
    }

    /// A list of at least one command, and the token that closes it.
    fn filled_list(&mut self, closing: &str) -> Result<Node, Unreadable> {
        if self.is_at_command() { self.list_through(closing) } else { Err(Unreadable::Syntax) }
    }

    fn list_through(&mut self, closing: &str) -> Result<Node, Unreadable> {
        let list = self.list()?;
        self.expect(&[closing])?;
        Ok(list)
    }

    fn pipeline(&mut self) -> Result<Node, Unreadable> {
        let mut stages = vec![self.command()?];
        while self.take(&["|"]).is_some() {
            stages.push(self.command()?);
        }
        Ok(if stages.len() == 1 { stages.remove(0) } else { Node::Pipeline(stages) })
    }

    fn command(&mut self) -> Result<Node, Unreadable> {
        if self.take(&["!"]).is_some() {
            return Ok(Node::Negated(self.nested(Self::command)?.into()));
        }
        let Some(Token::Simple(simple)) = self.tokens.next_if(|token| matches!(token, Token::Simple(_))) else {
            return self.nested(Self::compound);
        };
        if self.take(&["()"]).is_none() {
            return Ok(Node::Simple(simple));
        }
        let name = simple.words.first().and_then(|word| bare_text(word)).ok_or(Unreadable::Syntax)?;
        Ok(Node::Function { name: name.into(), body: Rc::new(self.nested(Self::compound)?) })
    }

    fn compound(&mut self) -> Result<Node, Unreadable> {
        let node = match self.expect(&OPENINGS)? {
            "{" => self.list_through("}")?,
            "(" => Node::Subshell(self.filled_list(")")?.into()),
            "if" => self.branches()?,
            "case" => self.case()?,
            keyword @ ("while" | "until") => {
                let condition = self.filled_list("do")?;
                let condition = if keyword == "until" { Node::Negated(condition.into()) } else { condition };
                Node::While { condition: condition.into(), body: self.list_through("done")?.into() }
            }
            _ => {
                let header = self.words()?;
                self.expect(&[";"])?;
                self.expect(&["do"])?;
                Node::For { header, body: self.list_through("done")?.into() }
            }
        };
        Ok(match self.tokens.next_if(|token| matches!(token, Token::Redirects(_))) {
            Some(Token::Redirects(redirects)) => Node::Redirected { body: node.into(), redirects },
            _ => node,
        })
    }

    fn branches(&mut self) -> Result<Node, Unreadable> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.filled_list("then")?, self.list()?));
            match self.expect(&["elif", "else", "fi"])? {
                "elif" => {}
                "else" => {
                    arms.push((Node::List(Vec::new()), self.list_through("fi")?));
                    return Ok(Node::Branches { arms, exhaustive: true });
                }
                _ => return Ok(Node::Branches { arms, exhaustive: false }),
            }
        }
    }

    fn case(&mut self) -> Result<Node, Unreadable> {
        let subject = self.words()?.into_iter().flatten().collect();
        self.expect(&["in"])?;
        let mut arms = Vec::new();
        while self.take(&["esac"]).is_none() {
            self.take(&["("]);
            let mut patterns = self.words()?;
            while self.expect(&["|", END_OF_PATTERN])? == "|" {
                patterns.extend(self.words()?);
            }
            arms.push((patterns, self.list()?));
            if self.expect(&[";;", ";&", ";;&", "esac"])? == "esac" {
                break;
            }
        }
        Ok(Node::Case { subject, arms })
    }

    /// The words of a `for`'s header, or of a `case`'s subject or pattern.
    fn words(&mut self) -> Result<Vec<Word>, Unreadable> {
        match self.tokens.next() {
            Some(Token::Simple(simple)) => Ok(simple.words),
            _ => Err(Unreadable::Syntax),
        }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Result<Node, Unreadable>) -> Result<Node, Unreadable> {
        if self.depth >= MAX_TREE_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn is_at_command(&mut self) -> bool {
        match self.tokens.peek() {
            Some(Token::Syntax(text)) => *text == "!" || OPENINGS.contains(text),
            other => matches!(other, Some(Token::Simple(_))),
        }
    }

    /// The next token, if it is one of `wanted`.
    fn take(&mut self, wanted: &[&str]) -> Option<&'static str> {
        let &Token::Syntax(text) = self.tokens.peek()? else { return None };
        self.tokens.next_if(|_| wanted.contains(&text)).map(|_| text)
    }

    fn expect(&mut self, wanted: &[&str]) -> Result<&'static str, Unreadable> {
        self.take(wanted).ok_or(Unreadable::Syntax)
    }
}
