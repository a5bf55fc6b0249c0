//! The tools for SPECs and TAGs.

use std::path::PathBuf;

use alfred_core::spec;
use alfred_core::tag::{self, Index, TagType};
use alfred_router::Run;
use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::tool::leading;

/// List the SPECs in .moai/specs with id, title, status and path, and how many are completed.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SpecList {
    /// Only those with this status, such as draft or completed.
    status: Option<String>,
}

pub(crate) fn spec_list(run: &Run, SpecList { status }: SpecList) -> Result<Value> {
    let mut list = spec::list(&run.project)?;
    let wanted = status.map(|status| status.to_lowercase());
    list.specs.retain(|spec| wanted.is_none() || spec.status == wanted);
    Ok(with_list(json!(list.progress), "specs", &list.specs))
}

/// Find the lines with a TAG such as @CODE:AUTH-001, by regular expression. Placeholders and ignored files are left out.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TagSearch {
    /// Such as AUTH-001 or @(TEST|CODE):PAY.
    pattern: String,
    /// Only these files or folders, from the project's root.
    #[serde(default)]
    paths: Vec<PathBuf>,
}

pub(crate) fn tag_search(run: &Run, TagSearch { pattern, paths }: TagSearch) -> Result<Value> {
    // Named paths would be searched even if ignored or outside, so they only narrow the result.
    let paths: Vec<_> = paths.iter().map(|path| run.project.relative(path.strip_prefix(".").unwrap_or(path))).collect();
    let mut search = tag::search(&run.environment, &run.project, &pattern, &[])?;
    search.matches.retain(|found| {
        found.tag.is_some()
            && (paths.is_empty() || paths.iter().any(|path| std::path::Path::new(&found.file).starts_with(path)))
    });
    Ok(with_unreadable(with_list(json!({}), "matches", &search.matches), &search.unreadable))
}

/// List the TAG ids in use, by type.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TagList {
    #[serde(rename = "type")]
    kind: Option<TagType>,
}

pub(crate) fn tag_list(run: &Run, TagList { kind }: TagList) -> Result<Value> {
    let index = Index::refresh(&run.environment, &run.project)?;
    Ok(with_unreadable(json!(index.ids(kind)), &index.unreadable))
}

/// Suggest existing TAG ids whose domain holds a keyword, best first. Use it before making up a new id.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TagSuggest {
    keyword: String,
    /// SPEC by default.
    #[serde(rename = "type")]
    kind: Option<TagType>,
}

pub(crate) fn tag_suggest(run: &Run, TagSuggest { keyword, kind }: TagSuggest) -> Result<Value> {
    Ok(json!(Index::refresh(&run.environment, &run.project)?.suggest(&keyword, kind.unwrap_or(TagType::Spec))))
}

/// Check the chain @SPEC, @TEST, @CODE of one id and give its places, or name every broken chain.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TagVerify {
    /// Such as AUTH-001; the whole project by default.
    id: Option<String>,
}

pub(crate) fn tag_verify(run: &Run, TagVerify { id }: TagVerify) -> Result<Value> {
    let index = Index::refresh(&run.environment, &run.project)?;
    let reply = match id {
        Some(id) => json!(index.chain(&run.project, &tag::parse_id(&id)?)),
        None => {
            let all = index.verify(&run.project);
            let broken = all.chains.iter().filter(|chain| chain.broken);
            let broken: Vec<_> = broken.map(|chain| format!("{}: {}", chain.id, chain.summary())).collect();
            with_list(json!({"complete": all.complete, "total": all.total}), "broken", &broken)
        }
    };
    Ok(with_unreadable(reply, &index.unreadable))
}

fn with_list(mut reply: Value, name: &str, items: &[impl serde::Serialize]) -> Value {
    let shown = leading(items);
    if shown.len() < items.len() {
        reply["left_out"] = (items.len() - shown.len()).into();
    }
    reply[name] = shown.into();
    reply
}

fn with_unreadable(mut reply: Value, unreadable: &[String]) -> Value {
    if !unreadable.is_empty() {
        reply["unreadable"] = alfred_base::text::list(unreadable, 10).into();
    }
    reply
}
