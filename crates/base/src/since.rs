//! The value of `--since`.

use jiff::civil::DateTime;
use jiff::{Span, Timestamp, ZonedDateTime};

/// A length of time back from `now` (`90m`, `2 days`), a local date or time, or an RFC 3339 time.
pub fn parse_since(text: &str, now: &ZonedDateTime) -> Result<Timestamp, String> {
    let back = |span: Span| now.checked_sub(span.abs());
    let local = |time: DateTime| time.to_zoned_datetime(now.time_zone().clone());
    let zoned = match text {
        "today" => now.start_of_day(),
        "yesterday" => now.yesterday().and_then(|day| day.start_of_day()),
        _ => match text.parse() {
            Ok(timestamp) => return Ok(timestamp),
            Err(_) => text.parse().and_then(back).or_else(|_| text.parse().and_then(local)),
        },
    };
    zoned.map(|zoned| zoned.timestamp()).map_err(|_| {
        "expected a length of time (30m, 2h, 7d), today, yesterday, or a date (2027-01-31, \"2027-01-31 14:00\")"
            .to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_and_dates_count_in_the_local_zone() {
        let now: ZonedDateTime = "2027-03-10T12:00+09:00[+09:00]".parse().unwrap();
        for (text, expected) in [
            ("90m", "2027-03-10T01:30:00Z"),
            ("7d", "2027-03-03T03:00:00Z"),
            ("2 hours ago", "2027-03-10T01:00:00Z"),
            ("today", "2027-03-09T15:00:00Z"),
            ("yesterday", "2027-03-08T15:00:00Z"),
            ("2027-03-01", "2027-02-28T15:00:00Z"),
            ("2027-03-01 14:00", "2027-03-01T05:00:00Z"),
            ("2027-03-01T14:00:00-01:00", "2027-03-01T15:00:00Z"),
        ] {
            assert_eq!(parse_since(text, &now).unwrap().to_string(), expected, "{text}");
        }
        for text in ["", "7", "soon", "2027-13-01", "99999y"] {
            assert!(parse_since(text, &now).unwrap_err().contains("7d"), "{text}");
        }
    }
}
