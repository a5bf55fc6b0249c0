//! Reads one word: its quotes, escapes and expansions.

use super::tokens::{Lexer, ends_word};
use super::{LENGTH, Parameter, Part, Word, is_name, is_name_byte};
use crate::limits::{MAX_WORDS, Unreadable};

/// What surrounds a word, which decides where it ends and which quotes count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    None,
    Double,
    HereDocument,
    /// The operand of `${name:-…}`.
    Braces,
}

const PARAMETER_OPERATORS: [&str; 17] =
    [":-", ":=", ":?", ":+", ":", ",,", "^^", "-", "=", "?", "+", "##", "#", "%%", "%", "//", "/"];

impl<'a> Lexer<'a> {
    /// The word at the cursor, which is empty if none starts there.
    pub(super) fn word(&mut self, quoting: Quoting) -> Result<Word, Unreadable> {
        let quoted = matches!(quoting, Quoting::Double | Quoting::HereDocument);
        let mut parts = Word::with_capacity(1);
        loop {
            self.words_read += 1;
            if self.words_read > MAX_WORDS {
                return Err(Unreadable::TooLong);
            }
            let plain = self.take_while(|byte| match (byte, quoting) {
                (b'\\' | b'$' | b'`', _) => false,
                (_, Quoting::HereDocument) => true,
                (_, Quoting::Double) => byte != b'"',
                (b'"' | b'\'', _) => false,
                (_, Quoting::Braces) => byte != b'}',
                (_, Quoting::None) => !ends_word(byte),
            });
            push_text(&mut parts, plain, quoted);
            let part = if self.eat("\\") {
                self.escape(&mut parts, quoted);
                continue;
            } else if self.eat("`") {
                self.backticks()?
            } else if self.rest.starts_with('$') {
                self.dollar(quoted)?
            } else if quoted {
                return Ok(parts);
            } else if self.eat("'") {
                let text = self.take_while(|byte| byte != b'\'');
                self.expect("'")?;
                Part::Literal(text.into())
            } else if self.eat("\"") {
                let inner = self.nested(|lexer| lexer.word(Quoting::Double))?;
                self.expect("\"")?;
                Part::DoubleQuoted(inner)
            } else if self.eat("<(") || self.eat(">(") {
                Part::ProcessSubstitution(self.script(true)?)
            } else if plain.ends_with('=') && self.eat("(") {
                Part::Array(self.nested(|lexer| lexer.words_until(")"))?)
            } else if plain.ends_with(['!', '@', '+', '*', '?']) && !self.rest.starts_with("()") && self.eat("(") {
                // An extended pattern such as `!(keep)` matches at most what `*` does.
                let inner = self.nested(|lexer| lexer.words_until(")"))?;
                if inner.iter().flatten().any(|part| !matches!(part, Part::Bare(_) | Part::Literal(_))) {
                    return Err(Unreadable::Syntax);
                }
                if let Some(Part::Bare(text)) = parts.last_mut() {
                    text.pop();
                    text.push('*');
                }
                continue;
            } else {
                return Ok(parts);
            };
            parts.push(part);
        }
    }

    fn escape(&mut self, parts: &mut Word, quoted: bool) {
        match self.next_char() {
            Some('\n') => {}
            Some(character) => {
                if quoted && !matches!(character, '$' | '`' | '"' | '\\') {
                    push_text(parts, "\\", true);
                }
                push_text(parts, character.encode_utf8(&mut [0; 4]), true);
            }
            None => push_text(parts, "\\", true),
        }
    }

    fn backticks(&mut self) -> Result<Part, Unreadable> {
        let mut inner = String::new();
        loop {
            match self.next_char().ok_or(Unreadable::Syntax)? {
                '`' => return Ok(Part::Substitution(super::parse(&inner, self.depth)?)),
                '\\' if self.rest.starts_with(['`', '\\', '$']) => inner.extend(self.next_char()),
                character => inner.push(character),
            }
        }
    }

    fn dollar(&mut self, quoted: bool) -> Result<Part, Unreadable> {
        if let Some(arithmetic) = self.arithmetic("$((")? {
            return Ok(arithmetic);
        } else if self.eat("$(") {
            return Ok(Part::Substitution(self.script(true)?));
        } else if self.eat("${") {
            return self.nested(Self::braced_parameter);
        } else if !quoted && self.eat("$'") {
            return self.ansi_c_string();
        }
        self.eat("$");
        Ok(match self.parameter_name(false) {
            "" if !quoted && self.rest.starts_with('"') => Part::Literal(String::new()),
            "" => Part::Literal("$".into()),
            name => Part::Parameter(Parameter { name: name.into(), ..Parameter::default() }),
        })
    }

    fn parameter_name(&mut self, braced: bool) -> &'a str {
        match self.rest.bytes().next() {
            Some(b'0'..=b'9') if braced => self.take_while(is_name_byte),
            Some(b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'$' | b'!' | b'-') => self.advance(1),
            _ => self.take_while(is_name_byte),
        }
    }

    fn braced_parameter(&mut self) -> Result<Part, Unreadable> {
        let is_length = self.rest.as_bytes().get(1).copied().is_some_and(is_name_byte) && self.eat("#");
        let name = self.parameter_name(true).to_owned();
        let mut index = None;
        if is_name(&name) && self.eat("[") {
            let text = self.take_while(|byte| is_name_byte(byte) || matches!(byte, b'@' | b'*'));
            index = Some(text.to_owned());
        }
        let followed = index.is_none() || self.eat("]");
        let operator = PARAMETER_OPERATORS.into_iter().find(|operator| self.eat(operator));
        let operator = if is_length { Some(LENGTH) } else { operator };
        let operand = self.word(Quoting::Braces)?;
        self.expect("}")?;
        Ok(if followed && (operator.is_some() || operand.is_empty()) {
            Part::Parameter(Parameter { name, index, operator: operator.unwrap_or(""), operand })
        } else {
            Part::Opaque(operand)
        })
    }

    /// Reads `opening … ))`. Text that closes with two separate parentheses is a subshell instead.
    pub(super) fn arithmetic(&mut self, opening: &str) -> Result<Option<Part>, Unreadable> {
        let Some(inner) = self.rest.strip_prefix(opening) else {
            return Ok(None);
        };
        let mut level = 0_usize;
        let end = inner.bytes().position(|byte| {
            let closes = byte == b')' && level == 0;
            level = (level + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
            closes
        });
        let (expression, after) = inner.split_at(end.ok_or(Unreadable::Syntax)?);
        let Some(rest) = after.strip_prefix("))") else {
            return Ok(None);
        };
        self.rest = rest;
        let parts = self.nested(|lexer| Lexer::new(expression, lexer.depth).word(Quoting::HereDocument))?;
        Ok(Some(Part::Arithmetic(parts)))
    }

    fn ansi_c_string(&mut self) -> Result<Part, Unreadable> {
        let mut text = String::new();
        loop {
            let character = match self.next_char().ok_or(Unreadable::Syntax)? {
                '\'' => return Ok(Part::Literal(text)),
                '\\' if self.rest.starts_with(|next: char| next.is_digit(8)) => self.character_code(8, 3),
                '\\' => match self.next_char().ok_or(Unreadable::Syntax)? {
                    'n' => '\n',
                    't' => '\t',
                    'r' => '\r',
                    'x' => self.character_code(16, 2),
                    'u' => self.character_code(16, 4),
                    other => other,
                },
                character => character,
            };
            text.push(character);
        }
    }

    fn character_code(&mut self, radix: u32, most_digits: usize) -> char {
        let length = self.rest.chars().take(most_digits).take_while(|digit| digit.is_digit(radix)).count();
        u32::from_str_radix(self.advance(length), radix)
            .ok()
            .and_then(char::from_u32)
            .unwrap_or(char::REPLACEMENT_CHARACTER)
    }

    /// `wanted` must give one answer for all bytes outside ASCII, so that no character is cut.
    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        self.advance(self.rest.bytes().take_while(|byte| wanted(*byte)).count())
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn expect(&mut self, closing: &str) -> Result<(), Unreadable> {
        if self.eat(closing) { Ok(()) } else { Err(Unreadable::Syntax) }
    }
}

fn push_text(parts: &mut Word, text: &str, quoted: bool) {
    match (parts.last_mut(), quoted) {
        _ if text.is_empty() => {}
        (Some(Part::Literal(last)), true) | (Some(Part::Bare(last)), false) => last.push_str(text),
        (_, true) => parts.push(Part::Literal(text.into())),
        (_, false) => parts.push(Part::Bare(text.into())),
    }
}
