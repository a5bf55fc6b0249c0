//! A binding's `matcher`: everything, a list of names, or a regular expression.

use anyhow::{Result, anyhow};
use regex_lite::Regex;

use crate::event::Event;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matcher<'a> {
    Everything,
    /// Whole names, separated by `|` or `,`.
    Names(&'a str),
    /// Found anywhere in the name, unless it is anchored.
    Pattern(&'a str),
}

impl<'a> Matcher<'a> {
    pub fn new(text: Option<&'a str>) -> Self {
        match text.map(str::trim) {
            None | Some("" | "*" | ".*") => Self::Everything,
            Some(text) if text.chars().all(|c| c.is_ascii_alphanumeric() || "_-|, ".contains(c)) => Self::Names(text),
            Some(text) => Self::Pattern(text),
        }
    }

    pub fn accepts(self, subject: &str) -> Result<bool> {
        Ok(match self {
            Self::Everything => true,
            Self::Names(list) => names(list).any(|name| name == subject),
            Self::Pattern(pattern) => compile(pattern)?.is_match(subject),
        })
    }

    /// An event that has nothing to match, such as Stop, ignores its matcher as the client does.
    pub fn accepts_event(self, event: &Event<'_>) -> Result<bool> {
        if self == Self::Everything {
            return Ok(true);
        }
        match &event.subject {
            Some(subject) => self.accepts(subject),
            None => Ok(!event.name.precedes_tool() && !event.name.follows_tool()),
        }
    }

    /// The listed names that look like slips, each with the one of `tools` that it resembles. Clients gain
    /// tools with time, so only a near miss counts.
    pub fn misspelled_tools(self, tools: &[&'static str]) -> Vec<(&'a str, &'static str)> {
        let Self::Names(list) = self else {
            return Vec::new();
        };
        let slip = |name: &'a str| {
            let alike = tools.iter().copied().filter(|tool| tool.len().abs_diff(name.len()) <= 1);
            let tool = alfred_base::text::nearest(name, alike)?;
            (!names(list).any(|listed| listed == tool)).then_some((name, tool))
        };
        names(list).filter_map(slip).collect()
    }

    /// Whether this accepts all that `other` does, as far as can be told from their text.
    pub fn covers(self, other: Self) -> bool {
        match (self, other) {
            (Self::Everything, _) => true,
            (_, Self::Names(list)) => names(list).all(|name| self.accepts(name).unwrap_or(false)),
            (Self::Pattern(wide), Self::Pattern(narrow)) => format!("|{wide}|").contains(&format!("|{narrow}|")),
            _ => false,
        }
    }

    /// One matcher for the client that accepts what any of `matchers` does. `None` is everything.
    pub fn union(matchers: &[Self]) -> Option<String> {
        let (mut listed, mut patterns) = (Vec::new(), Vec::new());
        for &matcher in matchers {
            match matcher {
                Self::Names(list) => listed.extend(names(list)),
                Self::Pattern(pattern) if compile(pattern).is_ok() => patterns.push(pattern),
                // A broken pattern would void the others, and has to reach us to be reported.
                Self::Pattern(_) | Self::Everything => return None,
            }
        }
        for parts in [&mut listed, &mut patterns] {
            parts.sort_unstable();
            parts.dedup();
        }
        let (listed, patterns) = (listed.join("|"), patterns.join("|"));
        Some(match (listed.is_empty(), patterns.is_empty()) {
            (true, _) => patterns,
            // Older clients read a list with a hyphen in it as a pattern, which accepts no less.
            (false, true) => listed,
            (false, false) => format!("^({listed})$|{patterns}"),
        })
    }
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(['|', ',']).map(str::trim).filter(|name| !name.is_empty())
}

pub fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| anyhow!("`{pattern}` is not a regular expression: {error}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_match_whole_and_patterns_anywhere() {
        let accepts = |matcher, tool| Matcher::new(Some(matcher)).accepts(tool).unwrap();
        assert!(accepts("Edit|Write", "Write") && accepts("Edit, Write", "Write") && accepts("*", "Bash"));
        assert!(!accepts("Edit|Write", "NotebookEdit"));
        assert!(accepts("mcp__db__.*", "mcp__db__query") && accepts("Edit$", "NotebookEdit"));
        assert!(Matcher::new(Some("(")).accepts("Bash").is_err());
    }

    proptest! {
        #[test]
        fn a_union_accepts_exactly_what_its_parts_do(
            texts in prop::sample::subsequence(vec!["Edit|Write", "Bash", "mcp__.*", "^Note", "Read, Grep"], 1..5),
            tool in prop::sample::select(vec!["Edit", "NotebookEdit", "Bash", "BashOutput", "mcp__a__b", "Grep"]),
        ) {
            let parts: Vec<Matcher<'_>> = texts.iter().map(|text| Matcher::new(Some(text))).collect();
            let union = Matcher::union(&parts);
            let union = Matcher::new(union.as_deref());
            prop_assert_eq!(union.accepts(tool).unwrap(), parts.iter().any(|part| part.accepts(tool).unwrap()));
            prop_assert!(parts.iter().all(|&part| union.covers(part)));
        }
    }
}
