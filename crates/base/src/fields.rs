//! A JSON object read leniently and lazily.

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// The members of a JSON object, each decoded only when asked for.
///
/// A member that is absent, `null` or of another type reads as absent, so one odd field never costs
/// the others, and a large tool result is never copied.
#[derive(Clone, Debug, Default)]
pub struct Fields<'a>(Vec<(Text, &'a RawValue)>);

impl<'a> Fields<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// The member's JSON text.
    pub fn raw(&self, key: &str) -> Option<&'a str> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name.0 == key)?;
        Some(value.get()).filter(|json| *json != "null")
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.0.as_str())
    }

    /// Each name, with its JSON text.
    pub fn members(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.0.iter().map(|(name, value)| (name.0.as_str(), value.get()))
    }

    pub fn text(&self, key: &str) -> Option<String> {
        text_of(self.raw(key)?)
    }

    pub fn flag(&self, key: &str) -> bool {
        self.raw(key) == Some("true")
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.decode(key)
    }

    pub fn object(&self, key: &str) -> Fields<'a> {
        self.decode(key).unwrap_or_default()
    }

    /// The objects in an array member.
    pub fn objects(&self, key: &str) -> Vec<Fields<'a>> {
        let items: Vec<&RawValue> = self.decode(key).unwrap_or_default();
        items.into_iter().filter_map(|item| Self::parse(item.get()).ok()).collect()
    }

    fn decode<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?).ok()
    }
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Fields<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a JSON object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::new();
                while let Some(member) = map.next_entry()? {
                    members.push(member);
                }
                Ok(Fields(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

/// The text of a JSON string.
pub fn text_of(json: &str) -> Option<String> {
    serde_json::from_str::<Text>(json).ok().map(|text| text.0)
}

/// The text of one member of an object, even if what follows it is broken or missing.
pub fn leading_text(json: &str, key: &str) -> Option<String> {
    struct Finder<'a>(&'a str, &'a mut Option<String>);
    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<Members: MapAccess<'de>>(self, mut members: Members) -> Result<(), Members::Error> {
            while let Some(key) = members.next_key::<String>()? {
                if key == self.0 {
                    *self.1 = Some(members.next_value()?);
                    break;
                }
                members.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }
    let mut text = None;
    // Stopping at the member is an error to serde.
    let _ = serde_json::Deserializer::from_str(json).deserialize_map(Finder(key, &mut text));
    text
}

/// A JSON string that may hold half a surrogate pair, as JavaScript writes when it cuts text short.
#[derive(Clone, Debug)]
struct Text(String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl Visitor<'_> for Bytes {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_members_read_as_absent_and_spare_the_rest() {
        let fields = Fields::parse(r#"{"a": null, "b": 5, "c": "x\n", "d": [1, {"e": true}]}"#).unwrap();
        assert_eq!(fields.text("a"), None);
        assert_eq!(fields.text("b"), None);
        assert_eq!(fields.number("b"), Some(5));
        assert_eq!(fields.text("c").as_deref(), Some("x\n"));
        assert!(fields.objects("d")[0].flag("e"));
    }

    #[test]
    fn half_a_surrogate_pair_does_not_hide_a_command() {
        let fields = Fields::parse(r#"{"command": "rm -rf src # \ud83d"}"#).unwrap();
        assert!(fields.text("command").unwrap().starts_with("rm -rf src # "));
    }
}
