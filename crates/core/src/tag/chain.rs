//! Follows each id from its SPEC to its tests, code and documents.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use serde::Serialize;

use super::Match;
use super::index::Index;
use super::occurrence::Occurrence;
use super::syntax::{self, TagType};
use crate::project::Project;
use crate::spec::Spec;

/// Everything that carries one id.
#[derive(Debug, Serialize)]
pub struct Chain {
    pub id: String,
    /// It has a SPEC, a test and code.
    pub complete: bool,
    /// A link is missing or the SPEC is defined twice. A deprecated SPEC and a section need no links.
    pub broken: bool,
    pub missing: Vec<TagType>,
    pub spec: Vec<Match>,
    pub test: Vec<Match>,
    pub code: Vec<Match>,
    pub doc: Vec<Match>,
    /// The tests and code, when there is no SPEC.
    pub orphans: Vec<Match>,
    /// Each definition of the SPEC, when there are several.
    pub duplicates: Vec<Match>,
    /// The SPEC that is named after the id, when it lacks the TAG.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub untagged_spec: Option<String>,
    /// The place in a project document whose section the id heads, when no SPEC, test or code has it for its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub section: Option<String>,
}

/// The chains of a whole project.
#[derive(Debug, Serialize)]
pub struct Verification {
    /// No chain is broken.
    pub complete: bool,
    pub total: usize,
    pub broken: usize,
    pub chains: Vec<Chain>,
}

impl Index {
    pub fn chain(&self, project: &Project, id: &str) -> Chain {
        Chain::new(project, self, id, &self.links().filter(|link| link.id == id).collect::<Vec<_>>())
    }

    /// The chains of those of `ids` that anything carries.
    pub fn chains(&self, project: &Project, ids: &BTreeSet<&str>) -> Vec<Chain> {
        let by_id = by_id(self.links().filter(|link| ids.contains(link.id)));
        by_id.iter().map(|(id, links)| Chain::new(project, self, id, links)).collect()
    }

    pub fn verify(&self, project: &Project) -> Verification {
        let mut by_id = by_id(self.links());
        // Documents are optional, and their examples are no chain.
        by_id.retain(|_, links| links.iter().any(|link| link.kind != TagType::Doc));
        let chains = by_id.iter().map(|(id, links)| Chain::new(project, self, id, links));
        let chains: Vec<Chain> = chains.filter(|chain| chain.section.is_none()).collect();
        let broken = chains.iter().filter(|chain| chain.broken).count();
        Verification { complete: broken == 0, total: chains.len(), broken, chains }
    }

    /// Where a TAG of any type with this id heads a section of a project document.
    fn section(&self, id: &str) -> Option<String> {
        let head = self.beneath(syntax::PROJECT_DOCUMENTS).find(|tag| tag.id == id && tag.is_declaration())?;
        Some(format!("{}:{}", head.path.as_bstr(), head.line))
    }
}

impl Chain {
    fn new(project: &Project, index: &Index, id: &str, links: &[Occurrence<'_>]) -> Self {
        let of = |kind| links.iter().filter(move |link| link.kind == kind);
        let [test, code, doc] = [TagType::Test, TagType::Code, TagType::Doc].map(|kind| matches(of(kind)));
        let mut definitions: Vec<&Occurrence<'_>> = of(TagType::Spec).filter(|link| link.is_definition()).collect();
        let may_be_section = definitions.is_empty() && test.is_empty() && code.is_empty();
        let section = may_be_section.then(|| index.section(id)).flatten().filter(|_| Spec::find(project, id).is_none());
        // Other SPECs only refer to this one.
        let mut homes: Vec<&[u8]> = definitions.iter().map(|link| link.spec_folder()).collect();
        if homes.is_empty() && section.is_none() {
            homes.extend(of(TagType::Spec).filter(|link| link.is_declaration()).map(Occurrence::spec_folder));
        }
        let spec = matches(of(TagType::Spec).filter(|link| homes.contains(&link.spec_folder())));
        // A folder's `spec.md` sorts after its `plan.md`, and is the better one to name.
        definitions.sort_by_key(|link| (link.spec_folder(), !link.path.ends_with(b"/spec.md")));
        definitions.dedup_by_key(|link| link.spec_folder());
        let duplicates = if definitions.len() > 1 { matches(definitions.into_iter()) } else { Vec::new() };
        let links = TagType::ALL.into_iter().zip([&spec, &test, &code]);
        let missing: Vec<TagType> = links.filter_map(|(kind, found)| found.is_empty().then_some(kind)).collect();
        let is_deprecated = || {
            code.is_empty()
                && !spec.is_empty()
                && Spec::find(project, id).is_some_and(|spec| spec.status.as_deref() == Some("deprecated"))
        };
        Self {
            id: id.to_owned(),
            complete: missing.is_empty(),
            broken: !duplicates.is_empty() || !(missing.is_empty() || section.is_some() || is_deprecated()),
            orphans: if spec.is_empty() { [&code[..], &test[..]].concat() } else { Vec::new() },
            untagged_spec: spec.is_empty().then(|| Some(Spec::find(project, id)?.path)).flatten(),
            section,
            missing,
            spec,
            test,
            code,
            doc,
            duplicates,
        }
    }

    /// The matches of each of [`TagType::ALL`].
    pub fn links(&self) -> [&[Match]; 4] {
        [&self.spec, &self.test, &self.code, &self.doc]
    }

    /// The chain's state in a few words.
    pub fn summary(&self) -> String {
        let missing: Vec<String> = self.missing.iter().map(|kind| format!("@{kind}")).collect();
        let problems = [
            (!self.orphans.is_empty()).then(|| "orphan".to_owned()),
            (!missing.is_empty()).then(|| format!("missing {}", missing.join(", "))),
            self.untagged_spec.as_ref().map(|path| format!("add @SPEC:{} to {path}", self.id)),
            (!self.duplicates.is_empty()).then(|| format!("duplicate @SPEC in {}", Match::places(&self.duplicates, 5))),
        ];
        match (self.broken, self.complete) {
            (true, _) => problems.into_iter().flatten().collect::<Vec<_>>().join("; "),
            (false, true) => "complete".to_owned(),
            (false, false) => self.section.as_ref().map_or("deprecated".to_owned(), |at| format!("a section at {at}")),
        }
    }
}

impl<'a> Occurrence<'a> {
    /// The entry of `.moai/specs` that holds it.
    pub(super) fn spec_folder(&self) -> &'a [u8] {
        self.path.split_str("/").nth(2).unwrap_or_default()
    }

    fn is_in_own_folder(&self) -> bool {
        syntax::leading_id(self.spec_folder()).is_some_and(|(id, _)| id == self.id)
    }

    /// Whether a TAG can stand for an id that nothing defines: in a heading, or opening a line
    /// or a comment. One within a sentence, a list or a table is a reference.
    fn is_declaration(&self) -> bool {
        let before = self.content.split(self.tag).next().unwrap_or_default();
        let label = before.trim_matches(|sign: char| !sign.is_alphanumeric());
        let is_item = ["- ", "* ", "+ ", "|"].iter().any(|mark| before.starts_with(mark));
        self.is_in_own_folder()
            || before.starts_with('#')
            || (label.is_empty() && !is_item)
            || ["id", "tag", "tag id"].iter().any(|name| label.eq_ignore_ascii_case(name))
    }

    /// Whether a SPEC TAG defines its id: in the folder named after it, or as a SPEC's title.
    pub(super) fn is_definition(&self) -> bool {
        let is_title = self.content.strip_prefix("# ").is_some_and(|title| title.starts_with(self.tag));
        self.kind == TagType::Spec
            && self.tag.ends_with(self.id)
            && (self.is_in_own_folder() || (is_title && self.path.ends_with(b"/spec.md")))
    }
}

fn by_id<'a>(links: impl Iterator<Item = Occurrence<'a>>) -> BTreeMap<&'a str, Vec<Occurrence<'a>>> {
    let mut by_id: BTreeMap<_, Vec<_>> = BTreeMap::new();
    links.for_each(|link| by_id.entry(link.id).or_default().push(link));
    by_id
}

/// A line with two TAGs of one chain is one match.
fn matches<'a>(links: impl Iterator<Item = &'a Occurrence<'a>>) -> Vec<Match> {
    let to_match = |link: &Occurrence<'_>| Match {
        file: link.path.to_str_lossy().into_owned(),
        line: link.line,
        tag: Some(link.tag.to_owned()),
        content: link.content.to_owned(),
    };
    let mut matches: Vec<Match> = links.map(to_match).collect();
    matches.dedup_by(|next, kept| (next.line, &next.file) == (kept.line, &kept.file));
    matches
}
