//! What is noted of a prompt.

use std::collections::BTreeSet;

use alfred_base::text;
use serde::{Deserialize, Serialize};

use crate::memory::Priority;
use crate::terms::is_extension;

/// Names are looked for in this much of a prompt, and this many of each kind are kept.
const SCANNED: usize = 4000;
const MOST_NAMES: usize = 32;
const LONGEST_NAME: usize = 200;
const SHORT_PROMPT: usize = 16;

#[rustfmt::skip]
const URGENT: &[&str] = &[
    "remember", "important", "from now on", "always", "never ", "decided", "urgent", "critical", "production",
    "security", "기억", "중요", "항상", "记住", "重要", "必须", "覚えて", "必ず",
];

/// A prompt that a person typed, cleared of secrets.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Prompt {
    pub text: String,
    pub files: BTreeSet<String>,
    pub code_references: BTreeSet<String>,
    pub priority: Priority,
}

impl Prompt {
    /// `None` if nothing is left of `typed`. Of one that is longer than `limit`, both ends are kept.
    pub(crate) fn new(typed: &str, limit: usize) -> Option<Self> {
        let text = text::clip(&super::clean(typed), limit).into_owned();
        let mut prompt = Self::default();
        let scanned = text::clip(&text, SCANNED);
        let is_part = |character: char| character.is_ascii_alphanumeric() || "_-./:~".contains(character);
        let mut rest = &scanned[..];
        while let Some((before, name, after)) = super::split_at_run(rest, is_part) {
            let is_marked = after.starts_with("()") || before.ends_with('`') && after.starts_with('`');
            prompt.note_name(name.trim_end_matches(['.', ':', '-']), is_marked);
            rest = after;
        }
        let lower_case = scanned.to_ascii_lowercase();
        prompt.priority = if URGENT.iter().any(|phrase| lower_case.contains(phrase)) {
            Priority::High
        } else if text.len() < SHORT_PROMPT && prompt.files.is_empty() && prompt.code_references.is_empty() {
            Priority::Low
        } else {
            Priority::Normal
        };
        (!super::is_void(&text)).then_some(Self { text, ..prompt })
    }

    fn note_name(&mut self, name: &str, is_marked_as_code: bool) {
        let has_letter = name.contains(|letter: char| letter.is_ascii_alphabetic());
        if name.len() > LONGEST_NAME || name.contains("://") || !has_letter {
            return;
        }
        // A line number may follow a path.
        let path = name.split(':').next().unwrap_or(name);
        let is_camel_case =
            name.as_bytes().windows(2).any(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
        let (names, name) = if is_path(path) {
            (&mut self.files, path)
        } else if is_marked_as_code || is_camel_case || name.contains('_') || name.contains("::") {
            (&mut self.code_references, name)
        } else {
            return;
        };
        if names.len() < MOST_NAMES {
            names.insert(name.to_owned());
        }
    }
}

fn is_path(name: &str) -> bool {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    match name.matches('/').count() {
        0 => extension.is_some_and(is_extension),
        // Neither `and/or` nor a slash command.
        1 => extension.is_some() || name.ends_with('/'),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_identifiers_are_told_from_prose() {
        let text = "Fix `retry` and/or parse() in src/net.rs:42, e.g. Pool::open, max_size, openFile. See Cargo.toml.";
        let prompt = Prompt::new(text, 1000).unwrap();
        assert_eq!(Vec::from_iter(prompt.files), ["Cargo.toml", "src/net.rs"]);
        assert_eq!(Vec::from_iter(prompt.code_references), ["Pool::open", "max_size", "openFile", "parse", "retry"]);
    }

    #[test]
    fn priority_follows_the_wording() {
        let priority = |text| Prompt::new(text, 1000).map(|prompt| prompt.priority);
        assert_eq!(priority("Remember: we deploy on Tuesdays"), Some(Priority::High));
        assert_eq!(priority("Why is the build slow?"), Some(Priority::Normal));
        assert_eq!(priority("go on"), Some(Priority::Low));
        assert_eq!(priority(" \0\r\n"), None);
    }
}
