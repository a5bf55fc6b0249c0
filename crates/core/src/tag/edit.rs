//! What one edit did to the TAG chains, found without a walk.

use std::collections::BTreeSet;
use std::path::Path;

use alfred_base::{Environment, sys};
use anyhow::Result;
use bstr::ByteSlice;

use super::index::Index;
use super::occurrence::{Occurrence, decode_links, encode_text};
use super::syntax::{self, TagType};
use super::{Chain, rules};
use crate::ignored::Ignored;
use crate::project::Project;
use crate::spec;

const LARGEST_FILE: u64 = 4 << 20;

/// Something to tell the model.
#[derive(Debug, PartialEq, Eq)]
pub struct Finding {
    /// The same for the same finding, so that it can be told once.
    pub key: String,
    /// `None` if another finding of this edit says it already.
    pub message: Option<String>,
}

/// Whether the project's SPECs carry TAGs. Later MoAI releases write SPECs without them.
pub fn is_in_use(project: &Project) -> bool {
    const SAMPLE: usize = 30;
    let folders = std::fs::read_dir(project.root.join(spec::FOLDER)).into_iter().flatten().flatten();
    let mut heads = folders.take(SAMPLE).filter_map(|folder| spec::read_head(&folder.path().join("spec.md")).ok()?);
    heads.any(|head| syntax::tags(&head).next().is_some())
}

/// Checks the file at `path`, from the project's root, after an edit. `text_before` gives its
/// earlier text from its present one, if that is known.
pub fn check_edit(
    environment: &Environment,
    project: &Project,
    path: &Path,
    text_before: impl FnOnce(&str) -> Option<String>,
) -> Result<Vec<Finding>> {
    let bytes = sys::bytes(path);
    let is_example = path.ancestors().any(|place| syntax::is_example_place(sys::bytes(place)));
    let Some(text) = read(project, bytes).filter(|_| !is_example) else {
        return Ok(Vec::new());
    };
    let encoded_after = encode_text(bytes, &text);
    let after: BTreeSet<_> = decode_links(&encoded_after).map(|link| key(&link)).collect();
    let encoded_before = text_before(&text.to_str_lossy()).map(|before| encode_text(bytes, before.as_bytes()));
    let last_known = once_cell::unsync::Lazy::new(|| Index::last_known(project));
    let before: BTreeSet<_> = match &encoded_before {
        Some(encoded) => decode_links(encoded).map(|link| key(&link)).collect(),
        None => {
            last_known.iter().flat_map(Index::links).filter(|link| link.path == bytes).map(|link| key(&link)).collect()
        }
    };
    let rules = rules::read(project)?;
    let lacking = rules::expected(rules.as_ref(), path)?
        .filter(|&kind| !text.trim_ascii().is_empty() && !after.iter().any(|(_, has, _)| *has == kind));
    if before == after && lacking.is_none() {
        return Ok(Vec::new());
    }
    let uses_tags = before != after || rules.is_some() || is_in_use(project);
    if !uses_tags
        || (syntax::split_always_read(bytes).is_none() && Ignored::new(environment, project).contains(path, false)?)
    {
        return Ok(Vec::new());
    }
    let mut findings = Vec::new();
    if before != after {
        let touched: BTreeSet<&str> = before.symmetric_difference(&after).map(|(id, ..)| *id).collect();
        let index = match last_known.as_ref().map(|index| index.with_file(project, bytes, &encoded_after)) {
            Some(index) if still_holds(project, &index, &touched, &after) => index,
            _ => Index::refresh(environment, project)?,
        };
        let chains = index.chains(project, &touched);
        findings.extend(chains.iter().filter_map(|chain| judge(chain, path, &before, &after)));
    }
    if let Some(kind) = lacking {
        let message = format!(
            "{} has no @{kind} TAG. Add `@{kind}:<ID>` with its SPEC's id; `alfred-hooks tag suggest KEYWORD` finds one.",
            path.display()
        );
        findings.push(Finding {
            key: format!("lacks {kind} {}", path.display()),
            message: findings.is_empty().then_some(message),
        });
    }
    Ok(findings)
}

/// An id, a type, and whether the TAG defines the SPEC.
type Link<'a> = (&'a str, TagType, bool);

fn key<'a>(link: &Occurrence<'a>) -> Link<'a> {
    (link.id, link.kind, link.is_definition())
}

fn read(project: &Project, path: &[u8]) -> Option<Vec<u8>> {
    let file = project.root.join(sys::path(path));
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_FILE)?;
    std::fs::read(file).ok().filter(|text| !text.contains(&0))
}

/// Whether the files agree with the index on these ids. Files that a shell command moved, or a SPEC
/// that it made, would otherwise raise a false alarm.
fn still_holds(project: &Project, index: &Index, ids: &BTreeSet<&str>, edited: &BTreeSet<Link<'_>>) -> bool {
    let links: Vec<Occurrence<'_>> = index.links().filter(|link| ids.contains(link.id)).collect();
    let has = |path: &[u8], id: &str, kind| {
        read(project, path).is_some_and(|text| syntax::tags(&text).any(|tag| (tag.id, tag.kind) == (id, kind)))
    };
    let mut confirmed = BTreeSet::new();
    links.iter().all(|link| !confirmed.insert((link.id, link.kind)) || has(link.path, link.id, link.kind))
        && edited.iter().filter(|(id, ..)| ids.contains(id)).all(|&(id, ..)| {
            confirmed.contains(&(id, TagType::Spec))
                || !has(format!("{}/SPEC-{id}/spec.md", spec::FOLDER).as_bytes(), id, TagType::Spec)
        })
}

/// A chain that is still being built, such as a new SPEC without tests, was not broken by the edit.
fn judge(chain: &Chain, path: &Path, before: &BTreeSet<Link<'_>>, after: &BTreeSet<Link<'_>>) -> Option<Finding> {
    let (id, file) = (chain.id.as_str(), path.display());
    let had = |kind| before.contains(&(id, kind, true)) || before.contains(&(id, kind, false));
    let added = |link: Link<'_>| after.contains(&link) && !before.contains(&link);
    let problem = if !chain.broken || chain.missing.len() == 3 {
        return None;
    } else if let Some(kind) = chain.missing.iter().find(|&&kind| had(kind)) {
        format!("removed the last @{kind}:{id}")
    } else if !chain.duplicates.is_empty() && added((id, TagType::Spec, true)) {
        format!("defines @SPEC:{id} a second time")
    } else {
        let kind = [TagType::Test, TagType::Code]
            .into_iter()
            .find(|&kind| chain.spec.is_empty() && added((id, kind, false)))?;
        format!("added @{kind}:{id}, for which there is no SPEC")
    };
    Some(Finding {
        message: Some(format!(
            "The edit of {file} {problem}, so the TAG chain {id} is broken ({}). See `alfred-hooks tag verify {id}`.",
            chain.summary()
        )),
        key: problem,
    })
}
