//! Edits to the client's JSON files that leave every other byte alone.
//!
//! Each edit splices text, and removing a member is the exact inverse of adding it. A syntax tree
//! that reformats around its edits could not give a file its old bytes back.

use std::ops::Range;
use std::path::Path;

use alfred_base::text::without_mark;
use anyhow::{Context, Result, anyhow, bail, ensure};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ast, parse_to_ast};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

/// A JSON object and its text. A place in it is named by member names, and array positions in digits.
pub(crate) struct Document {
    byte_order_mark: Vec<u8>,
    text: String,
    value: Value,
    syntax: Syntax,
}

/// What a client takes for JSON, besides a byte order mark and a blank file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Strict,
    WithComments,
}

impl Syntax {
    pub(crate) fn parse(self, path: &Path, bytes: &[u8]) -> Result<Value> {
        parse_strictly(path, bytes).or_else(|error| match str::from_utf8(without_mark(bytes)) {
            Ok(text) if self == Self::WithComments => {
                let mut bare = text.as_bytes().to_vec();
                let comments =
                    tokens(text).filter(|(token, _)| matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)));
                for (_, span) in comments {
                    bare[span].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
                }
                parse_object(path, &bare, "no trailing commas")
            }
            _ => Err(error),
        })
    }
}

/// Those up to the first that is malformed.
fn tokens(text: &str) -> impl Iterator<Item = (Token<'_>, Range<usize>)> {
    let mut scanner = Scanner::new(text, &Default::default());
    std::iter::from_fn(move || Some((scanner.scan().ok()??, scanner.token_start()..scanner.token_end())))
}

pub(crate) fn parse_strictly(path: &Path, bytes: &[u8]) -> Result<Value> {
    parse_object(path, without_mark(bytes), "no comments, no trailing commas")
}

fn parse_object(path: &Path, json: &[u8], rules: &str) -> Result<Value> {
    if json.trim_ascii().is_empty() {
        return Ok(json!({}));
    }
    let value: Value = serde_json::from_slice(json)
        .map_err(|error| anyhow!("{}:{}: not valid JSON (UTF-8, {rules}): {error}", path.display(), error.line()))?;
    ensure!(value.is_object(), "{}:1: expected a JSON object", path.display());
    Ok(value)
}

impl Document {
    pub(crate) fn parse(path: &Path, bytes: &[u8], syntax: Syntax) -> Result<Self> {
        let value = syntax.parse(path, bytes)?;
        let (mark, text) = bytes.split_at(bytes.len() - without_mark(bytes).len());
        Ok(Self { byte_order_mark: mark.to_vec(), text: str::from_utf8(text)?.to_owned(), value, syntax })
    }

    pub(crate) fn contents(&self) -> Vec<u8> {
        [&self.byte_order_mark, self.text.as_bytes()].concat()
    }

    pub(crate) fn get(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().try_fold(&self.value, |value, key| match value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => value.get(key),
        })
    }

    /// Whether an object or array with no members stands at `keys`.
    pub(crate) fn is_empty_at(&self, keys: &[&str]) -> bool {
        self.get(keys).is_some_and(|value| *value == json!({}) || *value == json!([]))
    }

    /// Whether the empty container at `keys` has a comment.
    pub(crate) fn has_comment_at(&self, keys: &[&str]) -> bool {
        self.text_at(keys).is_ok_and(|text| text.contains('/'))
    }

    /// The text of the value at `keys`; with no keys, the whole file.
    pub(crate) fn text_at(&self, keys: &[&str]) -> Result<&str> {
        Ok(&self.text[self.span(keys)?])
    }

    pub(crate) fn set_text_at(&mut self, keys: &[&str], text: &str) -> Result<()> {
        self.splice(self.span(keys)?, text)
    }

    /// Adds a member that the object at `keys` lacks, creating the objects above it.
    pub(crate) fn insert(&mut self, keys: &[&str], name: &str, value: Value) -> Result<()> {
        match (self.get(keys), keys.split_last()) {
            (Some(Value::Object(_)), _) => self.append(keys, Some(name), &value),
            (None, Some((last, above))) => self.insert(above, last, json!({name: value})),
            _ => bail!("`{}` should be an object", keys.join(".")),
        }
    }

    /// Adds a last item to the array at `keys`, creating it if it is missing.
    pub(crate) fn push(&mut self, keys: &[&str], item: Value) -> Result<()> {
        match (self.get(keys), keys.split_last()) {
            (Some(Value::Array(_)), _) => self.append(keys, None, &item),
            (None, Some((last, above))) => self.insert(above, last, Value::Array(vec![item])),
            _ => bail!("`{}` should be an array", keys.join(".")),
        }
    }

    pub(crate) fn remove(&mut self, keys: &[&str]) -> Result<()> {
        let (key, above) = keys.split_last().context("the whole document cannot be removed")?;
        let tree = self.tree()?;
        let container = descend(&tree, above)?;
        let (position, _) = child(container, key).context("no such member")?;
        let members = member_spans(container);
        let member = members[position].clone();
        let span = match (position.checked_sub(1), members.get(position + 1)) {
            (Some(previous), _) => members[previous].end..member.end,
            (None, Some(next)) => member.start..next.start,
            (None, None) => inside(container),
        };
        // Comments beside it stay, with the line ends that they need.
        let without_comma = |text: &str| match tokens(text).find(|(token, _)| *token == Token::Comma) {
            Some((_, comma)) => [&text[..comma.start], &text[comma.end..]].concat(),
            None => text.to_owned(),
        };
        let [before, after] =
            [span.start..member.start, member.end..span.end].map(|side| without_comma(&self.text[side]));
        let kept = [if before.trim().is_empty() { "" } else { &before }, &after].concat();
        self.splice(span, if kept.trim().is_empty() { "" } else { &kept })
    }

    fn append(&mut self, keys: &[&str], name: Option<&str>, value: &Value) -> Result<()> {
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        if self.tree().is_err() {
            let comments = if self.text.trim().is_empty() { "" } else { &self.text };
            self.text = format!("{{}}{newline}{comments}");
        }
        let tree = self.tree()?;
        let container = descend(&tree, keys)?;
        let unit = member_spans(&tree).first().map_or(Some("  "), |first| self.indent_before(first.start));
        let last = member_spans(container).pop();
        let outer = self.indent_of_line(container.start());
        // No indent means that the neighbours share a line, and so does the new member.
        let indent = match &last {
            Some(last) => self.indent_before(last.start).map(str::to_owned),
            None => unit.map(|unit| format!("{outer}{unit}")),
        };
        let label = name.map(|name| format!("{}:", Value::from(name)));
        let member = match &indent {
            Some(indent) => {
                let label = label.map(|label| label + " ").unwrap_or_default();
                let lines = pretty(value, unit.unwrap_or("  "))?;
                format!("\n{label}{lines}").replace('\n', &format!("{newline}{indent}"))
            }
            None => format!("{}{value}", label.unwrap_or_default()),
        };
        let (span, text) = match (last, indent) {
            (Some(last), _) => (last.end..last.end, format!(",{member}")),
            (None, _) if self.text[inside(container)].contains('/') => {
                (container.start() + 1..container.start() + 1, member)
            }
            (None, Some(_)) => (inside(container), format!("{member}{newline}{outer}")),
            (None, None) => (inside(container), member),
        };
        self.splice(span, &text)
    }

    fn splice(&mut self, span: Range<usize>, text: &str) -> Result<()> {
        self.text.replace_range(span, text);
        self.value = self.syntax.parse(Path::new("the edited text"), self.text.as_bytes())?;
        Ok(())
    }

    fn span(&self, keys: &[&str]) -> Result<Range<usize>> {
        if keys.is_empty() {
            return Ok(0..self.text.len());
        }
        let tree = self.tree()?;
        descend(&tree, keys).map(|value| value.start()..value.end())
    }

    fn tree(&self) -> Result<ast::Value<'_>> {
        let parsed = parse_to_ast(&self.text, &CollectOptions::default(), &ParseOptions::default())?;
        parsed.value.context("the document is blank")
    }

    fn line_up_to(&self, offset: usize) -> &str {
        self.text[..offset].rsplit('\n').next().unwrap_or_default()
    }

    fn indent_of_line(&self, offset: usize) -> &str {
        let line = self.line_up_to(offset);
        &line[..line.len() - line.trim_start().len()]
    }

    /// The indent of a member that starts its line.
    fn indent_before(&self, offset: usize) -> Option<&str> {
        Some(self.line_up_to(offset)).filter(|line| line.trim().is_empty())
    }
}

fn descend<'a>(root: &'a ast::Value<'a>, keys: &[&str]) -> Result<&'a ast::Value<'a>> {
    let found = keys.iter().try_fold(root, |value, key| child(value, key).map(|(_, child)| child));
    found.with_context(|| format!("`{}` is missing", keys.join(".")))
}

/// Of two members with one name the client reads the last.
fn child<'a>(container: &'a ast::Value<'a>, key: &str) -> Option<(usize, &'a ast::Value<'a>)> {
    match container {
        ast::Value::Object(object) => {
            let position = object.properties.iter().rposition(|member| member.name.as_str() == key)?;
            Some((position, &object.properties[position].value))
        }
        ast::Value::Array(array) => {
            let position = key.parse().ok()?;
            Some((position, array.elements.get(position)?))
        }
        _ => None,
    }
}

fn member_spans(container: &ast::Value<'_>) -> Vec<Range<usize>> {
    match container {
        ast::Value::Object(object) => object.properties.iter().map(|member| member.start()..member.end()).collect(),
        ast::Value::Array(array) => array.elements.iter().map(|item| item.start()..item.end()).collect(),
        _ => Vec::new(),
    }
}

fn inside(container: &ast::Value<'_>) -> Range<usize> {
    container.start() + 1..container.end() - 1
}

fn pretty(value: &Value, unit: &str) -> Result<String> {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, PrettyFormatter::with_indent(unit.as_bytes())))?;
    Ok(String::from_utf8(bytes)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document(text: &str) -> Document {
        Document::parse(Path::new("settings.json"), text.as_bytes(), Syntax::WithComments).unwrap()
    }

    #[test]
    fn new_members_follow_the_layout_around_them() {
        for (before, after) in [
            ("", "{\n  \"a\": [\n    1\n  ]\n}\n"),
            ("{\"b\":1.50}", "{\"b\":1.50,\"a\":[1]}"),
            ("\u{feff}{\r\n\t\"a\": []\r\n}", "\u{feff}{\r\n\t\"a\": [\r\n\t\t1\r\n\t]\r\n}"),
            ("{\n    \"a\": [0]\n}", "{\n    \"a\": [0,1]\n}"),
            ("{\"a\": 7, \"a\": []}", "{\"a\": 7, \"a\": [1]}"),
        ] {
            let mut document = document(before);
            document.push(&["a"], json!(1)).unwrap();
            assert_eq!(document.contents(), after.as_bytes());
        }
    }

    #[test]
    fn comments_stay_whoever_comes_and_goes() {
        for text in ["{ // a, b\n}", "{\n  \"b\": 1 // one, \"two\"\n  /* c */\n}\n", "// top\n{\"b\": \"//\"}"] {
            let mut document = document(text);
            document.insert(&[], "a", json!([1])).unwrap();
            assert_eq!(document.get(&["a", "0"]), Some(&json!(1)));
            document.remove(&["a"]).unwrap();
            assert_eq!(document.text, text);
        }
        let mut document = document("{\"b\": 1 /* x, */, // mine\n\"a\": 2}");
        document.remove(&["a"]).unwrap();
        assert_eq!(document.text, "{\"b\": 1 /* x, */ // mine\n}");
        assert!(Syntax::WithComments.parse(Path::new(""), b"{\"a\": 1, // no\n}").is_err());
    }

    #[test]
    fn removing_takes_one_comma_with_it() {
        for (position, after) in [("0", "[ 2,3 ]"), ("1", "[ 1,3 ]"), ("2", "[ 1, 2 ]")] {
            let mut document = document("{\"a\": [ 1, 2,3 ]}");
            document.remove(&["a", position]).unwrap();
            assert_eq!(document.text_at(&["a"]).unwrap(), after);
        }
    }
}
