//! Tells from a variable's, key's or flag's name whether it holds a secret.

use std::ops::Range;

use super::{ends_with_ignoring_case, is_one_of};

/// How surely a name promises a secret, and so how little its value must look like one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sensitivity {
    /// `key`, `auth`: mostly harmless, so the value must look random and not be a hash.
    Possible,
    /// `KEY`, `?key=`, `X-Shop-Key`, "my key": the value must look random, and may be hexadecimal as a hash is.
    Offered,
    /// `token`: a parser has them too, so the value must not read as words.
    Likely,
    /// `api_key`, `client_secret`.
    Key,
    /// `password`: people choose these, so even a plain word counts.
    Password,
}

const LONGEST_NAME: usize = 80;

// The word before `pass`, `key` or `token` can settle whether it is a secret.
const PLAIN_PASS_OWNERS: &[&str] =
    &["first", "second", "next", "last", "single", "render", "compiler", "old", "by", "must", "should"];
#[rustfmt::skip]
const SECRET_KEY_OWNERS: &[&str] = &[
    "api", "secret", "access", "private", "signing", "encryption", "master", "account", "license", "auth", "app",
    "application", "subscription", "admin", "service", "role", "client", "shared", "preshared", "hmac", "jwt",
];
#[rustfmt::skip]
const PLAIN_KEY_OWNERS: &[&str] = &[
    "public", "pub", "publishable", "cache", "primary", "foreign", "sort", "partition", "idempotency", "object", "host",
    "gpg",
];
#[rustfmt::skip]
const PLAIN_TOKEN_OWNERS: &[&str] = &[
    "page", "progress", "max", "next", "continuation", "cancellation", "sync", "eos", "bos", "pad", "unk",
];
const SECRET_TOKEN_OWNERS: &[&str] =
    &["api", "access", "auth", "refresh", "bearer", "bot", "private", "secret", "session"];

/// Words that may follow the telling one: `SECRET_KEY_BASE`, `password_confirmation`.
#[rustfmt::skip]
const QUALIFIERS: &[&str] = &[
    "base", "value", "data", "b", "hex", "plain", "confirm", "confirmation", "prod", "production", "staging", "dev",
    "live", "old", "new",
];

/// A quick test of a name's last two letters, which those that sentences and flags use all pass.
pub(super) fn may_end_telling_name(name: &[u8]) -> bool {
    const ENDINGS: [&[u8; 2]; 20] = [
        b"rd", b"wd", b"ss", b"pw", b"se", b"de", b"th", b"ey", b"en", b"et", b"al", b"ls", b"ds", b"id", b"sk", b"ue",
        b"ed", b"od", b"ev", b"ta",
    ];
    const LAST_LETTERS: [u32; 32] = {
        let (mut sets, mut index) = ([0; 32], 0);
        while index < ENDINGS.len() {
            sets[(ENDINGS[index][0] & 31) as usize] |= 1 << (ENDINGS[index][1] & 31);
            index += 1;
        }
        sets
    };
    matches!(name, [.., first, last] if last.is_ascii_digit() || LAST_LETTERS[usize::from(first & 31)] >> (last & 31) & 1 == 1)
}

/// Of a word in a text, where a name may be two words: "API key", "access token".
pub(super) fn sensitivity_at(bytes: &[u8], word: &Range<usize>) -> Option<Sensitivity> {
    let name = &bytes[word.clone()];
    let is_parameter = matches!(bytes[..word.start], [.., b'?' | b'&']);
    if is_parameter && is_one_of(name, &["key", "appid", "appkey", "auth"]) {
        return Some(Sensitivity::Offered);
    }
    let mut alone = sensitivity(name)?;
    if ends_with_ignoring_case(name, "key")
        && (matches!(name, [b'x' | b'X', b'-', ..]) || is_owned(&bytes[..word.start]))
    {
        alone = alone.max(Sensitivity::Offered);
    }
    let before = bytes[..word.start].strip_suffix(b" ").filter(|_| is_one_of(name, &["key", "token"]));
    let pair = before.and_then(|before| {
        let length = before.iter().rev().take(16).take_while(|byte| byte.is_ascii_alphabetic()).count();
        sensitivity(&bytes[before.len() - length..word.end])
    });
    pair.max(Some(alone))
}

/// Whether the key that follows is somebody's: "my key", "our weather key", but not "my cache key".
fn is_owned(before: &[u8]) -> bool {
    let words = before[before.len().saturating_sub(32)..].rsplit(u8::is_ascii_whitespace).skip(1).take(2);
    words.take_while(|word| !is_one_of(word, PLAIN_KEY_OWNERS)).any(|word| is_one_of(word, &["my", "our", "your"]))
}

pub(super) fn sensitivity(name: &[u8]) -> Option<Sensitivity> {
    if name.len() < 2 || name.len() > LONGEST_NAME {
        return None;
    }
    let (mut front, mut last) = split_last_word(name);
    while !front.is_empty() && is_one_of(last, QUALIFIERS) {
        (front, last) = split_last_word(front);
    }
    let owner = || split_last_word(front).1;
    let is_variable = || (!front.is_empty() || name == b"TOKEN") && !name.iter().any(u8::is_ascii_lowercase);
    let mut buffer = [0; LONGEST_NAME];
    let lower_case = &mut buffer[..last.len()];
    lower_case.iter_mut().zip(last).for_each(|(lower, letter)| *lower = letter | 0x20);
    Some(match &*lower_case {
        b"passphrase" | b"dbpass" | b"passcode" | b"requirepass" | b"masterauth" | b"storepass" | b"keypass"
        | b"sshpass" => Sensitivity::Password,
        b"pass" | b"pw" | b"pwd" if is_one_of(owner(), PLAIN_PASS_OWNERS) => {
            return None;
        }
        b"htpasswd" => return None,
        b"pass" if front.is_empty() => Sensitivity::Likely,
        b"pass" | b"pw" | b"pwd" => Sensitivity::Password,
        b"apikey" | b"secretkey" | b"accesskey" | b"privatekey" | b"authtoken" | b"accesstoken" | b"psk"
        | b"mnemonic" => Sensitivity::Key,
        b"key" if is_one_of(owner(), SECRET_KEY_OWNERS) || ends_with_ignoring_case(owner(), "api") => Sensitivity::Key,
        b"key" if is_one_of(owner(), PLAIN_KEY_OWNERS) => {
            return None;
        }
        b"key" | b"auth" | b"salt" if is_variable() => Sensitivity::Likely,
        b"key" if name == b"KEY" => Sensitivity::Offered,
        b"token" if is_one_of(owner(), PLAIN_TOKEN_OWNERS) => {
            return None;
        }
        b"token" if is_variable() || is_one_of(owner(), SECRET_TOKEN_OWNERS) => Sensitivity::Key,
        b"token" | b"credential" | b"credentials" | b"creds" | b"sessionid" => Sensitivity::Likely,
        b"signature" if is_one_of(owner(), &["amz", "goog"]) => Sensitivity::Likely,
        b"key" | b"auth" | b"pat" | b"sig" => Sensitivity::Possible,
        _ if ends_with_ignoring_case(last, "password") || ends_with_ignoring_case(last, "passwd") => {
            Sensitivity::Password
        }
        _ if ends_with_ignoring_case(last, "secret") => Sensitivity::Key,
        _ => return None,
    })
}

/// For a name whose telling word is not its last: `DB_PASSWORD_ADMIN`, but not `password_file`.
pub(super) fn inner_sensitivity(name: &[u8]) -> Option<Sensitivity> {
    #[rustfmt::skip]
    const ABOUT_A_SECRET: &[&str] = &[
        "id", "ids", "name", "file", "path", "dir", "url", "uri", "endpoint", "arn", "ref", "hash", "digest", "sha",
        "checksum", "fingerprint", "type", "kind", "algorithm", "encryption", "method", "version", "regex", "pattern",
        "chars", "prefix", "header", "length", "ttl", "expiry", "lifetime", "timeout", "at",
    ];
    let (front, last) = split_last_word(name);
    match sensitivity(front).filter(|_| !is_one_of(last, ABOUT_A_SECRET))? {
        Sensitivity::Password | Sensitivity::Key => Some(Sensitivity::Likely),
        Sensitivity::Likely => Some(Sensitivity::Possible),
        Sensitivity::Possible | Sensitivity::Offered => None,
    }
}

/// Splits the last word off a snake, kebab or camel case name. Digits separate words.
pub(super) fn split_last_word(name: &[u8]) -> (&[u8], &[u8]) {
    let end = name.iter().rposition(u8::is_ascii_alphabetic).map_or(0, |last| last + 1);
    let count = |accept: fn(&u8) -> bool| name[..end].iter().rev().take_while(|byte| accept(byte)).count();
    let start = match count(u8::is_ascii_lowercase) {
        0 => end - count(u8::is_ascii_uppercase),
        lower => end - lower - usize::from(name[..end - lower].last().is_some_and(u8::is_ascii_uppercase)),
    };
    let front_end = name[..start].iter().rposition(u8::is_ascii_alphabetic).map_or(0, |last| last + 1);
    (&name[..front_end], &name[start..end])
}
