//! Writes JSON, and copies large members without decoding them. Also looks into the clients' own files of JSON.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use alfred_base::fields::Fields;
use alfred_base::files;
use serde::Serialize;
use serde_json::Value;

use crate::edit::document::Syntax;

/// An object's names, each with its JSON text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object<'a>(Vec<(String, Cow<'a, str>)>);

impl<'a> Object<'a> {
    pub(crate) fn of(fields: &Fields<'a>) -> Self {
        Self(fields.members().map(|(name, json)| (name.to_owned(), json.into())).collect())
    }

    /// `None` takes the member out.
    pub(crate) fn set(&mut self, name: &str, value: impl Serialize) {
        self.set_json(name, serde_json::to_string(&value).unwrap_or_else(|_| "null".to_owned()));
    }

    pub(crate) fn set_json(&mut self, name: &str, json: impl Into<Cow<'a, str>>) {
        self.take(name);
        self.0.extend(Some((name.to_owned(), json.into())).filter(|(_, json)| json != "null"));
    }

    pub(crate) fn take(&mut self, name: &str) -> Option<Cow<'a, str>> {
        self.0.extract_if(.., |(own, _)| own == name).last().map(|(_, json)| json)
    }

    pub(crate) fn rename(&mut self, old: &str, new: &str) {
        self.take(old).into_iter().for_each(|json| self.set_json(new, json));
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, json)| (&**name, &**json))
    }

    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let (_, json) = self.0.iter().rfind(|(own, _)| own == name)?;
        alfred_base::fields::text_of(json)
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("{")?;
        for (position, (name, json)) in self.0.iter().enumerate() {
            write!(formatter, "{}{}:{json}", if position > 0 { "," } else { "" }, Value::from(&**name))?;
        }
        formatter.write_str("}")
    }
}

/// An answer on one line, without the members that are `null`.
pub(crate) fn line(mut answer: Value) -> Vec<u8> {
    answer.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    format!("{answer}\n").into_bytes()
}

/// It has no members if `text` does not parse.
pub(crate) fn settings(text: &str) -> Value {
    Syntax::WithComments.parse(Path::new(""), text.as_bytes()).unwrap_or_default()
}

pub(crate) fn settings_at(path: &Path) -> Value {
    settings(&files::read_text(path).unwrap_or_default())
}
