//! Bytes as text, and short forms of text for messages and logs.

use std::borrow::Cow;

use crate::secrets;

/// Secrets are looked for this far past a cut, so that the cut cannot make one unrecognisable.
const SECRET_MARGIN: usize = 4096;

/// Bytes from outside as text: less a byte order mark, and with U+FFFD for what is not UTF-8.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    bstr::ByteSlice::to_str_lossy(without_mark(bytes))
}

/// `bytes` less the byte order mark that some editors put first.
pub fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// `text` on one line of at most `limit` characters, ending in `…` if it was cut.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || is_active(c)).filter(|word| !word.is_empty());
    let mut characters = words.flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(limit).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// The start of `text` as [`one_line`], cleared of secrets, in time that does not grow with `text`.
pub fn excerpt(text: &str, limit: usize) -> String {
    let start = &text[..text.floor_char_boundary(limit * 4 + SECRET_MARGIN)];
    // What comes before the cut may shrink to little, so a word that the cut split is dropped.
    let whole_words =
        start.rsplit_once(char::is_whitespace).filter(|(words, _)| start.len() < text.len() && words.len() > limit * 4);
    one_line(&secrets::redact(whole_words.map_or(start, |(words, _)| words)), limit)
}

/// `text`, less its middle if it has more than about `limit` bytes.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    let start = &text[..text.floor_char_boundary(limit / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    Cow::Owned(format!("{start}\n…\n{end}"))
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `512 B`, `3.4 MB`.
pub fn bytes(size: u64) -> String {
    match size {
        ..1_000 => format!("{size} B"),
        1_000..1_000_000 => format!("{:.1} KB", size as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", size as f64 / 1e6),
        _ => format!("{:.1} GB", size as f64 / 1e9),
    }
}

/// `2025-01-31 09:00:00`, in the user's zone.
pub fn local_time(time: jiff::Timestamp) -> String {
    jiff::tz::TimeZone::system().to_datetime(time).strftime("%F %T").to_string()
}

/// `3 hours ago`. A unit is used from two of it on, and the least is a minute.
pub fn ago(time: jiff::Timestamp) -> String {
    let minutes = jiff::Timestamp::now().duration_since(time).as_mins().max(1) as usize;
    let units = [(24 * 60, "day"), (60, "hour")];
    let (length, unit) = units.into_iter().find(|(length, _)| minutes >= 2 * length).unwrap_or((1, "minute"));
    count(minutes / length, unit) + " ago"
}

/// Whether a terminal acts on `character`: it is a control code, or turns the direction of the text around.
pub fn is_active(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line, with a visible stand-in for each character that a terminal would act on. Tabs stay.
pub fn inert(line: &str) -> Cow<'_, str> {
    let shown = |character: char| match character {
        _ if character == '\t' || !is_active(character) => character,
        ..' ' => char::from_u32(0x2400 + u32::from(character)).unwrap_or_default(),
        _ => char::REPLACEMENT_CHARACTER,
    };
    if line.contains(is_active) { line.chars().map(shown).collect() } else { line.into() }
}

/// The first `limit` items, then how many more there are.
pub fn list<T: AsRef<str>>(items: &[T], limit: usize) -> String {
    let shown: Vec<&str> = items.iter().take(limit).map(AsRef::as_ref).collect();
    match items.len().saturating_sub(limit) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The known name that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|first, second| first.0.total_cmp(&second.0))
        .map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_are_rounded_down_and_never_negative() {
        let age = |minutes| ago(jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes));
        let expected = ["1 minute ago", "90 minutes ago", "47 hours ago", "2 days ago"];
        assert_eq!([-5, 90, 2870, 2880].map(age), expected);
    }

    #[test]
    fn one_line_folds_space_and_drops_escape_codes() {
        assert_eq!(one_line("  a\n\tb\x1b[0m ", 20), "a b [0m");
        assert_eq!(one_line("abcdef", 6), "abcdef");
        assert_eq!(one_line("abcdefg", 6), "abcde…");
    }
}
