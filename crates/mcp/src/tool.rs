//! What a tool is, and the one way that its reply takes to the model.

use alfred_base::{secrets, text};
use alfred_router::Run;
use anyhow::{Result, anyhow};
use rmcp::model::{JsonObject, ToolAnnotations};
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The client warns of replies over 10,000 tokens.
const LONGEST_REPLY: usize = 40_000;

#[derive(PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    Adds,
    Removes,
}

/// A string is replied as it is, and any other value as JSON.
type Call = dyn Fn(&Run, JsonObject) -> Result<Value> + Send;

pub(crate) struct Tool {
    pub(crate) name: &'static str,
    effect: Effect,
    schema: fn() -> Schema,
    pub(crate) call: Box<Call>,
}

impl Tool {
    /// The doc comment of the arguments' type describes the tool to the model.
    pub(crate) fn new<T>(name: &'static str, effect: Effect, call: fn(&Run, T) -> Result<Value>) -> Self
    where
        T: DeserializeOwned + JsonSchema + 'static,
    {
        let call = move |run: &Run, arguments| {
            let arguments = serde_path_to_error::deserialize(Value::Object(arguments));
            call(run, arguments.map_err(|error| anyhow!("bad arguments: {error}"))?)
        };
        Self { name, effect, schema: || schemars::schema_for!(T), call: Box::new(call) }
    }

    pub(crate) fn describe(&self) -> rmcp::model::Tool {
        let mut schema = std::mem::take((self.schema)().ensure_object());
        let description = schema.remove("description").and_then(|text| Some(text.as_str()?.replace('\n', " ")));
        schema.retain(|key, _| key != "title" && key != "$schema");
        // Clients warn of formats such as `uint16`, which the bounds say as well.
        let properties = schema.entry("properties").or_insert_with(|| json!({})).as_object_mut();
        for property in properties.into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut) {
            property.shift_remove("format");
        }
        let annotations = ToolAnnotations::new()
            .read_only(self.effect == Effect::Reads)
            .destructive(self.effect == Effect::Removes)
            .open_world(false);
        rmcp::model::Tool::new(self.name, description.unwrap_or_default(), schema).with_annotations(annotations)
    }
}

/// The reply's text: cleared of secrets, then cut to a size that the model can use.
pub(crate) fn render(mut reply: Value) -> String {
    secrets::redact_json(&mut reply);
    let mut text = match reply {
        Value::String(text) => text,
        reply => reply.to_string(),
    };
    if text.len() > LONGEST_REPLY {
        let more = text::bytes((text.len() - LONGEST_REPLY) as u64);
        text.truncate(text.floor_char_boundary(LONGEST_REPLY));
        text += &format!("\n[{more} more; ask for less, such as one id or one path]");
    }
    text
}

/// As many of `items` as fit in a reply, so that a long list is still valid JSON.
pub(crate) fn leading(items: impl IntoIterator<Item: Serialize>) -> Vec<Value> {
    let mut left = LONGEST_REPLY * 9 / 10;
    let values = items.into_iter().map(|item| json!(item));
    values.take_while(|value| left.checked_sub(value.to_string().len()).map(|rest| left = rest).is_some()).collect()
}
