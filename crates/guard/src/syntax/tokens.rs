//! Splits shell text into simple commands and the operators and reserved words between them.

use super::redirects::HereDocument;
use super::words::Quoting;
use super::{Node, Part, Redirect, Simple, Word, bare_text, grammar};
use crate::limits::{MAX_NESTING, MAX_TOKENS, Unreadable};

pub(super) enum Token {
    Simple(Simple),
    /// An operator or a reserved word.
    Syntax(&'static str),
    /// The redirections that follow a compound command.
    Redirects(Vec<Redirect>),
}

pub(super) struct Lexer<'a> {
    pub(super) rest: &'a str,
    pub(super) depth: usize,
    pub(super) words_read: usize,
    pub(super) here_documents: Vec<HereDocument>,
    /// For the end of each line outside a substitution: how many tokens come before it, and how many bytes after.
    pub(super) line_ends: Vec<(usize, usize)>,
}

/// The `)` after a pattern of a `case`, told apart from the one that ends a subshell.
pub(super) const END_OF_PATTERN: &str = " )";
const OPERATORS: [&str; 11] = [";;&", ";;", ";&", "&&", "||", "|&", ";", "|", "&", "(", ")"];
const RESERVED: [&str; 15] =
    ["if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do", "done", "esac", "{", "}", "!"];

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str, depth: usize) -> Self {
        Self { rest: text, depth, words_read: 0, here_documents: Vec::new(), line_ends: Vec::new() }
    }

    /// Parses to the end of the text or, when `enclosed`, through the closing parenthesis.
    pub(super) fn script(&mut self, enclosed: bool) -> Result<Node, Unreadable> {
        self.nested(|lexer| {
            let mut tokens = Vec::new();
            lexer.read_tokens(enclosed, &mut tokens)?;
            grammar::parse(tokens, lexer.depth)
        })
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Unreadable>) -> Result<T, Unreadable> {
        if self.depth >= MAX_NESTING {
            return Err(Unreadable::TooDeep);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub(super) fn read_tokens(&mut self, enclosed: bool, tokens: &mut Vec<Token>) -> Result<(), Unreadable> {
        let mut open_parentheses = 0_usize;
        let mut in_pattern = false;
        loop {
            self.skip_blanks();
            let after_compound = matches!(tokens.last(), Some(Token::Syntax("fi" | "done" | "esac" | "}" | ")")));
            let after_command = after_compound || matches!(tokens.last(), Some(Token::Simple(_) | Token::Redirects(_)));
            if self.rest.is_empty() {
                return if enclosed { Err(Unreadable::Syntax) } else { Ok(()) };
            } else if self.eat("\n") {
                self.read_here_documents()?;
                if after_command {
                    tokens.push(Token::Syntax(";"));
                }
                if !enclosed {
                    self.line_ends.pop_if(|(before, _)| *before == tokens.len());
                    self.line_ends.push((tokens.len(), self.rest.len()));
                }
            } else if let Some(arithmetic) = self.arithmetic("((")? {
                let words = vec![vec![Part::Bare("((".into())], vec![arithmetic]];
                tokens.push(Token::Simple(Simple::of(words)));
            } else if let Some(operator) = self.operator() {
                match operator {
                    _ if in_pattern => {}
                    "(" => open_parentheses += 1,
                    ")" if enclosed && open_parentheses == 0 => return Ok(()),
                    ")" => open_parentheses = open_parentheses.saturating_sub(1),
                    _ => {}
                }
                tokens.push(Token::Syntax(match operator {
                    ")" if in_pattern => END_OF_PATTERN,
                    "|&" => "|",
                    other => other,
                }));
                in_pattern = matches!(operator, ";;" | ";&" | ";;&") || (in_pattern && operator != ")");
            } else if let Some(word) =
                RESERVED.into_iter().find(|word| (!in_pattern || *word == "esac") && self.eat_word(word))
            {
                in_pattern = false;
                // A reserved word ends the command before it, as in `fi done`.
                if after_command {
                    tokens.push(Token::Syntax(";"));
                }
                tokens.push(Token::Syntax(word));
                // In `for name do`, the `do` follows a word, and is reserved all the same.
                let has_name = word == "for" && !self.rest.trim_start().starts_with("((");
                if has_name && self.rest.split_ascii_whitespace().nth(1) == Some("do") {
                    tokens.push(self.single_word()?);
                }
            } else if self.eat_word("case") {
                let subject = self.single_word()?;
                self.rest = self.rest.trim_start().strip_prefix("in").ok_or(Unreadable::Syntax)?;
                in_pattern = true;
                tokens.extend([Token::Syntax("case"), subject, Token::Syntax("in")]);
            } else if self.eat_word("function") {
                let name = self.single_word()?;
                self.skip_blanks();
                self.eat("()");
                tokens.extend([name, Token::Syntax("()")]);
            } else if self.eat_word("time") {
                self.skip_blanks();
                self.eat_word("-p");
                self.skip_blanks();
                self.eat_word("--");
            } else {
                let simple = self.simple()?;
                tokens.push(if after_compound && simple.words.is_empty() {
                    Token::Redirects(simple.redirects)
                } else {
                    Token::Simple(simple)
                });
            }
            if tokens.len() > MAX_TOKENS {
                return Err(Unreadable::TooLong);
            } else if open_parentheses > MAX_NESTING {
                return Err(Unreadable::TooDeep);
            }
        }
    }

    fn operator(&mut self) -> Option<&'static str> {
        if self.rest.starts_with("&>") {
            return None;
        }
        ["()"].into_iter().chain(OPERATORS).find(|operator| self.eat(operator))
    }

    fn single_word(&mut self) -> Result<Token, Unreadable> {
        self.skip_blanks();
        Ok(Token::Simple(Simple::of(vec![self.word(Quoting::None)?])))
    }

    fn simple(&mut self) -> Result<Simple, Unreadable> {
        let start = self.rest;
        let mut simple = Simple { bytes_to_end: start.len(), ..Simple::default() };
        loop {
            self.skip_blanks();
            if self.redirect(&mut simple.redirects)? {
                continue;
            }
            let word = self.word(Quoting::None)?;
            if word.is_empty() {
                simple.source = crate::value::source_prefix(start[..start.len() - self.rest.len()].trim_end());
                let stuck = self.rest.len() == start.len();
                return if stuck { Err(Unreadable::Syntax) } else { Ok(simple) };
            }
            let opens_test = simple.words.is_empty() && bare_text(&word) == Some("[[");
            simple.words.push(word);
            if opens_test {
                simple.words.extend(self.words_until("]]")?);
            }
        }
    }

    /// The words of an array, or those of `[[ … ]]` with its operators.
    pub(super) fn words_until(&mut self, end: &str) -> Result<Vec<Word>, Unreadable> {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            if self.eat(end) {
                return Ok(words);
            }
            let word = self.word(Quoting::None)?;
            if !word.is_empty() {
                words.push(word);
                continue;
            }
            let operator = match ["&&", "||"].into_iter().find(|operator| self.eat(operator)) {
                Some(operator) => operator.to_owned(),
                None => self.next_char().ok_or(Unreadable::Syntax)?.into(),
            };
            words.extend((end == "]]" && operator != "\n").then(|| vec![Part::Literal(operator)]));
        }
    }

    /// Skips spaces, line continuations and a comment.
    pub(super) fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") || self.eat("\\\r\n") {}
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    pub(super) fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let is_whole = |after: &str| after.bytes().next().is_none_or(ends_word);
        self.rest.strip_prefix(word).is_some_and(is_whole) && self.eat(word)
    }

    pub(super) fn next_char(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|next| self.rest = &self.rest[next.len_utf8()..])
    }
}

pub(super) fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}
