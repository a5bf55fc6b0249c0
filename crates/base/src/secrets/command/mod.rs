//! Secrets that a command stores, logs in with or prints.

mod flags;
mod input;
mod line;
mod operands;
mod output;

use std::ops::Range;

pub(super) use input::at_here_string;
pub(super) use operands::oracle_password;
pub(super) use output::at_line_break;

use self::flags::Style;
use super::Secret;

/// Remembers the program of the command that is being read.
#[derive(Default)]
pub(super) struct Scanner {
    style: Option<Style>,
}

impl Scanner {
    pub(super) fn at_separator(&mut self, bytes: &[u8], position: usize) {
        let continues = match &bytes[..=position] {
            [.., b'\\', b'\n'] | [.., b'\\', b'\r', b'\n'] => true,
            // Inside an address or a header, these signs do not end the command.
            [.., b'&' | b';'] => matches!(self.style, Some(Style::UserAnd(..))) && !bytes[..position].ends_with(b"&"),
            _ => false,
        };
        if !continues {
            self.style = None;
        }
    }

    pub(super) fn after_word(&mut self, bytes: &[u8], word: Range<usize>) -> Option<Secret> {
        let text = &bytes[word.clone()];
        if text[0] == b'-' {
            let secret = flags::after_flag(self.style, bytes, word)?;
            // A later `-p` belongs to the program that this one runs, as in `sshpass -p … ssh -p 22`.
            self.style.take_if(|style| matches!(style, Style::Flag(b"p")));
            return Some(secret);
        }
        match bytes.get(word.end)? {
            b' ' => {
                let style = Style::of(text, &bytes[..word.start]);
                self.style = style.filter(|_| text != b"login" || self.style.is_none()).or(self.style);
                match text {
                    b"echo" | b"printf" => input::piped(bytes, word.end),
                    _ => operands::after_program(bytes, word),
                }
            }
            b'=' if self.style == Some(Style::Store) => flags::stored_pair(bytes, word),
            _ => None,
        }
    }
}
