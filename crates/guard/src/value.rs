//! Text that is only partly known.
//!
//! An expanded word is a plain `String` in which Unicode noncharacters mark what the analysis does
//! not know and which wildcards are live. So a value passes through variables, pipes, `dirname` and
//! `bash -c` as any text does, and the file system is consulted only for paths that get written.

use std::rc::Rc;

use glob::{MatchOptions, Pattern};

/// Any text at all, an absolute path included.
pub(crate) const UNKNOWN: char = '\u{FDD0}';
/// A variable that is not set here: empty, or any text if the shell's profile sets it.
pub(crate) const UNSET: char = '\u{FDD1}';
/// An unset `$TMPDIR`: empty, or a scratch folder.
pub(crate) const UNSET_TEMPORARY: char = '\u{FDD2}';
/// An unknown name that stays below the folder before it, such as a date or a tracked file.
pub(crate) const NAME: char = '\u{FDD3}';
pub(crate) const STAR: char = '\u{FDD4}';
/// `*` under `shopt -s dotglob`.
pub(crate) const STAR_WITH_HIDDEN: char = '\u{FDD5}';
pub(crate) const QUESTION_MARK: char = '\u{FDD6}';
pub(crate) const BRACKET: char = '\u{FDD7}';
/// Around a number: whatever that `find` of the command matches.
pub(crate) const FOUND: char = '\u{FDD8}';
/// Any untracked file, ignored or not, beneath the folder before it.
pub(crate) const UNTRACKED: char = '\u{FDD9}';
/// Before a path, on a line of a stream: the contents of that file.
pub(crate) const CONTENTS: char = '\u{FDDA}';
/// After an [`UNKNOWN`]: it is what a tool such as git or psql reports of the world.
pub(crate) const REPORTED: char = '\u{FDDB}';
/// After a [`NAME`], as many times as tell it from any other that the command keeps in a variable.
pub(crate) const SERIAL: char = '\u{FDDC}';
/// A variable that is not set, unless a file or a service that was not read sets it.
pub(crate) const LOADED: &str = "\u{FDD0}\u{FDD1}";

pub(crate) fn is_mark(character: char) -> bool {
    (UNKNOWN..=SERIAL).contains(&character)
}

pub(crate) fn is_known(text: &str) -> bool {
    // Every mark starts with this byte.
    memchr::memchr(0xEF, text.as_bytes()).is_none() || !text.contains(is_mark)
}

/// Whether two texts that are spelled like this one are the same.
pub(crate) fn is_definite(text: &str) -> bool {
    is_known(&text.replace(&String::from_iter([NAME, SERIAL]), "").replace(SERIAL, ""))
}

/// Whether a word could turn out to be anything, an option included.
pub(crate) fn starts_unknown(text: &str) -> bool {
    text.starts_with([UNKNOWN, UNSET, UNSET_TEMPORARY])
}

/// The text as it is if no profile sets the variables in it.
pub(crate) fn without_unset(text: &str) -> String {
    text.replace([UNSET, UNSET_TEMPORARY, REPORTED, SERIAL], "")
}

pub(crate) fn unknown() -> String {
    UNKNOWN.into()
}

/// Makes the wildcards of unquoted text live.
pub(crate) fn with_wildcards(text: &str, matches_hidden: bool) -> String {
    let last_closing = text.rfind(']');
    let mark = |(offset, character)| match character {
        '*' if matches_hidden => STAR_WITH_HIDDEN,
        '*' => STAR,
        '?' => QUESTION_MARK,
        '[' if last_closing > Some(offset) => BRACKET,
        other => other,
    };
    text.char_indices().map(mark).collect()
}

/// The text as a person would write it, with `…` for what is unknown.
pub(crate) fn shown(text: &str) -> String {
    let show = |character| match character {
        STAR | STAR_WITH_HIDDEN => '*',
        QUESTION_MARK => '?',
        BRACKET => '[',
        mark if is_mark(mark) => '…',
        other => other,
    };
    text.replace(LOADED, "…").chars().filter(|mark| !matches!(*mark, REPORTED | SERIAL)).map(show).collect()
}

/// Enough of a command's source to quote it, and to recognise a secret that the quote cuts short.
pub(crate) fn source_prefix(source: &str) -> Rc<str> {
    source[..source.floor_char_boundary(1024)].into()
}

/// `path` as seen from `folder`.
pub(crate) fn absolute(folder: &str, path: &str) -> String {
    // Only another machine's home stays `~`.
    if path.starts_with('/') || starts_unknown(path) || (path.starts_with('~') && folder.starts_with('~')) {
        path.to_owned()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}

/// Resolves `.` and `..` as text, which is what `cd` does.
pub(crate) fn normalised(path: &str) -> String {
    let mut kept: Vec<&str> = Vec::new();
    for (index, name) in path.split('/').enumerate() {
        match name {
            "" | "." if index > 0 => {}
            ".." if kept.len() > 1 => drop(kept.pop()),
            ".." if kept == [""] => {}
            _ => kept.push(name),
        }
    }
    if kept == [""] { "/".into() } else { kept.join("/") }
}

pub(crate) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

pub(crate) fn parent(path: &str) -> String {
    match path.trim_end_matches('/').rsplit_once('/') {
        _ if starts_unknown(path) && !path.contains('/') => unknown(),
        Some(("", _)) => "/".into(),
        Some((parent, _)) => parent.into(),
        None => ".".into(),
    }
}

/// A pattern in which only the marks are wildcards. What is unknown matches anything.
pub(crate) fn pattern(text: &str) -> Option<Pattern> {
    let mut pattern = String::new();
    for character in text.chars() {
        match character {
            QUESTION_MARK => pattern.push('?'),
            BRACKET => pattern.push('['),
            '^' if pattern.ends_with('[') => pattern.push('!'),
            '*' | '?' | '[' => pattern.extend(['[', character, ']']),
            mark if is_mark(mark) => pattern.extend((!pattern.ends_with('*')).then_some('*')),
            other => pattern.push(other),
        }
    }
    Pattern::new(&pattern).ok()
}

/// A pattern as `find` and `${name#…}` take it, in which quoted wildcards are live too.
pub(crate) fn glob(text: &str) -> Option<Pattern> {
    pattern(&with_wildcards(text, true))
}

/// Whether `text` matches `wanted`, in which `*` stands for anything, in any letter case.
pub(crate) fn matches_loosely(wanted: &str, text: &str) -> bool {
    if !wanted.contains('*') {
        return wanted.eq_ignore_ascii_case(text);
    }
    let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    glob(wanted).is_some_and(|pattern| pattern.matches_with(text, options))
}

/// The offset of the first place that no backslash escapes, and where `is_end` holds for the rest of `text`.
pub(crate) fn find_unescaped(text: &str, is_end: impl Fn(&str) -> bool) -> Option<usize> {
    let mut is_escaped = false;
    text.char_indices().find_map(|(offset, character)| {
        let is_found = !is_escaped && is_end(&text[offset..]);
        is_escaped = !is_escaped && character == '\\';
        is_found.then_some(offset)
    })
}

/// Whether `word` is in a list with whitespace between its words: a line of the rule table, or a long constant.
pub(crate) fn is_listed(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|candidate| candidate == word)
}
