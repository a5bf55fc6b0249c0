//! Secrets behind flags whose meaning depends on the program: `-p` is mostly a port.

use std::ops::Range;

use memchr::memmem;

use super::line;
use crate::secrets::judge::secret_at;
use crate::secrets::link::Link;
use crate::secrets::name::Sensitivity;
use crate::secrets::value::{self, is_placeholder};
use crate::secrets::{Secret, rest, skip_blanks};

/// How a program takes its secret.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// Only `-pVALUE`: after a space comes the database's name.
    Attached,
    /// The value of any of these short flags, attached or not.
    Flag(&'static [u8]),
    /// One of these short flags, then the user's name and this sign: `-u user:password`.
    UserAnd(&'static [u8], u8),
    /// It keeps secrets, so that any value which it is given is one.
    Store,
}

impl Style {
    /// For a program or a subcommand, which follows the text `before`.
    pub(super) fn of(word: &[u8], before: &[u8]) -> Option<Self> {
        let follows = |words: &[&str]| words.iter().any(|word| before.ends_with(word.as_bytes()));
        Some(match word {
            b"mysql" | b"mysqldump" | b"mysqladmin" | b"mysqlimport" | b"mariadb" | b"mariadb-dump" | b"7z"
            | b"unrar" => Self::Attached,
            b"sshpass" | b"login" | b"mongo" | b"mongosh" | b"mongodump" | b"mongorestore" | b"mongoexport"
            | b"mongoimport" | b"cqlsh" | b"twine" | b"cypher-shell" | b"unlock-keychain" => Self::Flag(b"p"),
            b"redis-cli" | b"valkey-cli" => Self::Flag(b"a"),
            b"sqlcmd" | b"bcp" | b"zip" | b"unzip" | b"ipmitool" | b"mosquitto_pub" | b"mosquitto_sub" => {
                Self::Flag(b"P")
            }
            b"ldapsearch"
            | b"ldapmodify"
            | b"ldapadd"
            | b"ldapdelete"
            | b"ldapwhoami"
            | b"add-generic-password"
            | b"add-internet-password" => Self::Flag(b"w"),
            b"ssh-keygen" => Self::Flag(b"NP"),
            b"curl" => Self::UserAnd(b"uU", b':'),
            b"http" | b"https" | b"xh" => Self::UserAnd(b"a", b':'),
            b"lftp" => Self::UserAnd(b"u", b','),
            b"smbclient" | b"rpcclient" => Self::UserAnd(b"U", b'%'),
            b"set" | b"put" | b"create" | b"add" if follows(&["secret ", "secrets ", "secrets:", "kv "]) => Self::Store,
            b"set" if follows(&["functions:config:"]) => Self::Store,
            b"secret" if follows(&["create "]) => Self::Store,
            _ => return None,
        })
    }
}

pub(super) fn after_flag(style: Option<Style>, bytes: &[u8], flag: Range<usize>) -> Option<Secret> {
    let stored = || {
        matches!(bytes.get(flag.end), Some(b' ' | b'=')).then_some(())?;
        secret_at(bytes, b"", Sensitivity::Key, Link::Literal, skip_blanks(bytes, flag.end + 1))
    };
    let start = match (style, &bytes[flag.clone()]) {
        // A JSON document is not taken whole: its members have names.
        (_, b"--secret-string") if line::is_document(rest(bytes, flag.end + 1)) => return None,
        (_, b"--secret-string") | (Some(Style::Store), b"--body" | b"-b" | b"--value" | b"--data") => return stored(),
        (_, name @ (b"--value" | b"--body"))
            if name == b"--value" || memmem::find(line::around(bytes, flag.start), b" set ").is_some() =>
        {
            return stored().filter(|_| line::takes_secret(line::around(bytes, flag.start)));
        }
        (_, b"-passin" | b"-passout" | b"-pass" | b"-password") if rest(bytes, flag.end).starts_with(b" pass:") => {
            flag.end + " pass:".len()
        }
        (Some(Style::UserAnd(..)), b"--user" | b"--proxy-user" | b"--auth") => flag.end + 1,
        (Some(Style::Flag(letters) | Style::UserAnd(letters, _)), [b'-', letter, ..]) if letters.contains(letter) => {
            skip_blanks(bytes, flag.start + 2)
        }
        (Some(Style::UserAnd(..)), [b'-', b'a'..=b'z', .., b'u']) => skip_blanks(bytes, flag.end),
        (Some(Style::Store), [b'-', b'b', ..]) => flag.start + 2,
        (Some(Style::Attached), [b'-', b'p', ..]) => flag.start + 2,
        _ => return None,
    };
    let mut range = value::read(bytes, start)?.range;
    if let Some(Style::UserAnd(_, sign)) = style {
        range.start += memchr::memchr(sign, &bytes[range.clone()])? + 1;
    }
    let password = &bytes[range.clone()];
    if is_placeholder(password) || password[0] == b'-' {
        return None;
    }
    Some(Secret::named(range.start..value::read_in_full(bytes, start)?.range.end))
}

/// The value of `name=value`, given to a [`Style::Store`].
pub(super) fn stored_pair(bytes: &[u8], name: Range<usize>) -> Option<Secret> {
    let before = &bytes[..name.start];
    let is_operand = matches!(before, [.., b' ' | b'"' | b'\'' | b'.']) || before.ends_with(b"literal=");
    (is_operand && bytes.get(name.end + 1) != Some(&b'@')).then_some(())?;
    secret_at(bytes, b"", Sensitivity::Key, Link::Literal, name.end + 1)
}
