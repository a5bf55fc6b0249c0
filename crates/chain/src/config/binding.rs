//! Reads a chain's `on`, where an event's name can stand for a whole binding.

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Binding;

pub(super) fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Binding>, D::Error> {
    let written = Vec::<Written>::deserialize(deserializer)?;
    Ok(written.into_iter().map(|written| written.0).collect())
}

/// An untagged enum would lose the place of an error, and the warning about an unknown key.
struct Written(Binding);

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameOrObject).map(Self)
    }
}

struct NameOrObject;

impl<'de> Visitor<'de> for NameOrObject {
    type Value = Binding;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an event's name, or an object with `event`")
    }

    fn visit_str<E: Error>(self, event: &str) -> Result<Binding, E> {
        Ok(Binding { event: event.to_owned(), matcher: None })
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Binding, A::Error> {
        Binding::deserialize(MapAccessDeserializer::new(members))
    }
}
