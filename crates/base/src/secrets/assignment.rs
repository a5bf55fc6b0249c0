//! Values that a name gives away: assignments, keys of JSON and YAML, flags, elements and sentences.

use std::ops::Range;

use super::code::default_after;
use super::judge::secret_at;
use super::link::{Link, link, past_type};
use super::name::{Sensitivity, inner_sensitivity, may_end_telling_name, sensitivity_at};
use super::{Secret, is_one_of, is_word, rest, skip_blanks};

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
    let sensitivity = sensitivity_at(bytes, &word).or_else(|| is_assigned.then(|| inner_sensitivity(name))?)?;
    // Tests and sentences pass too.
    if name.eq_ignore_ascii_case(b"pass") && bytes.get(word.end) != Some(&b'=') && (name != b"pass" || !is_assigned) {
        return None;
    }
    let linked = link(bytes, word.clone()).and_then(|(link, start)| {
        secret_at(bytes, name, sensitivity, link, start).or_else(|| {
            let start = (link == Link::Colon).then(|| past_type(bytes, start))??;
            secret_at(bytes, name, sensitivity, Link::Equals, start)
        })
    });
    linked.or_else(|| default_after(bytes, word, sensitivity))
}

/// The words for secrets in the other languages that MoAI projects are written in.
const FOREIGN_NAMES: [(&[&str], Sensitivity); 4] = [
    (&["비밀번호", "비번", "패스워드", "암호", "パスワード", "密码", "密碼", "口令", "ña"], Sensitivity::Password),
    (&["시크릿", "비밀키", "인증키", "シークレット", "秘密鍵", "密钥", "秘钥", "密鑰", "金鑰"], Sensitivity::Key),
    (&["토큰", "トークン", "令牌", "權杖"], Sensitivity::Likely),
    (&["키", "キー", "鍵"], Sensitivity::Possible),
];

/// Of the surest such word anywhere in `text`.
pub(super) fn foreign_sensitivity(text: &str) -> Option<Sensitivity> {
    let has = |&name: &&str| text.contains(if name == "ña" { "ontraseña" } else { name });
    FOREIGN_NAMES.iter().find(|(names, _)| names.iter().any(has)).map(|&(_, level)| level)
}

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
            (0, sensitivity_at(bytes, &word)?)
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
