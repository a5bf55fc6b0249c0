//! Reads redirections and the bodies of here-documents.

use std::rc::Rc;

use once_cell::unsync::OnceCell;

use super::tokens::Lexer;
use super::words::Quoting;
use super::{Part, Redirect, Word};
use crate::limits::Unreadable;

const REDIRECTIONS: [&str; 12] = ["&>>", "&>", "<<<", "<<-", "<<", "<>", "<&", "<", ">>", ">|", ">&", ">"];

/// A here-document whose body starts on the next line.
pub(super) struct HereDocument {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

impl Lexer<'_> {
    pub(super) fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Result<bool, Unreadable> {
        let (descriptor, after) = self.rest.split_at(self.rest.bytes().take_while(u8::is_ascii_digit).count());
        if !after.starts_with(['<', '>', '&']) || after.starts_with("<(") || after.starts_with(">(") {
            return Ok(false);
        }
        let Some(operator) = REDIRECTIONS.into_iter().find(|operator| after.starts_with(operator)) else {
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
                let (expands, strips_tabs) = (delimiter == written, operator == "<<-");
                self.here_documents.push(HereDocument { delimiter, expands, strips_tabs, body: Rc::clone(&body) });
                redirects.push(Redirect::Text(body));
            }
            "<<<" => redirects.push(Redirect::Text(Rc::new(target.into()))),
            "<&" | ">&" if written.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => {}
            "<" | "<&" => redirects.push(Redirect::Read(target)),
            _ => redirects.push(Redirect::Write {
                target,
                append: matches!(operator, ">>" | "&>>" | "<>"),
                standard_output: matches!(descriptor, "" | "1"),
            }),
        }
        Ok(true)
    }

    pub(super) fn read_here_documents(&mut self) -> Result<(), Unreadable> {
        for document in std::mem::take(&mut self.here_documents) {
            let mut body = String::new();
            while !self.rest.is_empty() {
                let (line, after) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
                let kept = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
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
}
