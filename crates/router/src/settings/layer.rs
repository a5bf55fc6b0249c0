//! Merges and checks one file's settings.

use alfred_base::json_file::JsonFile;
use anyhow::{Result, anyhow};
use once_cell::sync::Lazy;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::Settings;
use super::numbers::Lenient;

/// Keys at the top of a file that only describe it.
pub(super) const LABELS: [&str; 3] = ["$schema", "version", "description"];

pub(super) static SCHEMA: Lazy<Value> = Lazy::new(|| {
    let generator = schemars::generate::SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    generator.into_generator().into_root_schema_for::<Settings>().to_value()
});

/// Objects merge key by key, `null` leaves a value as it is, and anything else replaces it.
pub(super) fn merge(base: &mut Value, layer: Value) {
    let Value::Object(members) = layer else {
        *base = layer;
        return;
    };
    if !base.is_object() {
        *base = Value::Object(serde_json::Map::new());
    }
    for (key, value) in members.into_iter().filter(|(_, value)| !value.is_null()) {
        merge(&mut base[key], value);
    }
}

/// Reads `merged`, whose last layer is `file`. Returns the settings and the file's unknown keys.
pub(super) fn check(file: &JsonFile, merged: &Value) -> Result<(Settings, Vec<String>)> {
    anyhow::ensure!(merged.is_object(), "{}: expected a JSON object", file.locate(&[]));
    let mut warnings = Vec::new();
    let mut note_unknown = |path: serde_ignored::Path<'_>| {
        let keys = ignored_keys(&path);
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        let is_label = matches!(keys[..], [key] if LABELS.contains(&key));
        if file.has(&keys) && !is_label {
            warnings.push(format!("{}: unknown key{}", file.locate(&keys), suggestion(&keys)));
        }
    };
    let settings =
        serde_path_to_error::deserialize(serde_ignored::Deserializer::new(Lenient(merged), &mut note_unknown))
            .map_err(|error| {
                let keys: Vec<String> = error.path().iter().filter_map(key_of).collect();
                let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
                anyhow!("{}: {}", file.locate(&keys), in_plain_words(&error.inner().to_string()))
            })?;
    Ok((settings, warnings))
}

/// Puts JSON's words in place of the Rust type that serde says it expected.
fn in_plain_words(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return message.to_owned();
    };
    let expected = match expected {
        "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number from 0 up",
        "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        "a boolean" => "true or false",
        "a sequence" => "a list",
        "path string" => "a path",
        _ if expected == "a map" || expected.starts_with("struct ") => "an object",
        _ => expected,
    };
    format!("{found}, expected {expected}")
}

fn key_of(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } => Some(key.clone()),
        Segment::Enum { .. } | Segment::Unknown => None,
    }
}

fn ignored_keys(path: &serde_ignored::Path<'_>) -> Vec<String> {
    use serde_ignored::Path;
    let (parent, key) = match path {
        Path::Root => return Vec::new(),
        Path::Seq { parent, index } => (parent, Some(index.to_string())),
        Path::Map { parent, key } => (parent, Some(key.clone())),
        Path::Some { parent } | Path::NewtypeStruct { parent } | Path::NewtypeVariant { parent } => (parent, None),
    };
    let mut keys = ignored_keys(parent);
    keys.extend(key);
    keys
}

/// The nearest of the keys that the schema has in that place.
fn suggestion(keys: &[&str]) -> String {
    let nearest = || {
        let (unknown, parents) = keys.split_last()?;
        let parent = parents.iter().try_fold(&*SCHEMA, |schema, key| {
            schema["properties"].get(key).or(schema.get("additionalProperties")).or(schema.get("items"))
        })?;
        let known = parent["properties"].as_object()?.keys().map(String::as_str);
        alfred_base::text::nearest(unknown, known)
    };
    nearest().map_or_else(String::new, |key| format!("; did you mean `{key}`?"))
}
