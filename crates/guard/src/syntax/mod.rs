//! Shell text as a tree of commands.
//!
//! [`tokens`] cuts the text into simple commands and what stands between them, and [`grammar`]
//! arranges those. A substitution is parsed where it is met, as a part of its word.

mod grammar;
mod redirects;
mod tokens;
mod words;

use std::rc::Rc;

use once_cell::unsync::OnceCell;

use crate::limits::{MAX_COMMAND_BYTES, Unreadable};

/// Parses `text`, which is already `depth` levels deep in other shell text.
pub(crate) fn parse(text: &str, depth: usize) -> Result<Node, Unreadable> {
    if text.len() > MAX_COMMAND_BYTES {
        return Err(Unreadable::TooLong);
    }
    tokens::Lexer::new(text, depth).script(false)
}

/// The lines that a shell runs before it meets the syntax error in `text`, and the text after them.
pub(crate) fn parse_before_error(text: &str, depth: usize) -> (Node, &str) {
    let (mut lexer, mut tokens) = (tokens::Lexer::new(text, depth + 1), Vec::new());
    // The tokens before an error are all that is wanted.
    let _ = lexer.read_tokens(false, &mut tokens);
    let (lines, bytes_left) = grammar::complete_lines(tokens, &lexer.line_ends, lexer.depth);
    (lines, &text[text.len() - bytes_left.unwrap_or(text.len())..])
}

#[derive(Debug)]
pub(crate) enum Node {
    Simple(Simple),
    /// Commands in order, each with the condition on which it runs.
    List(Vec<(Connector, Node)>),
    /// With one stage, it is a job in the background.
    Pipeline(Vec<Node>),
    Negated(Box<Node>),
    Subshell(Box<Node>),
    /// Conditions with their bodies. `else` has an empty condition.
    Branches {
        arms: Vec<(Node, Node)>,
        exhaustive: bool,
    },
    /// Each arm has its patterns and its body.
    Case {
        subject: Word,
        arms: Vec<(Vec<Word>, Node)>,
    },
    While {
        condition: Box<Node>,
        body: Box<Node>,
    },
    /// `header` is `NAME in WORD…`, `NAME` alone, or an arithmetic header.
    For {
        header: Vec<Word>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
    Redirected {
        body: Box<Node>,
        redirects: Vec<Redirect>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Connector {
    Always,
    IfSucceeded,
    IfFailed,
}

#[derive(Debug, Default)]
pub(crate) struct Simple {
    pub(crate) words: Vec<Word>,
    pub(crate) redirects: Vec<Redirect>,
    /// The start of the command as it was written. Messages quote this, since expanded words may
    /// hold secrets from the environment.
    pub(crate) source: Rc<str>,
    /// How far that start is from the end of the text.
    pub(crate) bytes_to_end: usize,
}

impl Simple {
    fn of(words: Vec<Word>) -> Self {
        Self { words, ..Self::default() }
    }
}

#[derive(Debug)]
pub(crate) enum Redirect {
    Read(Word),
    Write {
        target: Word,
        append: bool,
        standard_output: bool,
    },
    /// A here-string or here-document. The latter's body is read after the rest of its line.
    Text(Rc<OnceCell<Word>>),
}

pub(crate) type Word = Vec<Part>;

#[derive(Debug)]
pub(crate) enum Part {
    /// Unquoted text, in which braces, `~` and wildcards are live.
    Bare(String),
    Literal(String),
    DoubleQuoted(Word),
    Parameter(Parameter),
    Substitution(Node),
    ProcessSubstitution(Node),
    Arithmetic(Word),
    /// An expansion whose value is not followed. What it holds still runs.
    Opaque(Word),
    Array(Vec<Word>),
}

/// The operator of `${#name}`.
pub(crate) const LENGTH: &str = "length";

/// `$name`, or `${name[index]<operator><operand>}`.
#[derive(Debug, Default)]
pub(crate) struct Parameter {
    pub(crate) name: String,
    pub(crate) index: Option<String>,
    pub(crate) operator: &'static str,
    pub(crate) operand: Word,
}

/// The word's text, if it has no quotes or expansions.
pub(crate) fn bare_text(word: &[Part]) -> Option<&str> {
    match word {
        [Part::Bare(text)] => Some(text),
        _ => None,
    }
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.bytes().all(is_name_byte)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
