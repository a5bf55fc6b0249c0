//! One item of a `sequence`.

use std::borrow::Cow;

use alfred_base::text;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::HookMetadata;
use super::shorthand::NameOrObject;
use crate::condition::Condition;

/// A step's name, or an object: a command, a nested chain, parallel chains or a condition.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub(crate) enum Entry {
    Name(String),
    Object(Box<EntryObject>),
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub(crate) struct EntryObject {
    /// The step to run or, with `command`, what to call it.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// A command for `/bin/sh`, as in the client's settings. `{changed_files}`, here or in `args`, stands for the
    /// files that the agent has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// Arguments for `command`, which is then a program that runs without a shell.
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Vec<String>>,
    /// Accepted so that a hook can be pasted from the client's settings.
    #[serde(skip_serializing_if = "Option::is_none")]
    r#type: Option<HookType>,
    /// Overrides the step's `hook_metadata` here.
    #[schemars(range(min = 1, max = 600))]
    #[serde(alias = "timeout", skip_serializing_if = "Option::is_none")]
    timeout_seconds: Option<u32>,
    /// Overrides the step's `hook_metadata` here.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_count: Option<u32>,
    /// Overrides the step's `hook_metadata` here.
    #[serde(skip_serializing_if = "Option::is_none")]
    critical: Option<bool>,
    /// A chain to run here. If it fails, so does this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    chain: Option<String>,
    /// Chains to run here, side by side. If one fails, so does this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    parallel: Option<Vec<String>>,
    /// Chooses between `then` and `else`.
    #[serde(skip_serializing_if = "Option::is_none")]
    r#if: Option<Condition>,
    /// The steps to run if `if` holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    then: Vec<Entry>,
    /// The steps to run if it does not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    r#else: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum HookType {
    Command,
}

/// What an entry asks for.
pub(crate) enum Action<'a> {
    /// A step, with the settings that the entry gives it.
    Step(Cow<'a, str>, HookMetadata),
    Chain(&'a String),
    Parallel(&'a [String]),
    Branch {
        condition: &'a Condition,
        then: &'a [Entry],
        otherwise: &'a [Entry],
    },
    /// The entry asks for nothing, or for several things.
    Unclear,
}

impl Action<'_> {
    pub(crate) const UNCLEAR: &'static str =
        "an entry needs exactly one of `name` or `command`, `chain`, `parallel`, and `if` with `then` or `else`";
}

impl Entry {
    pub(crate) fn action(&self) -> Action<'_> {
        let object = match self {
            Self::Name(name) => return Action::Step(name.into(), HookMetadata::default()),
            Self::Object(object) => object,
        };
        let name = object.name.as_deref().map(Cow::from);
        let name = name.or_else(|| object.command.as_deref().map(|command| object.name_for(command).into()));
        let has_branches = !object.then.is_empty() || !object.r#else.is_empty();
        match (name, &object.chain, &object.parallel, &object.r#if, has_branches) {
            (Some(name), None, None, None, false) => Action::Step(name, object.metadata()),
            (None, Some(chain), None, None, false) => Action::Chain(chain),
            (None, None, Some(chains), None, false) => Action::Parallel(chains),
            (None, None, None, Some(condition), true) => {
                Action::Branch { condition, then: &object.then, otherwise: &object.r#else }
            }
            _ => Action::Unclear,
        }
    }
}

impl EntryObject {
    /// An unnamed command goes by its text. If that is cut, a checksum keeps its breaker its own.
    fn name_for(&self, command: &str) -> String {
        let whole = self.args.iter().flatten().fold(command.to_owned(), |line, argument| line + " " + argument);
        match text::excerpt(&whole, 40) {
            short if short == whole => short,
            short => format!("{short}#{:04x}", crc32fast::hash(whole.as_bytes()) & 0xffff),
        }
    }

    fn metadata(&self) -> HookMetadata {
        HookMetadata {
            timeout_seconds: self.timeout_seconds,
            retry_count: self.retry_count,
            critical: self.critical,
            command: self.command.clone(),
            args: self.args.clone(),
            ..HookMetadata::default()
        }
    }
}

impl<'de> Deserialize<'de> for Entry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let expected = "a step's name or an object";
        deserializer.deserialize_any(NameOrObject { expected, name: Self::Name, object: Self::Object })
    }
}
