//! Paths into JSON, spelled as in jq: `.tool_input.command`, `sequence[0]`, `.["a b"]`.

use alfred_base::fields::Fields;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Debug, PartialEq, Eq)]
enum Key {
    Member(String),
    /// From the end, if negative.
    Position(isize),
}

#[derive(Debug, PartialEq, Eq)]
pub struct FieldPath(Vec<Key>);

impl FieldPath {
    /// `None` if `text` is not a plain path. The leading dot may be left out.
    pub fn parse(text: &str) -> Option<Self> {
        let (path, rest) = Self::parse_start(text.trim())?;
        rest.is_empty().then_some(path)
    }

    fn parse_start(text: &str) -> Option<(Self, &str)> {
        let mut keys = Vec::new();
        let mut rest = text.strip_prefix('.').unwrap_or(text);
        loop {
            let (key, after) = if let Some(inside) = rest.strip_prefix('[') {
                let (key, after) = match leading_json(inside)? {
                    (Value::String(name), after) => (Key::Member(name), after),
                    (number, after) => (Key::Position(number.as_i64()?.try_into().ok()?), after),
                };
                (key, after.strip_prefix(']')?)
            } else if rest.starts_with('"') {
                let (name, after) = leading_json(rest)?;
                (Key::Member(name.as_str()?.to_owned()), after)
            } else {
                let end = rest.find(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
                match rest.split_at(end.unwrap_or(rest.len())) {
                    ("", _) => {
                        return (keys.is_empty() && text.starts_with('.')).then_some((Self(keys), rest));
                    }
                    (name, after) => (Key::Member(name.to_owned()), after),
                }
            };
            keys.push(key);
            rest = after.trim_start_matches('?');
            match rest.strip_prefix('.') {
                Some(next) => rest = next,
                None if rest.starts_with('[') => {}
                None => return Some((Self(keys), rest)),
            }
        }
    }

    /// The JSON text of the value at this path. `null` counts as absent.
    pub fn find<'a>(&self, json: &'a str) -> Option<&'a str> {
        let found = self.0.iter().try_fold(json.trim(), |json, key| match key {
            Key::Member(name) => Fields::parse(json).ok()?.raw(name),
            Key::Position(position) => {
                let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
                let from = if *position < 0 { items.len() } else { 0 };
                Some(items.get(from.checked_add_signed(*position)?)?.get())
            }
        });
        found.filter(|json| *json != "null")
    }
}

/// The JSON value that `text` starts with, and what follows it.
fn leading_json(text: &str) -> Option<(Value, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let value = values.next()?.ok()?;
    Some((value, &text[values.byte_offset()..]))
}

/// A value as `jq -r` prints it: a string bare, an array or object indented.
pub fn bare(json: &str) -> String {
    match serde_json::from_str(json) {
        Ok(Value::String(text)) => text,
        Ok(value @ (Value::Array(_) | Value::Object(_))) => format!("{value:#}"),
        Ok(_) => json.to_owned(),
        // `Fields` reads the half surrogate pairs that `Value` refuses.
        Err(_) => {
            let wrapped = format!("{{\"\":{json}}}");
            Fields::parse(&wrapped).ok().and_then(|fields| fields.text("")).unwrap_or_else(|| json.to_owned())
        }
    }
}

/// Applies a jq filter made of paths, literals and `empty`, with `//` between them. The result is
/// empty for null and false, and `None` for any other kind of filter.
pub fn apply_filter(filter: &str, json: &str) -> Option<String> {
    let mut result = None;
    let mut rest = filter.trim();
    loop {
        let (value, after) = if rest.starts_with('.') {
            let (path, after) = FieldPath::parse_start(rest)?;
            (path.find(json).map(str::to_owned), after)
        } else if let Some(after) = rest.strip_prefix("empty") {
            (None, after)
        } else {
            let (literal, after) = leading_json(rest)?;
            (Some(literal.to_string()), after)
        };
        result = result.or(value.filter(|json| json != "false" && json != "null"));
        match after.trim_start() {
            "" => return Some(result.as_deref().map(bare).unwrap_or_default()),
            more => rest = more.strip_prefix("//")?.trim_start(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const INPUT: &str = r#"{"a": {"b": ["x", "y\n", 1.50]}, "c d": true, "no": false, "half": "\ud83d!"}"#;

    #[test]
    fn filters_give_what_jq_gives() {
        for (filter, expected) in [
            (".a.b[0]", "x"),
            (".a.b[-2]", "y\n"),
            (".a.b[2]", "1.50"),
            (".a.b[9]", ""),
            (r#".["c d"]"#, "true"),
            (r#"."c d""#, "true"),
            (".no", ""),
            (".a.missing.deeper?", ""),
            (r#".no // .missing // "a // b""#, "a // b"),
            (".missing // empty", ""),
            (".missing // 0", "0"),
            (".a.b", "[\n  \"x\",\n  \"y\\n\",\n  1.5\n]"),
        ] {
            assert_eq!(apply_filter(filter, INPUT).as_deref(), Some(expected), "{filter}");
        }
        assert!(apply_filter(".half", INPUT).unwrap().ends_with("\u{fffd}!"));
    }

    #[test]
    fn other_filters_are_left_to_jq() {
        for filter in [".a | keys", "length", ".a.b[]", ".a.b[0:1]", ".a, .no", "..", ".a.", ""] {
            assert_eq!(apply_filter(filter, INPUT), None, "{filter}");
        }
    }

    proptest! {
        #[test]
        fn any_member_is_found_by_its_quoted_name(name in ".*", value in ".*") {
            let json = serde_json::json!({&name: value}).to_string();
            prop_assert_eq!(apply_filter(&format!(".[{}]", Value::from(name)), &json), Some(value));
        }

        #[test]
        fn no_filter_panics(filter in r#"[.\[\]"a-c0-9?/ é-]{0,12}"#) {
            let _ = apply_filter(&filter, INPUT);
        }
    }
}
