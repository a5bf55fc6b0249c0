//! Git's dialect of globs, over bytes.
//!
//! `globset` expands braces and wants UTF-8, and `gix-glob` folds case within brackets, which git does not.

use std::ops::RangeInclusive;

use bstr::ByteSlice;

pub(super) struct Glob {
    tokens: Vec<Token>,
    folds_case: bool,
}

enum Token {
    Byte(u8),
    /// `?` or `[…]`, neither of which matches a slash.
    OneOf {
        ranges: Vec<RangeInclusive<u8>>,
        is_negated: bool,
    },
    /// `*`: any part of one name.
    Star,
    /// `**/`: any number of folders.
    Folders,
    /// `**` at the end.
    Rest,
}

impl Glob {
    /// `None` for a malformed pattern, which matches nothing.
    pub(super) fn new(mut pattern: &[u8], folds_case: bool) -> Option<Self> {
        let mut tokens = Vec::with_capacity(pattern.len());
        // Git compares the literal start of a rule on its own, so the first wildcard counts as starting a name.
        let mut is_literal_so_far = true;
        while let Some(&byte) = pattern.split_off_first() {
            match byte {
                b'\\' => tokens.push(Token::Byte(*pattern.split_off_first()?)),
                b'?' => tokens.push(Token::OneOf { ranges: Vec::new(), is_negated: true }),
                b'[' => tokens.push(bracket(&mut pattern, folds_case)?),
                b'*' => {
                    let starts_name =
                        is_literal_so_far || matches!(tokens.last(), Some(Token::Byte(b'/') | Token::Folders));
                    let more = pattern.iter().take_while(|byte| **byte == b'*').count();
                    pattern = &pattern[more..];
                    match pattern {
                        _ if more == 0 || !starts_name => tokens.push(Token::Star),
                        [] => tokens.push(Token::Rest),
                        [b'/', rest @ ..] => {
                            tokens.push(Token::Folders);
                            pattern = rest;
                        }
                        [b'\\', b'/', ..] => tokens.extend([Token::Folders, Token::Star]),
                        _ => tokens.push(Token::Star),
                    }
                }
                _ => tokens.push(Token::Byte(fold(byte, folds_case))),
            }
            is_literal_so_far &= !br"\?[*".contains(&byte);
        }
        Some(Self { tokens, folds_case })
    }

    pub(super) fn matches(&self, text: &[u8]) -> bool {
        let byte_at = |at: usize| text.get(at).map(|byte| fold(*byte, self.folds_case));
        // Most rules end in a literal, which turns most paths away.
        if matches!(self.tokens.last(), Some(Token::Byte(last)) if byte_at(text.len().wrapping_sub(1)) != Some(*last)) {
            return false;
        }
        // Only the latest wildcard of each kind is ever tried again, so no pattern takes exponential time.
        let (mut star, mut folders) = (None, None);
        let (mut next, mut at) = (0, 0);
        loop {
            let taken = match (self.tokens.get(next), byte_at(at)) {
                (None, None) | (Some(Token::Rest), _) => return true,
                (Some(Token::Star), _) => {
                    star = Some((next + 1, at));
                    Some(0)
                }
                (Some(Token::Folders), _) => {
                    (star, folders) = (None, Some((next + 1, at)));
                    Some(0)
                }
                (Some(Token::Byte(wanted)), Some(byte)) if byte == *wanted => Some(1),
                (Some(Token::OneOf { ranges, is_negated }), Some(byte)) if byte != b'/' => {
                    (ranges.iter().any(|range| range.contains(&byte)) != *is_negated).then_some(1)
                }
                _ => None,
            };
            if let Some(taken) = taken {
                (next, at) = (next + 1, at + taken);
            } else if let Some((token, end)) = star.filter(|(_, end)| byte_at(*end).is_some_and(|byte| byte != b'/')) {
                (next, at) = (token, end + 1);
                star = Some((next, at));
            } else if let Some((token, end)) = folders
                && let Some(length) = text[end..].find_byte(b'/')
            {
                (next, at) = (token, end + length + 1);
                (star, folders) = (None, Some((next, at)));
            } else {
                return false;
            }
        }
    }
}

fn fold(byte: u8, folds_case: bool) -> u8 {
    if folds_case { byte.to_ascii_lowercase() } else { byte }
}

/// Reads what follows a `[`. Git folds the case of ranges and classes in it, but not of single letters.
fn bracket(pattern: &mut &[u8], folds_case: bool) -> Option<Token> {
    let is_negated = matches!(pattern.first(), Some(b'!' | b'^'));
    *pattern = &pattern[usize::from(is_negated)..];
    let member = |pattern: &mut &[u8]| match *pattern.split_off_first()? {
        b'\\' => pattern.split_off_first().copied(),
        byte => Some(byte),
    };
    let with_folded = |range: RangeInclusive<u8>| {
        let lower = |letter: u8| letter.to_ascii_lowercase();
        let capitals = *range.start().max(&b'A')..=*range.end().min(&b'Z');
        let folded = (folds_case && !capitals.is_empty()).then(|| lower(*capitals.start())..=lower(*capitals.end()));
        std::iter::once(range).chain(folded)
    };
    let (mut ranges, mut previous) = (Vec::new(), None);
    loop {
        let class = pattern.strip_prefix(b"[:").and_then(|rest| rest.split_once_str("]"));
        let class = class.and_then(|(name, rest)| Some((name.strip_suffix(b":")?, rest)));
        match (*pattern, previous.take(), class) {
            ([b']', rest @ ..], ..) if !ranges.is_empty() => {
                *pattern = rest;
                return Some(Token::OneOf { ranges, is_negated });
            }
            ([b'-', rest @ ..], Some(low), _) if !rest.starts_with(b"]") => {
                *pattern = rest;
                ranges.extend(with_folded(low..=member(pattern)?));
            }
            (.., Some((name, rest))) => {
                *pattern = rest;
                ranges.extend(class_bounds(name)?.chunks(2).flat_map(|pair| with_folded(pair[0]..=pair[1])));
            }
            _ => {
                let byte = member(pattern)?;
                ranges.push(byte..=byte);
                previous = Some(byte);
            }
        }
    }
}

/// The first and last byte of each range in a POSIX class.
fn class_bounds(name: &[u8]) -> Option<&'static [u8]> {
    Some(match name {
        b"alnum" => b"09AZaz",
        b"alpha" => b"AZaz",
        b"blank" => b"\t\t  ",
        b"cntrl" => b"\0\x1f\x7f\x7f",
        b"digit" => b"09",
        b"graph" => b"!~",
        b"lower" => b"az",
        b"print" => b" ~",
        b"punct" => b"!/:@[`{~",
        b"space" => b"\t\n\r\r  ",
        b"upper" => b"AZ",
        b"xdigit" => b"09AFaf",
        _ => return None,
    })
}
