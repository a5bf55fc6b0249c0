//! Secrets that a program knows by their place among its arguments.

use std::ops::Range;

use super::line;
use crate::secrets::judge::secret_at;
use crate::secrets::link::Link;
use crate::secrets::name::Sensitivity;
use crate::secrets::{Secret, is_one_of, is_word, run_end, skip_blanks, window};

/// Where the secret is, among the arguments that are not flags.
enum Place {
    /// The last of at most this many, which follow one of these subcommands.
    After(&'static [&'static str], usize),
    /// The last, if there are at least this many.
    Last(usize),
    /// The second of two, unless the first has its value already.
    AfterName,
    /// The last, if the first names a setting that holds a secret.
    Setting,
    /// Oracle's `user/password@database`.
    AfterSlash,
}

pub(super) fn after_program(bytes: &[u8], program: Range<usize>) -> Option<Secret> {
    let place = match &bytes[program.clone()] {
        b"redis-cli" | b"valkey-cli" => Place::After(&["auth"], 2),
        b"mysqladmin" => Place::After(&["password"], 1),
        b"rabbitmqctl" => Place::After(&["add_user", "change_password", "authenticate_user"], 2),
        b"cf" => Place::After(&["auth"], 2),
        b"vault" | b"wandb" | b"snyk" => Place::After(&["login", "auth"], 1),
        b"openssl" => Place::After(&["passwd"], 1),
        b"mc" => Place::After(&["set"], 4),
        b"htpasswd" | b"mosquitto_passwd" | b"wpa_passphrase" => Place::Last(2),
        b"ConvertTo-SecureString" => Place::Last(1),
        b"sqlplus" | b"sqlldr" | b"expdp" | b"impdp" | b"rman" => Place::AfterSlash,
        b"set" if bytes[..program.start].ends_with(b"secrets ") || bytes[program.end..].starts_with(b" --secret ") => {
            Place::AfterName
        }
        b"config" => Place::Setting,
        b"user" if bytes[..program.start].ends_with(b"net ") => Place::Last(2),
        // Too many programs log in to list them, so here the argument must look like a key.
        b"login" | b"unseal" | b"AUTH" => return key_after(bytes, program.end),
        _ => return None,
    };
    let arguments = line::arguments(bytes, program.end).0;
    let text = |argument: &Range<usize>| &bytes[argument.clone()];
    let (flags, operands): (Vec<_>, Vec<_>) = arguments
        .into_iter()
        .take_while(|argument| text(argument) != b"#")
        .partition(|argument| b"-/".contains(&text(argument)[0]) && !text(argument)[1..].contains(&b'/'));
    let start = match place {
        Place::After(subcommands, most) => {
            let subcommand = operands.iter().position(|operand| is_one_of(text(operand), subcommands))?;
            operands[subcommand + 1..].iter().take(most).next_back()?.start
        }
        Place::Last(least) => {
            // Without `-b`, these ask for the password, and the last argument is the user.
            let asks = bytes[program].ends_with(b"passwd") && !flags.iter().any(|flag| text(flag).contains(&b'b'));
            operands.last().filter(|_| operands.len() >= least && !asks)?.start
        }
        Place::AfterName => match &operands[..] {
            [name, value] if !text(name).contains(&b'=') && bytes[name.end..value.start].trim_ascii().is_empty() => {
                value.start
            }
            _ => return None,
        },
        Place::Setting => match &operands[..] {
            [name, value] | [name, _, value] if text(name).contains(&b'.') && line::takes_secret(text(name)) => {
                return secret_at(bytes, b"", Sensitivity::Password, Link::Apart, value.start);
            }
            _ => return None,
        },
        Place::AfterSlash => return operands.iter().find_map(|operand| oracle_password(bytes, operand.clone())),
    };
    secret_at(bytes, b"", Sensitivity::Password, Link::Argument, start)
}

fn key_after(bytes: &[u8], position: usize) -> Option<Secret> {
    let mut start = skip_blanks(bytes, position);
    if bytes.get(start) == Some(&b'-') {
        start = skip_blanks(bytes, run_end(window(bytes, start, 32), start, is_word));
    }
    let length = run_end(window(bytes, start, 20), start, |byte| is_word(byte) || b"\"'+".contains(&byte)) - start;
    secret_at(bytes, b"", Sensitivity::Likely, Link::Verb, start).filter(|_| length == 20)
}

pub(in crate::secrets) fn oracle_password(bytes: &[u8], operand: Range<usize>) -> Option<Secret> {
    let bytes = &bytes[..operand.end];
    let slash = run_end(bytes, operand.start, |byte| is_word(byte) || b"\"'=".contains(&byte));
    (bytes.get(slash) == Some(&b'/')).then_some(())?;
    let end = memchr::memrchr(b'@', &bytes[slash..]).map_or(bytes.len(), |at| slash + at);
    secret_at(&bytes[..end], b"", Sensitivity::Password, Link::Literal, slash + 1)
}
