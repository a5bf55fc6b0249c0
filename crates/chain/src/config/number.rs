//! Whole numbers as the shell executor took them: `5`, `5.0` or `"5"`.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

pub(super) fn whole<'de, D: Deserializer<'de>, T: From<u32>>(deserializer: D) -> Result<T, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    match number.filter(|number| number.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(number)) {
        Some(number) => Ok((number as u32).into()),
        None => Err(D::Error::custom(format_args!("expected a whole number from 0 up, not {value}"))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_whole_numbers_are_taken_however_they_are_written() {
        for value in [json!(5), json!(5.0), json!("5")] {
            assert_eq!(whole::<_, u32>(value).unwrap(), 5);
        }
        for value in [json!(0.5), json!(-1), json!("NaN"), json!(true), json!(1e10)] {
            assert!(whole::<_, u32>(value).is_err());
        }
    }
}
