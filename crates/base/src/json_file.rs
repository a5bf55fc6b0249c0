//! JSON files that people write, with errors that name the file, line and key.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use serde_json::{Map, Value};

use crate::files;

const SIZE_LIMIT: u64 = 4 << 20;

/// A parsed file. A byte order mark, comments and trailing commas are accepted, and an empty file
/// is an empty object.
#[derive(Clone, Debug)]
pub struct JsonFile {
    pub path: PathBuf,
    pub value: Value,
    text: String,
}

impl JsonFile {
    /// Reads `path`, or returns `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let cannot_read = || format!("{}: cannot read it as UTF-8 text", path.display());
        let Some(metadata) = files::if_present(path.metadata()).with_context(cannot_read)? else {
            return Ok(None);
        };
        ensure!(
            metadata.is_file() && metadata.len() <= SIZE_LIMIT,
            "{}: expected a JSON file of at most 4 MB",
            path.display()
        );
        let text = files::read_text(path).with_context(cannot_read)?;
        let value = value_of(&text).map_err(|error| {
            anyhow!("{}:{}: not valid JSON: {}", path.display(), error.line_display(), error.kind())
        })?;
        Ok(Some(Self { path: path.to_owned(), value, text }))
    }

    /// Whether the file has the value at `keys`: member names, and array positions in digits.
    pub fn has(&self, keys: &[&str]) -> bool {
        let found = keys.iter().try_fold(&self.value, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        });
        found.is_some()
    }

    /// `file:line: key` for each key that its object has had before, and whose value is thereby lost.
    pub fn repeated_keys(&self) -> Vec<String> {
        let mut places = Vec::new();
        visit_values(&self.text, |value| {
            let ast::Value::Object(object) = value else {
                return;
            };
            let mut seen = std::collections::BTreeSet::new();
            for member in &object.properties {
                let name = member.name.as_str();
                if !seen.insert(name) {
                    places.push(format!("{}: {name}", self.place(member.range().start)));
                }
            }
        });
        places
    }

    fn place(&self, offset: usize) -> String {
        let line = 1 + self.text[..offset].matches('\n').count();
        format!("{}:{line}", self.path.display())
    }

    /// `file:line: a.b.0`, to start a message about the value at `keys`. The line is that of the
    /// deepest key that the file has.
    pub fn locate(&self, keys: &[&str]) -> String {
        let tree = parse(&self.text).ok().flatten();
        let mut offset = 0;
        let mut value = tree.as_ref();
        for key in keys {
            let child = match value {
                Some(ast::Value::Object(object)) => object.get(key).map(|member| (member.range().start, &member.value)),
                Some(ast::Value::Array(array)) => {
                    let item = key.parse().ok().and_then(|position: usize| array.elements.get(position));
                    item.map(|item| (item.range().start, item))
                }
                _ => None,
            };
            offset = child.map_or(offset, |(start, _)| start);
            value = child.map(|(_, child)| child);
        }
        let place = self.place(offset);
        if keys.is_empty() { place } else { format!("{place}: {}", keys.join(".")) }
    }
}

/// What a file with this text would be read as.
pub fn value_of(text: &str) -> Result<Value, ParseError> {
    Ok(parse(text)?.map_or_else(|| Value::Object(Map::new()), Value::from))
}

/// A whole number in `text` that takes more than 64 bits, and would be rounded if it were read.
pub fn oversized_integer(text: &str) -> Option<String> {
    let mut found = None;
    visit_values(text, |value| {
        if let ast::Value::NumberLit(ast::NumberLit { value: digits, .. }) = value
            && !digits.contains(['.', 'e', 'E'])
            && digits.parse::<i64>().is_err()
            && digits.parse::<u64>().is_err()
        {
            found = Some((*digits).to_owned());
        }
    });
    found
}

fn visit_values(text: &str, mut visit: impl FnMut(&ast::Value<'_>)) {
    let tree = parse(text).ok().flatten();
    let mut left = Vec::from_iter(&tree);
    while let Some(value) = left.pop() {
        visit(value);
        match value {
            ast::Value::Object(object) => left.extend(object.properties.iter().map(|member| &member.value)),
            ast::Value::Array(array) => left.extend(&array.elements),
            _ => {}
        }
    }
}

fn parse(text: &str) -> Result<Option<ast::Value<'_>>, ParseError> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_non_finite_numbers: false,
        ..ParseOptions::default()
    };
    Ok(parse_to_ast(text, &CollectOptions::default(), &options)?.value)
}
