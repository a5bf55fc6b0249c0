//! TAGs, such as `@CODE:AUTH-001`, which tie a SPEC to its tests, code and documents.

mod cache;
mod chain;
mod edit;
mod index;
mod occurrence;
mod rules;
mod search;
mod syntax;
mod walk;

use std::collections::{BTreeMap, BTreeSet};

use alfred_base::text;
pub use chain::{Chain, Verification};
pub use edit::{Finding, check_edit, is_in_use};
pub use index::Index;
use occurrence::Occurrence;
pub use search::{Search, search};
use serde::Serialize;
pub use syntax::{TagType, domain, ids_named_in, parse_id};

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Match {
    /// From the project's root.
    pub file: String,
    pub line: u64,
    /// The TAG as it is written, with any suffix.
    pub tag: Option<String>,
    pub content: String,
}

impl Match {
    /// `path:line`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// `path:line` of the first `limit` matches, then how many more there are.
    pub fn places(matches: &[Self], limit: usize) -> String {
        let places: Vec<String> = matches.iter().map(Self::place).collect();
        text::list(&places, limit)
    }
}

/// An existing id that may suit a keyword.
#[derive(Debug, Serialize)]
pub struct Suggestion {
    pub id: String,
    /// Where it first stands, or for a SPEC where it is defined.
    pub file: String,
    pub line: u64,
    pub content: String,
}

impl Index {
    /// The distinct ids of each type, or of `only` one.
    pub fn ids(&self, only: Option<TagType>) -> BTreeMap<TagType, BTreeSet<&str>> {
        let mut ids = BTreeMap::from(TagType::ALL.map(|kind| (kind, BTreeSet::new())));
        self.links().for_each(|link| _ = ids.entry(link.kind).or_default().insert(link.id));
        ids.retain(|kind, _| only.is_none_or(|only| only == *kind));
        ids
    }

    /// Up to five ids of one type whose domain holds `keyword`: the domain itself first, then one of
    /// its parts, its start, and anywhere. Among equals, the id that is used most leads.
    pub fn suggest(&self, keyword: &str, kind: TagType) -> Vec<Suggestion> {
        const MOST: usize = 5;
        let keyword = keyword.trim().to_uppercase().replace([' ', '_'], "-");
        let mut found = BTreeMap::new();
        for link in self.links().filter(|link| domain(link.id).contains(&keyword) || link.id == keyword) {
            let (uses, best): &mut (usize, Option<Occurrence<'_>>) = found.entry(link.id).or_default();
            *uses += 1;
            let merit = |link: &Occurrence<'_>| (link.is_definition(), link.path.ends_with(b"/spec.md"));
            if link.kind == kind && best.is_none_or(|best| merit(&link) > merit(&best)) {
                *best = Some(link);
            }
        }
        let mut ranked: Vec<_> = found.into_values().filter_map(|(uses, link)| Some((uses, link?))).collect();
        ranked.sort_by_key(|&(uses, link)| {
            let domain = domain(link.id);
            let fits = [domain == keyword, domain.split('-').any(|part| part == keyword), domain.starts_with(&keyword)];
            std::cmp::Reverse((fits, uses))
        });
        let suggestion = |(_, link): (usize, Occurrence<'_>)| Suggestion {
            id: link.id.to_owned(),
            file: String::from_utf8_lossy(link.path).into_owned(),
            line: link.line,
            content: link.content.to_owned(),
        };
        ranked.into_iter().take(MOST).map(suggestion).collect()
    }
}
