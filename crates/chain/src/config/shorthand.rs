//! Where a name can stand for an object. `#[serde(untagged)]` would hide which key is wrong or unknown.

use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};

/// Makes a `T` of a string, or of an `Object`.
pub(super) struct NameOrObject<T, Object> {
    pub(super) expected: &'static str,
    pub(super) name: fn(String) -> T,
    pub(super) object: fn(Object) -> T,
}

impl<'de, T, Object: Deserialize<'de>> Visitor<'de> for NameOrObject<T, Object> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.expected)
    }

    fn visit_str<E>(self, name: &str) -> Result<T, E> {
        Ok((self.name)(name.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
        Object::deserialize(MapAccessDeserializer::new(members)).map(self.object)
    }
}
