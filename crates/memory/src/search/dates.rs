//! The days that a query names, as in "what did we change on 3 May" or "last week".

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

#[rustfmt::skip]
const MONTHS: &[&str] = &[
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
];
const DAY: i64 = 24 * 60 * 60;
/// How far back a month without a year is looked for.
const YEARS_BACK: i16 = 10;

/// Spans of seconds. Each starts a day early, for time zones, and ends three days late, because
/// things are often talked about a little after they happen.
pub(super) fn named_periods(query: &str, now: Timestamp) -> Vec<Range<i64>> {
    let query = query.to_ascii_lowercase();
    let words: Vec<&str> = query.split([' ', ',', '.', '?', '!']).filter(|word| !matches!(*word, "" | "of")).collect();
    let word = |at: Option<usize>| at.and_then(|at| words.get(at)).copied().unwrap_or_default();
    let days_ago = |days: i64| now.as_second() - days * DAY;
    let mut periods = Vec::new();
    for (at, &current) in words.iter().enumerate() {
        let (before, after) = (word(at.checked_sub(1)), word(Some(at + 1)));
        match (before, current) {
            (_, "yesterday") => periods.push(days_ago(2)..days_ago(0)),
            ("last", "week") => periods.push(days_ago(14)..days_ago(1)),
            ("last", "month") => periods.push(days_ago(62)..days_ago(1)),
            _ if current.len() == 10 && current.contains('-') => {
                periods.extend(current.parse().ok().and_then(|date| period(date, date)));
            }
            _ => {}
        }
        let Some(month) = (1..).zip(MONTHS).find_map(|(month, name)| (*name == current).then_some(month)) else {
            continue;
        };
        let day = day_of(before).or(day_of(after));
        let year = year_of(after).or(day_of(after).and(year_of(word(Some(at + 2)))));
        if current == "may" && day.is_none() && year.is_none() && before != "in" {
            continue;
        }
        let this_year = Offset::UTC.to_datetime(now).year();
        let years = year.map_or(this_year - YEARS_BACK..=this_year, |year| year..=year);
        periods.extend(years.filter_map(|year| {
            let first = Date::new(year, month, day.unwrap_or(1)).ok()?;
            period(first, if day.is_some() { first } else { first.last_of_month() })
        }));
    }
    periods
}

fn period(first: Date, last: Date) -> Option<Range<i64>> {
    let second = |date: Date| Some(Offset::UTC.to_timestamp(date.at(0, 0, 0, 0)).ok()?.as_second());
    Some(second(first.yesterday().ok()?)?..second(last.checked_add(4.days()).ok()?)?)
}

fn day_of(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|suffix| word.strip_suffix(suffix));
    digits.unwrap_or(word).parse().ok().filter(|day| (1..=31).contains(day))
}

fn year_of(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1970..2200).contains(year))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_as_people_write_them() {
        let now: Timestamp = "2025-06-20T12:00:00Z".parse().unwrap();
        let third_of_may = "2025-05-03T15:00:00Z".parse::<Timestamp>().unwrap().as_second();
        let covers = |query| named_periods(query, now).iter().any(|period| period.contains(&third_of_may));
        for query in ["on 3 May, 2025?", "May 3rd", "the 3rd of May", "in May", "2025-05-03", "last month"] {
            assert!(covers(query), "{query}");
        }
        for query in ["it may fail", "May 2024", "20 May", "31 February", "yesterday", "last week"] {
            assert!(!covers(query), "{query}");
        }
    }
}
