//! JSON, TOML and YAML as one kind of tree, whose values know where they stand in their file.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, Range};

use jsonc_parser::ast::Value as Json;
use jsonc_parser::common::Ranged;
use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};
use toml::de::{DeTable, DeValue};

use crate::limits::MAX_NESTING;

/// How many bytes YAML's aliases may add to a file.
const MAX_ALIASED_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct Node {
    pub(crate) span: Range<usize>,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Nothing,
    /// A string, a number or a truth value.
    Text(String),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

/// What a key that is not there stands for.
pub(crate) static NOTHING: Node = Node { span: 0..0, content: Content::Nothing };

impl Node {
    /// Reads `text` in the format that `path` names. What does not parse holds nothing.
    pub(crate) fn parse(path: &str, text: &str) -> Self {
        let parsed = match path.rsplit('.').next() {
            Some("json" | "jsonc") => {
                let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
                parsed.ok().and_then(|parsed| from_json(parsed.value?, 0))
            }
            Some("toml") => DeTable::parse(text).ok().map(|table| from_toml(DeValue::Table(table.into_inner()), 0..0)),
            _ => Yaml::parse(text),
        };
        parsed.unwrap_or_else(|| NOTHING.clone())
    }

    pub(crate) fn is_set(&self) -> bool {
        !matches!(self.content, Content::Nothing)
    }

    pub(crate) fn is_true(&self) -> bool {
        self.text() == Some("true")
    }

    pub(crate) fn is_table(&self) -> bool {
        matches!(self.content, Content::Table(_))
    }

    /// The first of the two that is set.
    pub(crate) fn or<'a>(&'a self, other: &'a Self) -> &'a Self {
        if self.is_set() { self } else { other }
    }

    /// A table's value for `key`, or the value that is written in short for such a table.
    pub(crate) fn short_for(&self, key: &str) -> &Self {
        if self.is_table() { &self[key] } else { self }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    /// The items of a list. A single value counts as a list of one.
    pub(crate) fn items(&self) -> &[Self] {
        match &self.content {
            Content::Nothing => &[],
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Self::text)
    }

    /// A table's keys and values, in the order of the file.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let entries = if let Content::Table(entries) = &self.content { &entries[..] } else { &[] };
        entries.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// Roughly the bytes that a copy takes, and how deep it nests.
    fn size(&self) -> (usize, usize) {
        let listed = if let Content::List(items) = &self.content { &items[..] } else { &[] };
        let inner = listed.iter().map(|item| ("", item)).chain(self.entries());
        inner.fold((64 + self.text().map_or(0, str::len), 0), |(bytes, depth), (key, value)| {
            let (more, inner_depth) = value.size();
            (bytes + key.len() + more, depth.max(inner_depth + 1))
        })
    }
}

impl Index<&str> for Node {
    type Output = Self;

    fn index(&self, wanted: &str) -> &Self {
        self.entries().find(|(key, _)| *key == wanted).map_or(&NOTHING, |(_, value)| value)
    }
}

fn from_json(value: Json<'_>, depth: usize) -> Option<Node> {
    let span = value.start()..value.end();
    let content = match value {
        _ if depth > MAX_NESTING => return None,
        Json::NullKeyword(_) => Content::Nothing,
        Json::StringLit(text) => Content::Text(text.value.into_owned()),
        Json::NumberLit(number) => Content::Text(number.value.into()),
        Json::BooleanLit(truth) => Content::Text(truth.value.to_string()),
        Json::Array(list) => {
            Content::List(list.elements.into_iter().map(|item| from_json(item, depth + 1)).collect::<Option<_>>()?)
        }
        Json::Object(table) => {
            let entries = table.properties.into_iter();
            let entries = entries.map(|entry| Some((entry.name.into_string(), from_json(entry.value, depth + 1)?)));
            Content::Table(entries.collect::<Option<_>>()?)
        }
    };
    Some(Node { span, content })
}

/// The parser limits the depth.
fn from_toml(value: DeValue<'_>, span: Range<usize>) -> Node {
    let inner = |value: toml::Spanned<DeValue<'_>>| {
        let span = value.span();
        from_toml(value.into_inner(), span)
    };
    let content = match value {
        DeValue::String(text) => Content::Text(text.into_owned()),
        DeValue::Integer(number) => Content::Text(number.as_str().into()),
        DeValue::Float(number) => Content::Text(number.as_str().into()),
        DeValue::Boolean(truth) => Content::Text(truth.to_string()),
        DeValue::Datetime(time) => Content::Text(time.to_string()),
        DeValue::Array(list) => Content::List(list.into_iter().map(inner).collect()),
        DeValue::Table(table) => {
            let entries = table.into_iter().map(|(key, value)| (key.into_inner().into_owned(), inner(value)));
            let mut entries = Vec::from_iter(entries);
            entries.sort_by_key(|(_, value)| value.span.start);
            Content::Table(entries)
        }
    };
    Node { span, content }
}

struct Yaml<'a> {
    events: Parser<'a, StrInput<'a>>,
    /// The offset of each line, and then that of the text's end. The parser counts characters, not bytes.
    lines: Vec<usize>,
    anchors: BTreeMap<usize, Node>,
    bytes_left: usize,
}

impl<'a> Yaml<'a> {
    fn parse(text: &'a str) -> Option<Node> {
        let lines =
            [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1)).chain([text.len()]).collect();
        let events = Parser::new_from_str(text);
        let mut yaml = Self { events, lines, anchors: BTreeMap::new(), bytes_left: MAX_ALIASED_BYTES };
        yaml.events.nth(1)?.ok()?;
        yaml.rest_of_collection(0)?.pop()
    }

    fn rest_of_collection(&mut self, depth: usize) -> Option<Vec<Node>> {
        let mut items = Vec::new();
        loop {
            match self.events.next()?.ok()? {
                (Event::SequenceEnd | Event::MappingEnd | Event::DocumentEnd, _) => return Some(items),
                (event, span) => items.push(self.node(event, span, depth)?),
            }
        }
    }

    fn node(&mut self, event: Event<'_>, span: Span, depth: usize) -> Option<Node> {
        let (content, anchor) = match event {
            _ if depth > MAX_NESTING => return None,
            Event::Scalar(text, ScalarStyle::Plain, anchor, _) if matches!(&*text, "" | "~" | "null") => {
                (Content::Nothing, anchor)
            }
            Event::Scalar(text, _, anchor, _) => (Content::Text(text.into_owned()), anchor),
            Event::SequenceStart(anchor, _) => (Content::List(self.rest_of_collection(depth + 1)?), anchor),
            Event::MappingStart(anchor, _) => (yaml_table(self.rest_of_collection(depth + 1)?), anchor),
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor)?;
                let (bytes, inner_depth) = node.size();
                self.bytes_left = self.bytes_left.checked_sub(bytes)?;
                return (depth + inner_depth <= MAX_NESTING).then(|| node.clone());
            }
            _ => return None,
        };
        let offset = |line: usize| self.lines[line.min(self.lines.len() - 1)];
        let node = Node { span: offset(span.start.line().saturating_sub(1))..offset(span.end.line()), content };
        if anchor != 0 {
            self.bytes_left = self.bytes_left.checked_sub(node.size().0)?;
            self.anchors.insert(anchor, node.clone());
        }
        Some(node)
    }
}

/// Keys and values in turn. The table's own keys win over those that `<<` merges in.
fn yaml_table(items: Vec<Node>) -> Content {
    let (mut items, mut entries, mut merged) = (items.into_iter(), Vec::new(), Vec::new());
    while let Some((key, value)) = items.next().zip(items.next()) {
        match key.text().unwrap_or_default() {
            "<<" => merged.push(value),
            key => entries.push((key.to_owned(), value)),
        }
    }
    let mut keys: BTreeSet<String> =
        entries.iter().filter(|_| !merged.is_empty()).map(|(key, _)| key.clone()).collect();
    let inherited = merged.iter().flat_map(Node::items).flat_map(Node::entries);
    entries.extend(
        inherited.filter(|(key, _)| keys.insert((*key).into())).map(|(key, value)| (key.into(), value.clone())),
    );
    Content::Table(entries)
}
