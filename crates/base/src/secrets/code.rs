//! Secrets that code holds away from their name: a default value, or an argument of a call that logs in.

use std::ops::Range;

use super::judge::secret_at;
use super::link::Link;
use super::name::{Sensitivity, sensitivity, split_last_word};
use super::{Secret, ends_with_ignoring_case, is_one_of, is_word, rest, run_end, skip_blanks, value, window};

/// How far a statement or a list of arguments is read.
const REACH: usize = 240;

/// What leads to the value that stands in for a missing one, or makes a secret's type of a string.
#[rustfmt::skip]
const LEADS: &[&str] = &[
    "default", "defaultValue", "default_value", "unwrap_or", "unwrap_or_else", "orElse", "getOrElse", "SecretStr",
    "Secret", "byte", "from", "encode", "fill", "type", "send_keys", "sendKeys",
];

/// The literal in `SECRET || "…"`, `var("SECRET").unwrap_or("…")` and `variable "secret" { default = "…" }`.
pub(super) fn default_after(bytes: &[u8], name: Range<usize>, level: Sensitivity) -> Option<Secret> {
    let near = window(bytes, name.end, REACH);
    if matches!(rest(near, name.end), [b':', b'\n' | b'\r', ..]) {
        return secret_at(bytes, &bytes[name.clone()], level, Link::Colon, yaml_default(near, name.end + 1)?);
    }
    let is_block = matches!(rest(near, name.end), [b'"' | b'\'', b' ', b'{', ..] | [b':', b' ', b'{', ..]);
    let is_declared = is_block || matches!(rest(near, name.end), [b'"' | b'\'', ..] | [b']', b'"' | b'\'', ..]);
    let is_assigned = matches!(rest(near, name.end), [b':' | b'=', ..] | [b' ', b'=' | b':', ..]);
    let (mut position, mut depth) = (name.end, 0);
    let start = loop {
        let literal = match *rest(near, position) {
            [] | [b';' | b'}', ..] | [b'&', b'&', ..] => return None,
            [b'\n', ..] if !is_block => return None,
            [b',', ..] if depth == 0 && !is_declared => return None,
            [b'|', b'|', ..] | [b'?', b'?' | b':', ..] => literal_after(near, position + 2),
            [b')' | b']', b' ', b'o', b'r', b' ', ..] => literal_after(near, position + 4),
            [b')', b' ', b'{', b' ', ..] if is_declared => literal_after(near, position + 3),
            [byte, ..] if is_word(byte) => {
                let word = position..run_end(near, position, is_word);
                position = word.end - 1;
                let lead = LEADS.iter().find(|lead| lead.as_bytes() == &near[word.clone()]);
                let is_joined = matches!(rest(near, skip_blanks(near, word.end)), [b'(' | b'=' | b':', ..]);
                lead.filter(|_| is_joined && (is_declared || is_assigned)).and_then(|_| literal_after(near, word.end))
            }
            [byte, ..] => {
                depth += i32::from(byte == b'(') - i32::from(byte == b')' && depth > 0);
                None
            }
        };
        match literal {
            Some(start) => break start,
            None => position += 1,
        }
    };
    secret_at(bytes, &bytes[name], level, Link::Equals, start)
}

/// Where the value of `default` starts, among the keys on the lines that follow `position`.
fn yaml_default(bytes: &[u8], mut position: usize) -> Option<usize> {
    let mut first_indent = None;
    loop {
        position += memchr::memchr(b'\n', rest(bytes, position))? + 1;
        let key = skip_blanks(bytes, position);
        let indent = key - position;
        (indent > 0 && indent >= *first_indent.get_or_insert(indent)).then_some(())?;
        if bytes.get(key..key + "default: ".len())?.eq_ignore_ascii_case(b"default: ") {
            return Some(key + "default: ".len());
        }
    }
}

/// Where the string opens, if only signs lie between: ` = "`, `(|_| "`.
fn literal_after(bytes: &[u8], position: usize) -> Option<usize> {
    let start = run_end(window(bytes, position, 32), position, |byte| b" \t\r\n=:(|_".contains(&byte));
    is_literal(bytes, start).then_some(start)
}

fn is_literal(bytes: &[u8], start: usize) -> bool {
    matches!(rest(bytes, start), [b'"' | b'\'', ..] | [b'\\' | b'b', b'"' | b'\'', ..])
}

/// The password in `smtp.login("bob", "…")`, `auth=("bob", "…")` and their like.
pub(super) fn login_after(bytes: &[u8], callee: Range<usize>) -> Option<Secret> {
    let name = &bytes[callee.clone()];
    let open = match rest(bytes, callee.end) {
        [b'(', ..] => callee.end,
        [b'=', b'(', ..] => callee.end + 1,
        [b':', b' ', b'[', ..] => callee.end + 2,
        [b' ', b'=', b' ', b'(', ..] => callee.end + 3,
        [b' ', b'(', ..] if name.eq_ignore_ascii_case(b"values") => callee.end + 1,
        _ => return None,
    };
    let before = &bytes[..callee.start];
    // The password's index. Without one it is the last, and follows the user's name.
    let index = match name {
        b"mysqli" | b"mysqli_connect" | b"mysql_connect" | b"PDO" | b"getConnection" | b"PlainAuth" | b"Sequelize"
        | b"ftp_login" | b"ldap_bind" | b"FTP" => Some(2),
        b"createHmac" | b"NetworkCredential" => Some(1),
        b"begin" if before.ends_with(b"WiFi.") => Some(1),
        b"hash" | b"hashSync" | b"hashpw" if before.ends_with(b"crypt.") || before.ends_with(b"argon2.") => Some(0),
        b"password_hash" | b"generate_password_hash" | b"make_password" => Some(0),
        b"VALUES" | b"values" => Some(secret_column(before)?),
        b"sign" | b"verify" | b"encode" | b"decode" if before.ends_with(b"jwt.") => Some(1),
        _ if open > callee.end => {
            is_one_of(split_last_word(name).1, &["auth", "credentials", "creds"]).then_some(None)?
        }
        _ if is_login(name) => None,
        _ => return None,
    };
    let arguments = arguments(bytes, open)?;
    let start = *arguments.get(index.unwrap_or(arguments.len().max(2) - 1))?;
    let start = if rest(bytes, start).starts_with(b"Some(") { start + "Some(".len() } else { start };
    // A label such as "Sign in" is no password.
    value::read(bytes, start)
        .filter(|value| is_literal(bytes, start) && !bytes[value.range.clone()].contains(&b' '))?;
    let follows_user = is_literal(bytes, arguments[0]) && (name == b"login" || bytes[open - 1] == b'=');
    let link = if index.is_some() || follows_user { Link::Equals } else { Link::Adjacent };
    secret_at(bytes, name, Sensitivity::Password, link, start)
}

/// Which column holds a secret, in the list that ends the text: `INSERT INTO users (name, password) `.
fn secret_column(before: &[u8]) -> Option<usize> {
    let list = before[before.len().saturating_sub(REACH)..].trim_ascii_end().strip_suffix(b")")?;
    let list = &list[memchr::memrchr(b'(', list)? + 1..];
    list.split(|&byte| byte == b',').position(|column| sensitivity(column) >= Some(Sensitivity::Key))
}

fn is_login(name: &[u8]) -> bool {
    #[rustfmt::skip]
    const ENDINGS: &[&str] = &[
        "login", "log_in", "logon", "signin", "sign_in", "basicauth", "basic_auth", "digestauth", "ntlmauth",
        "authenticate", "authentication", "credential",
        "credentials", "creds", "password", "authenticationtoken", "simple_bind_s", "create_user", "create_superuser",
    ];
    name == b"auth" || ENDINGS.iter().any(|ending| ends_with_ignoring_case(name, ending))
}

/// Where each argument starts, if the list that opens at `open` closes soon.
fn arguments(bytes: &[u8], open: usize) -> Option<Vec<usize>> {
    let bytes = window(bytes, open, REACH);
    let (mut starts, mut depth, mut position) = (Vec::new(), 0, open);
    loop {
        let byte = *bytes.get(position)?;
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth == 1 => return Some(starts),
            b')' | b']' | b'}' => depth -= 1,
            b'"' | b'\'' => position = run_end(bytes, position + 1, |next| next != byte),
            _ => {}
        }
        if position == open || (byte == b',' && depth == 1) {
            let start = run_end(bytes, position + 1, |byte| byte.is_ascii_whitespace());
            starts.extend((bytes.get(start) != Some(&b')')).then_some(start));
        }
        position += 1;
    }
}
