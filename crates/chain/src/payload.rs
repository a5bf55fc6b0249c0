//! The input of a step, which gains fields as a chain goes on.

use std::collections::BTreeMap;
use std::sync::Arc;

use alfred_protocol::{Event, EventName, Outcome, Parser};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

/// An event with the changes that steps have made to it. A clone shares the text.
#[derive(Clone, Debug)]
pub struct Payload<'a> {
    original: &'a Event<'a>,
    changed: Option<Arc<str>>,
    parse: Parser,
}

impl<'a> Payload<'a> {
    pub fn new(original: &'a Event<'a>, parse: Parser) -> Self {
        Self { original, changed: None, parse }
    }

    pub fn text(&self) -> &str {
        self.changed.as_deref().unwrap_or(self.original.raw)
    }

    /// The event as it arrived, for what steps cannot change: its name and ids.
    pub fn original(&self) -> &'a Event<'a> {
        self.original
    }

    pub fn with_event<T>(&self, action: impl FnOnce(&Event<'_>) -> T) -> T {
        match self.changed.as_deref().and_then(|text| (self.parse)(self.original.name, text).ok()) {
            Some(event) => action(&event),
            None => action(self.original),
        }
    }

    /// Takes on a step's rewritten tool input and, if `pass_data`, its data.
    pub fn apply(&mut self, outcome: &Outcome, pass_data: bool) {
        let mut fields = if pass_data { outcome.data.clone() } else { Map::new() };
        // No other event's answer can carry a new input, so there the tool runs with the old one.
        if let Some(input) = outcome.updated_input.as_ref().filter(|_| self.original.name == EventName::PreToolUse) {
            fields.insert("tool_input".to_owned(), input.clone().into());
        }
        if !fields.is_empty() {
            self.changed = Some(with_fields(self.text(), &fields).into());
        }
    }
}

/// The object `json` with `fields` set. Anything but an object counts as an empty one.
pub fn with_fields(json: &str, fields: &Map<String, Value>) -> String {
    let added: Vec<(&String, Box<RawValue>)> =
        fields.iter().filter_map(|(name, value)| Some((name, to_raw_value(value).ok()?))).collect();
    let mut members = raw_members(json);
    members.extend(added.iter().map(|(name, value)| ((*name).clone(), &**value)));
    serde_json::to_string(&members).expect("strings and raw values always serialise")
}

pub(crate) fn raw_members(json: &str) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(json).unwrap_or_default()
}
