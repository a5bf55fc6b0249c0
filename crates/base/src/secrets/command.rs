//! Passwords behind short flags, whose meaning depends on the program: `-p` is mostly a port.

use std::ops::Range;

use super::value::{self, is_placeholder};
use super::{Secret, SecretKind, skip_blanks};

/// How a program takes its password.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// Only `-pVALUE`: after a space comes the database's name.
    Attached,
    /// The given flag's value, attached or not.
    Flag(u8),
    /// `-u user:password`.
    UserAndPassword,
}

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
            [.., b'&' | b';'] => self.style == Some(Style::UserAndPassword) && !bytes[..position].ends_with(b"&"),
            _ => false,
        };
        if !continues {
            self.style = None;
        }
    }

    pub(super) fn after_word(&mut self, bytes: &[u8], word: Range<usize>) -> Option<Secret> {
        let text = &bytes[word.clone()];
        if text[0] != b'-' {
            if bytes.get(word.end) == Some(&b' ') {
                self.style = style_of(text).filter(|_| text != b"login" || self.style.is_none()).or(self.style);
            }
            return None;
        }
        let style = self.style?;
        let start = match (style, text) {
            (Style::UserAndPassword, b"--user" | b"--proxy-user" | b"--auth") => word.end + 1,
            (Style::UserAndPassword, [b'-', b'u' | b'U', ..]) => skip_blanks(bytes, word.start + 2),
            (Style::UserAndPassword, [b'-', b'a'..=b'z', .., b'u']) => skip_blanks(bytes, word.end),
            (Style::Attached, [b'-', b'p', ..]) => word.start + 2,
            (Style::Flag(flag), [b'-', letter, ..]) if flag == *letter => skip_blanks(bytes, word.start + 2),
            _ => return None,
        };
        let mut range = value::read(bytes, start)?.range;
        if style == Style::UserAndPassword {
            range.start += memchr::memchr(b':', &bytes[range.clone()])? + 1;
        }
        // A later `-p` belongs to the program that this one runs, as in `sshpass -p … ssh -p 22`.
        self.style = None;
        let password = &bytes[range.clone()];
        if is_placeholder(password) || password[0] == b'-' {
            return None;
        }
        range.end = value::read_in_full(bytes, start)?.range.end;
        Some(Secret { range, kind: SecretKind::NamedValue })
    }
}

fn style_of(program: &[u8]) -> Option<Style> {
    Some(match program {
        b"mysql" | b"mysqldump" | b"mysqladmin" | b"mysqlimport" | b"mariadb" | b"mariadb-dump" | b"7z" | b"unrar" => {
            Style::Attached
        }
        b"sshpass" | b"login" | b"mongo" | b"mongosh" | b"mongodump" | b"mongorestore" | b"cqlsh" | b"twine" => {
            Style::Flag(b'p')
        }
        b"redis-cli" | b"valkey-cli" => Style::Flag(b'a'),
        b"sqlcmd" | b"zip" | b"unzip" | b"ipmitool" | b"mosquitto_pub" | b"mosquitto_sub" => Style::Flag(b'P'),
        b"ldapsearch" | b"ldapmodify" | b"ldapadd" => Style::Flag(b'w'),
        b"curl" => Style::UserAndPassword,
        _ => return None,
    })
}
