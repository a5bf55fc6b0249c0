//! What stays the same when an error comes again.

use crate::memory::Fix;

/// This many words say what kind of error a line reports.
const KIND_WORDS: usize = 3;

/// The signatures of the errors that `fix` is for.
pub(crate) fn of_fix(fix: &Fix) -> impl Iterator<Item = String> {
    let places = fix.errors.iter().filter_map(|line| of_place(line));
    let places = places.filter(|(folders, _)| Some(*folders) == fix.folder.as_deref()).map(|(_, signature)| signature);
    fix.errors.iter().map(|line| of_line(line)).chain(places)
}

/// The words of `line`, less the numbers that change from run to run: lines, times, counts and hashes.
/// A port or a status tells one error from another, and stays.
pub(crate) fn of_line(line: &str) -> String {
    const NAMES_OF_NUMBERS: [&str; 6] = ["port", "code", "status", "errno", "http", "error"];
    let mut signature = Vec::<String>::new();
    for field in line.to_lowercase().split_whitespace() {
        let is_address = is_address(field);
        for word in words(field) {
            let is_named = signature.last().is_some_and(|last| NAMES_OF_NUMBERS.contains(&last.as_str()));
            let is_hash = word.len() >= 7 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
            let varies = is_hash || word.starts_with(|first: char| first.is_ascii_digit());
            signature.push(if varies && !is_named && !is_address { "#" } else { word }.to_owned());
        }
    }
    signature.join(" ")
}

/// The first two folders of a relative path in `line`, and the signature of errors of its kind anywhere in them.
pub(crate) fn of_place(line: &str) -> Option<(&str, String)> {
    let is_quote = |character| "'\"`".contains(character);
    let folders = line.split(|character: char| character.is_whitespace() || is_quote(character)).find_map(|field| {
        let path = field.trim_start_matches("./");
        let (end, _) = path.match_indices('/').nth(1)?;
        Some(&path[..end]).filter(|folders| !folders.starts_with('/') && !folders.contains(':'))
    })?;
    let prose = line.split_whitespace().filter(|field| !field.contains('/') && !field.contains(is_quote));
    let kind: Vec<&str> = prose.flat_map(words).take(KIND_WORDS).collect();
    Some((folders, format!("{} @ {folders}", of_line(&kind.join(" ")))))
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn is_address(field: &str) -> bool {
    let mut parts = field.split([':', '/', '[', ']', '(', '"', '\'']);
    field.contains(":::")
        || field.contains("::1")
        || parts.any(|part| part == "localhost" || part.parse::<std::net::Ipv4Addr>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_varies_is_left_out() {
        for (one, other, is_same) in [
            ("a.rs:12:5: error[E0432] after 1.5s in 9fceb02", "a.rs:7:1: error[E0432] after 30.25s in b08b540", true),
            ("a.rs: error[E0432]", "a.rs: error[E0433]", false),
            ("connect ECONNREFUSED 127.0.0.1:5432", "connect ECONNREFUSED 127.0.0.1:6379", false),
            ("Error: HTTP 401", "Error: HTTP 503", false),
            ("No module named 'yaml'", "No module named 'toml'", false),
        ] {
            assert_eq!(of_line(one) == of_line(other), is_same, "{one}");
        }
    }

    #[test]
    fn a_place_is_the_start_of_a_relative_path() {
        let place = of_place("error: Cannot load 'left/pad' from 'out/copies/x7/a.js'");
        assert_eq!(place, Some(("out/copies", "error cannot load @ out/copies".to_owned())));
        assert_eq!(of_place("error: no /usr/lib/a.so at https://example.com/a/b"), None);
    }
}
