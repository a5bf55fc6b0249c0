//! Wherever a setting is a number, `90`, `90.0` and `"90"` are the same. Elsewhere a value stays as it is written.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};
use serde_json::{Error, Value};

/// Deserializes a value, and all beneath it, by that rule.
pub(super) struct Lenient<'a>(pub(super) &'a Value);

impl Lenient<'_> {
    /// What is no number is left for the setting's type to refuse.
    fn as_number(&self) -> Value {
        let spelled = || self.0.as_str()?.trim().parse().ok().filter(|number: &f64| number.is_finite());
        match self.0.as_f64().or_else(spelled) {
            Some(number) if number as i64 as f64 == number => (number as i64).into(),
            Some(number) => number.into(),
            None => self.0.clone(),
        }
    }
}

macro_rules! numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.as_number().$method(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Lenient<'de> {
    type Error = Error;

    numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_f32 deserialize_f64);
    numbers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Array(items) => SeqDeserializer::new(items.iter().map(Lenient)).deserialize_any(visitor),
            Value::Object(members) => {
                let members = members.iter().map(|(key, value)| (key.as_str(), Lenient(value)));
                MapDeserializer::new(members).deserialize_any(visitor)
            }
            plain => plain.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_enum<V>(self, name: &'static str, all: &'static [&str], visitor: V) -> Result<V::Value, Error>
    where
        V: Visitor<'de>,
    {
        self.0.deserialize_enum(name, all, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool char str string bytes byte_buf unit unit_struct newtype_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Error> for Lenient<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::settings::Settings;

    fn read(value: &Value) -> Result<Value, Error> {
        Settings::deserialize(Lenient(value)).map(|settings| json!(settings))
    }

    fn respell(value: &mut Value, spelling: fn(f64) -> Value) {
        match value {
            Value::Number(number) => *value = spelling(number.as_f64().unwrap()),
            Value::Array(items) => items.iter_mut().for_each(|item| respell(item, spelling)),
            Value::Object(members) => members.values_mut().for_each(|member| respell(member, spelling)),
            _ => {}
        }
    }

    #[test]
    fn every_number_is_read_however_it_is_spelled() {
        let branch = json!({"if": {"not": {"greater_than": 1.5}}, "then": [{"name": "a", "timeout": 9}]});
        let chain = json!({"sequence": [branch], "webhooks": [{"url": "", "retry_count": 1}]});
        let all =
            read(&json!({"chains": {"a": chain}, "hook_metadata": {"a": {"timeout_seconds_per_mb": 2}}})).unwrap();
        let spellings: [fn(f64) -> Value; 3] = [|n| n.into(), |n| n.to_string().into(), |n| format!(" {n:?} ").into()];
        for spelling in spellings {
            let mut written = all.clone();
            respell(&mut written, spelling);
            assert_eq!(read(&written).unwrap(), all);
        }
    }

    #[test]
    fn text_stays_text_and_other_values_are_refused() {
        let chain = json!({"description": "90", "sequence": ["90"], "when": {"equals": "90.0"}});
        assert_eq!(read(&json!({"chains": {"a": chain}})).unwrap()["chains"]["a"], chain);
        for value in [json!(90.5), json!("90.5"), json!("abc"), json!(""), json!(-1), json!(true), json!(1e10)] {
            assert!(read(&json!({"memory": {"ttl_days": value}})).is_err(), "{value}");
        }
        assert!(read(&json!({"memory": {"max_size_mb": "NaN"}})).is_err());
    }
}
