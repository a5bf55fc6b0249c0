//! Which type of TAG a file should carry: `.moai/tag-rules.json`, or the usual places.

use std::path::Path;

use alfred_base::json_file::JsonFile;
use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use serde_json::Value;

use super::syntax::{TagType, is_markdown};
use crate::language;
use crate::project::Project;

/// The project's own rules, if it has any.
pub(super) fn read(project: &Project) -> Result<Option<JsonFile>> {
    JsonFile::read(&project.root.join(".moai/tag-rules.json"))
}

/// The type that the first matching rule asks of the file at `path`.
pub(super) fn expected(file: Option<&JsonFile>, path: &Path) -> Result<Option<TagType>> {
    let bytes = path.as_os_str().as_encoded_bytes();
    let Some(file) = file.filter(|file| file.has(&["rules"])) else {
        return Ok(usual(bytes));
    };
    let rules =
        file.value["rules"].as_array().with_context(|| format!("{}: expected a list", file.locate(&["rules"])))?;
    for (position, rule) in rules.iter().enumerate() {
        let place = |key| file.locate(&["rules", &position.to_string(), key]);
        let matches = |key| matches_any(&rule[key], path).with_context(|| place(key));
        let kind: TagType = rule["expect"]
            .as_str()
            .unwrap_or_default()
            .parse()
            .map_err(|error| anyhow!("{}: {error}", place("expect")))?;
        if matches("include")? && !matches("exclude")? {
            return Ok(kind.counts_in(bytes).then_some(kind));
        }
    }
    Ok(None)
}

/// As in MoAI's own reading of these rules, `*` also matches `/`.
fn matches_any(globs: &Value, path: &Path) -> Result<bool> {
    let globs = match globs {
        Value::Null => &[],
        Value::Array(globs) => globs.as_slice(),
        glob => std::slice::from_ref(glob),
    };
    let mut set = globset::GlobSetBuilder::new();
    for glob in globs {
        set.add(globset::Glob::new(glob.as_str().context("expected a list of globs")?.trim_start_matches("./"))?);
    }
    Ok(set.build()?.is_match(path))
}

fn usual(path: &[u8]) -> Option<TagType> {
    let (folders, name) = path.rsplit_once_str("/").unwrap_or((b"", path));
    let stem = name.rsplit_once_str(".").map_or(name, |(stem, _)| stem);
    let is_test = folders.split_str("/").any(|folder| matches!(folder, b"tests" | b"test" | b"__tests__" | b"spec"))
        || stem.starts_with(b"test_")
        || ["_test", ".test", ".spec", "_spec", "Test", "Tests"].iter().any(|ending| stem.ends_with(ending.as_bytes()));
    let is_scaffolding =
        matches!(stem, b"__init__" | b"conftest") || stem.ends_with(b".config") || stem.ends_with(b".d");
    match () {
        () if path.starts_with(b".moai/specs/") => (name == b"spec.md").then_some(TagType::Spec),
        () if path.starts_with(b"docs/") => is_markdown(path).then_some(TagType::Doc),
        () if path.starts_with(b".") || is_scaffolding || !language::is_source(path) => None,
        () if is_test => Some(TagType::Test),
        () => Some(TagType::Code),
    }
}
