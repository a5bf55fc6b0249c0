//! Splits shell text into simple commands and the operators and reserved words between them.

use std::cell::OnceCell;
use std::rc::Rc;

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
    here_documents: Vec<HereDocument>,
}

/// A here-document whose body starts on the next line.
struct HereDocument {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

/// The `)` after a pattern of a `case`, told apart from the one that ends a subshell.
const END_OF_PATTERN: &str = " )";
const OPERATORS: [&str; 11] = [";;&", ";;", ";&", "&&", "||", "|&", ";", "|", "&", "(", ")"];
const REDIRECTIONS: [&str; 12] = [
    "&>>", "&>", "<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">",
];
const RESERVED: [&str; 15] = [
    "if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do", "done", "esac",
    "{", "}", "!",
];

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str, depth: usize) -> Self {
        Self {
            rest: text,
            depth,
            words_read: 0,
            here_documents: Vec::new(),
        }
    }

    /// Parses to the end of the text or, when `enclosed`, through the closing parenthesis.
    pub(super) fn script(&mut self, enclosed: bool) -> Result<Node, Unreadable> {
        self.nested(|lexer| grammar::parse(lexer.tokens(enclosed)?, lexer.depth))
    }

    pub(super) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Unreadable>,
    ) -> Result<T, Unreadable> {
        if self.depth >= MAX_NESTING {
            return Err(Unreadable::TooDeep);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn tokens(&mut self, enclosed: bool) -> Result<Vec<Token>, Unreadable> {
        let mut tokens = Vec::new();
        let mut open_parentheses = 0_usize;
        let mut in_pattern = false;
        loop {
            self.skip_blanks();
            let after_compound = matches!(
                tokens.last(),
                Some(Token::Syntax("fi" | "done" | "esac" | "}" | ")"))
            );
            let after_command = after_compound
                || matches!(tokens.last(), Some(Token::Simple(_) | Token::Redirects(_)));
            if self.rest.is_empty() {
                return if enclosed {
                    Err(Unreadable::Syntax)
                } else {
                    Ok(tokens)
                };
            } else if self.eat("\n") {
                self.read_here_documents()?;
                if after_command {
                    tokens.push(Token::Syntax(";"));
                }
            } else if let Some(arithmetic) = self.arithmetic("((")? {
                let words = vec![vec![Part::Bare("((".into())], vec![arithmetic]];
                tokens.push(Token::Simple(Simple::of(words)));
            } else if let Some(operator) = self.operator() {
                match operator {
                    _ if in_pattern => {}
                    "(" => open_parentheses += 1,
                    ")" if enclosed && open_parentheses == 0 => return Ok(tokens),
                    ")" => open_parentheses = open_parentheses.saturating_sub(1),
                    _ => {}
                }
                tokens.push(Token::Syntax(match operator {
                    ")" if in_pattern => END_OF_PATTERN,
                    "|&" => "|",
                    other => other,
                }));
                in_pattern =
                    matches!(operator, ";;" | ";&" | ";;&") || (in_pattern && operator != ")");
            } else if let Some(word) = RESERVED
                .into_iter()
                .find(|word| (!in_pattern || *word == "esac") && self.eat_word(word))
            {
                in_pattern = false;
                // The grammar wants a `;` in `fi done`, and takes `! {` for a command named `{`.
                if after_command {
                    tokens.push(Token::Syntax(";"));
                }
                if word != "!" || !self.rest.starts_with(" {") {
                    tokens.push(Token::Syntax(word));
                }
                // In `for name do`, the `do` follows a word, and is reserved all the same.
                if word == "for" && self.rest.split_ascii_whitespace().nth(1) == Some("do") {
                    tokens.push(self.single_word()?);
                }
            } else if self.eat_word("case") {
                let subject = self.single_word()?;
                self.rest = self
                    .rest
                    .trim_start()
                    .strip_prefix("in")
                    .ok_or(Unreadable::Syntax)?;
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
        ["()"]
            .into_iter()
            .chain(OPERATORS)
            .find(|operator| self.eat(operator))
    }

    fn single_word(&mut self) -> Result<Token, Unreadable> {
        self.skip_blanks();
        let words = vec![self.word(Quoting::None)?];
        Ok(Token::Simple(Simple::of(words)))
    }

    fn simple(&mut self) -> Result<Simple, Unreadable> {
        let start = self.rest;
        let mut simple = Simple::default();
        loop {
            self.skip_blanks();
            if self.redirect(&mut simple.redirects)? {
                continue;
            }
            let word = self.word(Quoting::None)?;
            if word.is_empty() {
                simple.source =
                    crate::value::opening(start[..start.len() - self.rest.len()].trim_end());
                let stuck = self.rest.len() == start.len();
                return if stuck {
                    Err(Unreadable::Syntax)
                } else {
                    Ok(simple)
                };
            }
            let opens_test = simple.words.is_empty() && bare_text(&word) == Some("[[");
            simple.words.push(word);
            if opens_test {
                simple.words.extend(self.words_until("]]")?);
            }
        }
    }

    /// The words of an array or of `[[ … ]]`, between which operators mean nothing to us.
    pub(super) fn words_until(&mut self, end: &str) -> Result<Vec<Word>, Unreadable> {
        let mut words = Vec::new();
        loop {
            self.skip_blanks();
            if self.eat(end) {
                return Ok(words);
            }
            let word = self.word(Quoting::None)?;
            if word.is_empty() {
                self.next_char().ok_or(Unreadable::Syntax)?;
            } else {
                words.push(word);
            }
        }
    }

    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Result<bool, Unreadable> {
        let (descriptor, after) = self
            .rest
            .split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        if !after.starts_with(['<', '>', '&']) || after.starts_with("<(") || after.starts_with(">(")
        {
            return Ok(false);
        }
        let Some(operator) = REDIRECTIONS
            .into_iter()
            .find(|operator| after.starts_with(operator))
        else {
            return Ok(false);
        };
        self.rest = &after[operator.len()..];
        self.skip_blanks();
        let before = self.rest;
        let target = self.word(Quoting::None)?;
        if target.is_empty() {
            return Err(Unreadable::Syntax);
        }
        let written = &before[..before.len() - self.rest.len()];
        match operator {
            "<<" | "<<-" => {
                let body = Rc::new(OnceCell::new());
                let delimiter = written.replace(['\'', '"', '\\'], "");
                self.here_documents.push(HereDocument {
                    expands: delimiter == written,
                    delimiter,
                    strips_tabs: operator == "<<-",
                    body: Rc::clone(&body),
                });
                redirects.push(Redirect::Text(body));
            }
            "<<<" => redirects.push(Redirect::Text(Rc::new(target.into()))),
            "<&" | ">&"
                if written
                    .bytes()
                    .all(|byte| byte.is_ascii_digit() || byte == b'-') => {}
            "<" | "<&" => redirects.push(Redirect::Read(target)),
            _ => redirects.push(Redirect::Write {
                target,
                append: matches!(operator, ">>" | "&>>" | "<>"),
                standard_output: matches!(descriptor, "" | "1"),
            }),
        }
        Ok(true)
    }

    fn read_here_documents(&mut self) -> Result<(), Unreadable> {
        for document in std::mem::take(&mut self.here_documents) {
            let mut body = String::new();
            while !self.rest.is_empty() {
                let (line, after) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
                let kept = if document.strips_tabs {
                    line.trim_start_matches('\t')
                } else {
                    line
                };
                match kept.strip_prefix(&document.delimiter) {
                    Some("" | "\r") => {
                        self.rest = after;
                        break;
                    }
                    // Bash lets `EOF)` close both the document and the substitution around it.
                    Some(tail) if self.depth > 1 && tail.starts_with(')') => {
                        self.rest = &self.rest[line.len() - tail.len()..];
                        break;
                    }
                    _ => body.extend([kept, "\n"]),
                }
                self.rest = after;
            }
            let part = if document.expands {
                Part::DoubleQuoted(Lexer::new(&body, self.depth).word(Quoting::HereDocument)?)
            } else {
                Part::Literal(body)
            };
            document.body.get_or_init(|| vec![part]);
        }
        Ok(())
    }

    /// Skips spaces, line continuations and a comment.
    fn skip_blanks(&mut self) {
        while self.eat(" ")
            || self.eat("\t")
            || self.eat("\r")
            || self.eat("\\\n")
            || self.eat("\\\r\n")
        {}
        if self.rest.starts_with('#') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    pub(super) fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let is_whole = |after: &str| after.bytes().next().is_none_or(ends_word);
        self.rest.strip_prefix(word).is_some_and(is_whole) && self.eat(word)
    }

    pub(super) fn next_char(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let next = characters.next();
        self.rest = characters.as_str();
        next
    }
}

pub(super) fn ends_word(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>'
    )
}
