//! Values that a name gives away: assignments, keys of JSON and YAML, flags, elements and sentences.

use std::ops::Range;

use super::link::{Link, link, past_type};
use super::name::{Sensitivity, inner_sensitivity, may_end_telling_name, sensitivity, split_last_word};
use super::value::{
    self, is_common_word, is_digest, is_expression, is_path, is_placeholder, is_plain_word, looks_chosen, looks_random,
};
use super::{Secret, SecretKind, is_one_of, is_word, rest, run_end, skip_blanks, window};

pub(super) fn after_word(bytes: &[u8], word: Range<usize>) -> Option<Secret> {
    let name = &bytes[word.clone()];
    // Most words are ruled out by their last two letters, or by what follows them.
    let is_assigned = match rest(bytes, word.end) {
        [b'=' | b':', ..] | [b' ', b'=', ..] | [b'"' | b'\'', b':', ..] => true,
        [] | [b'.' | b')' | b';', ..] => return None,
        _ => false,
    };
    if !is_assigned && !may_end_telling_name(name) {
        return None;
    }
    if name.eq_ignore_ascii_case(b"identified")
        && rest(bytes, word.end).get(..5).is_some_and(|by| by[..4].eq_ignore_ascii_case(b" by ") && by[4] != b'`')
    {
        return secret_at(bytes, name, Sensitivity::Password, Link::Adjacent, word.end + 4);
    }
    let sensitivity = match sensitivity(name) {
        // In a sentence, the name is two words: "API key", "access token".
        Some(alone @ (Sensitivity::Possible | Sensitivity::Likely)) => {
            alone.max(with_previous_word(bytes, &word).and_then(sensitivity).unwrap_or(alone))
        }
        None if is_assigned => inner_sensitivity(name)?,
        found => found?,
    };
    let (link, start) = link(bytes, word)?;
    secret_at(bytes, name, sensitivity, link, start).or_else(|| {
        let start = (link == Link::Colon).then(|| past_type(bytes, start))??;
        secret_at(bytes, name, sensitivity, Link::Equals, start)
    })
}

fn with_previous_word<'a>(bytes: &'a [u8], word: &Range<usize>) -> Option<&'a [u8]> {
    let before = bytes[..word.start].strip_suffix(b" ")?;
    let length = before.iter().rev().take(16).take_while(|byte| byte.is_ascii_alphabetic()).count();
    let is_noun = is_one_of(&bytes[word.clone()], &["key", "token"]);
    is_noun.then(|| &bytes[before.len() - length..word.end])
}

/// The words for secrets in the other languages that MoAI projects are written in.
const FOREIGN_NAMES: [(&[&str], Sensitivity); 4] = [
    (&["비밀번호", "비번", "패스워드", "암호", "パスワード", "密码", "密碼", "口令", "ña"], Sensitivity::Password),
    (&["시크릿", "비밀키", "인증키", "シークレット", "秘密鍵", "密钥", "秘钥", "密鑰", "金鑰"], Sensitivity::Key),
    (&["토큰", "トークン", "令牌", "權杖"], Sensitivity::Likely),
    (&["키", "キー", "鍵"], Sensitivity::Possible),
];

/// The particles and signs that lead from such a word to its value.
const FOREIGN_LINKS: [&str; 23] = [
    ":", "=", "：", "는", "은", "가", "이", "를", "을", "값", "は", "が", "を", "の値", "、", "是", "就是", "为", "為",
    "的值", "「", "“", "es ",
];

/// A value after a foreign word for a secret, or after an English one with a foreign particle.
pub(super) fn at_foreign_word(bytes: &[u8], start: usize) -> Option<Secret> {
    let length_at = |position: usize, words: &[&str]| {
        let word = words.iter().find(|word| rest(bytes, position).starts_with(word.as_bytes()))?;
        Some(word.len())
    };
    let before = bytes[..start].strip_suffix(b" ").unwrap_or(&bytes[..start]);
    let length = before.iter().rev().take(64).take_while(|&&byte| is_word(byte)).count();
    let word = before.len() - length..before.len();
    let named = FOREIGN_NAMES.iter().find_map(|&(names, level)| Some((length_at(start, names)?, level)));
    let (length, level) = match named {
        Some(_) if bytes[start] == "ñ".as_bytes()[0] && !before.ends_with(b"ontrase") => {
            return None;
        }
        Some((length, level)) if is_one_of(&bytes[word.clone()], &["api", "access", "secret"]) => {
            (length, level.max(Sensitivity::Key))
        }
        Some(named) => named,
        None if word.is_empty() => return None,
        None => {
            length_at(start, &FOREIGN_LINKS)?;
            let pair = with_previous_word(bytes, &word).and_then(sensitivity);
            (0, sensitivity(&bytes[word]).max(pair)?)
        }
    };
    let mut position = skip_blanks(bytes, start + length);
    let mut link = Link::Adjacent;
    for _ in 0..3 {
        let Some(length) = length_at(position, &FOREIGN_LINKS) else {
            break;
        };
        position = skip_blanks(bytes, position + length);
        // After "password", a plain word would pass for the value, and these languages borrow many.
        if level < Sensitivity::Password {
            link = Link::Verb;
        }
    }
    bytes.get(position).filter(|byte| byte.is_ascii())?;
    secret_at(bytes, b"password", level, link, position)
}

fn secret_at(bytes: &[u8], name: &[u8], sensitivity: Sensitivity, link: Link, start: usize) -> Option<Secret> {
    let found = value::read(bytes, start)?;
    let text = &bytes[found.range.clone()];
    let is_secret = !is_placeholder(text)
        && !is_path(text)
        && if found.is_quoted {
            is_quoted_secret(text, name, sensitivity, link)
        } else {
            is_bare_secret(text, rest(bytes, found.range.end), sensitivity, link)
        };
    is_secret
        .then(|| value::read_in_full(bytes, start))?
        .map(|value| Secret { range: value.range, kind: SecretKind::NamedValue })
}

/// Whether a value of one word is secret by its look alone.
fn looks_secret(text: &[u8], sensitivity: Sensitivity) -> bool {
    match sensitivity {
        Sensitivity::Possible => text.len() >= 16 && looks_random(text) && !is_digest(text),
        Sensitivity::Likely => {
            text.len() >= 8 && (looks_random(text) || (looks_chosen(text) && text.iter().any(u8::is_ascii_alphabetic)))
        }
        Sensitivity::Key | Sensitivity::Password => looks_chosen(text) || (text.len() >= 8 && looks_random(text)),
    }
}

fn is_quoted_secret(text: &[u8], name: &[u8], level: Sensitivity, link: Link) -> bool {
    if text.contains(&b' ') {
        // A passphrase, unless it is a label or a message, or the quote really closed a string.
        let is_about_secret = text
            .split(|byte| !is_word(*byte))
            .any(|word| sensitivity(word).is_some() || is_one_of(word, &["is", "must", "the", "not"]));
        return level >= Sensitivity::Key
            && link != Link::Adjacent
            && text[0].is_ascii_alphanumeric()
            && (!is_about_secret || text.last().is_some_and(u8::is_ascii_digit));
    }
    let is_pattern = level < Sensitivity::Key && text.iter().any(|byte| b"[({\\".contains(byte));
    if is_pattern || (b",;)".contains(&text[0]) && text.len() < 6) {
        return false;
    }
    let is_name =
        || text.eq_ignore_ascii_case(name) || (text.contains(&b'_') && !text.iter().any(u8::is_ascii_lowercase));
    let is_statement = link != Link::Adjacent || is_one_of(name, &["identified", "password"]);
    looks_secret(text, level)
        || (level >= Sensitivity::Key && is_statement && text.len() >= 3 && !is_name() && !is_plain_word(text))
}

fn is_bare_secret(text: &[u8], after: &[u8], level: Sensitivity, link: Link) -> bool {
    let is_call = text.iter().any(|byte| b"([".contains(byte)) && !looks_random(text);
    if text.starts_with(b"--")
        || ((link != Link::Literal || is_call || text.contains(&b'.'))
            && is_expression(text)
            && (link != Link::Literal || text.contains(&b'[') || !looks_chosen(text)))
    {
        return false;
    }
    let is_variable = text.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !text[0].is_ascii_digit()
        && !looks_random(text);
    let is_in_code =
        matches!(after, [b',' | b';' | b')' | b'}', ..] | [b' ', b'{' | b'}' | b'=' | b'|' | b'+' | b'?', ..]);
    match link {
        Link::Equals
            if is_variable
                && ((is_in_code && (!looks_chosen(text) || sensitivity(text).is_some()))
                    || is_telling_variable(text)
                    || is_snake_case(text)) =>
        {
            false
        }
        Link::Adjacent if text.iter().all(|byte| !byte.is_ascii_alphabetic()) => false,
        Link::Verb if level == Sensitivity::Key => looks_secret(text, level),
        Link::Adjacent | Link::Verb if level < Sensitivity::Password => {
            text.len() >= 12
                && looks_secret(text, level)
                && (link == Link::Verb || level == Sensitivity::Key || !is_digest(text))
        }
        _ if looks_secret(text, level) => true,
        Link::Literal => {
            let least = match level {
                Sensitivity::Possible => return false,
                Sensitivity::Likely => 12,
                Sensitivity::Key | Sensitivity::Password => 4,
            };
            text.len() >= least
                && text[0].is_ascii_alphanumeric()
                && !is_common_word(text)
                && !(level == Sensitivity::Likely && is_snake_case(text))
        }
        _ if level < Sensitivity::Key || text.len() < 4 || !text[0].is_ascii_alphanumeric() || is_plain_word(text) => {
            false
        }

        Link::Equals | Link::Colon => {
            !is_in_code && (ends_line(after) || (level == Sensitivity::Password && ends_clause(after)))
        }
        Link::Verb => ends_line(after) || ends_clause(after),
        Link::Adjacent => false,
    }
}

/// `new_password`, `apiKey`, `DB_PASS`: a variable that is being passed on.
fn is_telling_variable(text: &[u8]) -> bool {
    let (front, last) = split_last_word(text);
    sensitivity(text).is_some()
        && (!front.is_empty() || is_plain_word(last))
        && !text.last().is_some_and(u8::is_ascii_digit)
}

fn is_snake_case(text: &[u8]) -> bool {
    text.contains(&b'_') && !text.iter().any(u8::is_ascii_digit)
}

/// A word that a sentence runs on from, as in "password: user input", only describes a password.
fn ends_clause(after: &[u8]) -> bool {
    match after {
        [b' ', next @ ..] if next.first().is_some_and(u8::is_ascii_alphabetic) => is_one_of(
            &next[..run_end(window(next, 0, 16), 0, is_word)],
            &["and", "but", "so", "if", "please", "then", "for", "on", "at", "user", "username", "host"],
        ),
        _ => true,
    }
}

fn ends_line(after: &[u8]) -> bool {
    matches!(after, [] | [b'\n' | b'\r' | b'\\' | b'"' | b'\'', ..] | [b' ', b'#', ..])
}
