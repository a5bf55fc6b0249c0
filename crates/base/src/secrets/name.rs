//! Tells from a variable's, key's or flag's name whether it holds a secret.

use super::{ends_with_ignoring_case, is_one_of};

/// How surely a name promises a secret, and so how little its value must look like one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sensitivity {
    /// `key`, `auth`: mostly harmless, so the value must look random and not be a hash.
    Possible,
    /// `token`: a parser has them too, so the value must not read as words.
    Likely,
    /// `api_key`, `client_secret`.
    Key,
    /// `password`: people choose these, so even a plain word counts.
    Password,
}

const LONGEST_NAME: usize = 80;

/// A quick test of a name's last two letters, which those that sentences and flags use all pass.
pub(super) fn may_end_telling_name(name: &[u8]) -> bool {
    let &[.., second_last, last] = name else {
        return false;
    };
    last.is_ascii_digit()
        || matches!(
            &[second_last | 0x20, last | 0x20],
            b"rd"
                | b"wd"
                | b"ss"
                | b"pw"
                | b"se"
                | b"de"
                | b"th"
                | b"ey"
                | b"en"
                | b"et"
                | b"al"
                | b"ls"
                | b"ds"
                | b"id"
                | b"sk"
                | b"ue"
                | b"ed"
                | b"od"
                | b"ev"
                | b"ta"
        )
}

pub(super) fn sensitivity(name: &[u8]) -> Option<Sensitivity> {
    if name.len() < 2 || name.len() > LONGEST_NAME {
        return None;
    }
    let mut buffer = [0; 16];
    let (mut front, mut last) = split_last_word(name);
    while !front.is_empty() && is_qualifier(lower_case(last, &mut buffer)) {
        (front, last) = split_last_word(front);
    }
    let owner = || split_last_word(front).1;
    let is_variable = || (!front.is_empty() || name == b"TOKEN") && !name.iter().any(u8::is_ascii_lowercase);
    Some(match lower_case(last, &mut buffer) {
        b"passphrase" | b"dbpass" | b"passcode" | b"requirepass" | b"masterauth" | b"storepass" | b"keypass"
        | b"sshpass" => Sensitivity::Password,
        b"pass" | b"pw" | b"pwd"
            if is_one_of(owner(), "first second next last single render compiler old by must should") =>
        {
            return None;
        }
        b"pass" if front.is_empty() => Sensitivity::Likely,
        b"pass" | b"pw" | b"pwd" => Sensitivity::Password,
        b"apikey" | b"secretkey" | b"accesskey" | b"privatekey" | b"authtoken" | b"accesstoken" | b"psk"
        | b"mnemonic" => Sensitivity::Key,
        b"key"
            if is_one_of(
                owner(),
                "api secret access private signing encryption master account license auth app application subscription admin service role client shared preshared hmac jwt",
            ) =>
        {
            Sensitivity::Key
        }
        b"key"
            if is_one_of(
                owner(),
                "public pub publishable cache primary foreign sort partition idempotency object host gpg",
            ) =>
        {
            return None;
        }
        b"key" | b"auth" | b"salt" if is_variable() => Sensitivity::Likely,
        b"token" if is_one_of(owner(), "page progress max next continuation cancellation sync eos bos pad unk") => {
            return None;
        }
        b"token"
            if is_variable() || is_one_of(owner(), "api access auth refresh bearer bot private secret session") =>
        {
            Sensitivity::Key
        }
        b"token" | b"credential" | b"credentials" | b"creds" | b"sessionid" => Sensitivity::Likely,
        b"signature" if is_one_of(owner(), "amz goog") => Sensitivity::Likely,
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
    const ABOUT_A_SECRET: &str = "id ids name file path dir url uri endpoint arn ref hash digest sha checksum fingerprint type kind \
        algorithm encryption method version regex pattern chars prefix header length ttl expiry lifetime timeout at";
    let (front, last) = split_last_word(name);
    match sensitivity(front).filter(|_| !is_one_of(last, ABOUT_A_SECRET))? {
        Sensitivity::Password | Sensitivity::Key => Some(Sensitivity::Likely),
        Sensitivity::Likely => Some(Sensitivity::Possible),
        Sensitivity::Possible => None,
    }
}

/// Words that may follow the telling one: `SECRET_KEY_BASE`, `password_confirmation`.
fn is_qualifier(word: &[u8]) -> bool {
    matches!(
        word,
        b"base"
            | b"value"
            | b"data"
            | b"b"
            | b"hex"
            | b"plain"
            | b"confirm"
            | b"confirmation"
            | b"prod"
            | b"production"
            | b"staging"
            | b"dev"
            | b"live"
            | b"old"
            | b"new"
    )
}

/// An overlong word comes back empty, and so matches nothing.
fn lower_case<'a>(word: &[u8], buffer: &'a mut [u8; 16]) -> &'a [u8] {
    let Some(lower) = buffer.get_mut(..word.len()) else {
        return &[];
    };
    lower.copy_from_slice(word);
    lower.make_ascii_lowercase();
    lower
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
