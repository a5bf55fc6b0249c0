//! One event as one line of tab-separated fields, which reads several times faster than JSON.
//!
//! ```text
//! ␞time_ms  event  session  prompt  tool  microseconds  item…⏎
//! item:  N name text  |  C name number  |  F cause  |  status microseconds chain step detail
//! ```
//!
//! No field holds a control character, so nothing is escaped. As in a JSON text sequence (RFC 7464),
//! the opening mark keeps a line that a full disk cut short from spoiling the next one.

use std::fmt::Write;
use std::time::Duration;

use bstr::ByteSlice;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Summary;
use crate::text;

const OPENING: u8 = 0x1e;
/// Characters kept of a name or an id.
const NAME_LIMIT: usize = 128;

/// One event, borrowed from the log's bytes.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// When the event ended.
    pub time: Timestamp,
    pub event: &'a str,
    pub session_id: &'a str,
    pub prompt_id: &'a str,
    pub tool: &'a str,
    pub duration: Duration,
    items: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Item<'a> {
    Step(Step<'a>),
    Note(&'a str, &'a str),
    Count(&'a str, f64),
    Fault(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step<'a> {
    pub chain: &'a str,
    pub name: &'a str,
    pub status: StepStatus,
    pub duration: Duration,
    /// The reason for a decision, a failure or a skip. Failures are grouped by what precedes its first colon.
    pub detail: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Passed,
    Asked,
    Blocked,
    Failed,
    TimedOut,
    /// Its circuit breaker is open.
    Skipped,
}

impl StepStatus {
    pub(super) const ALL: [Self; 6] =
        [Self::Passed, Self::Asked, Self::Blocked, Self::Failed, Self::TimedOut, Self::Skipped];

    /// Whether the step ran and had no objection but a question.
    pub fn has_passed(self) -> bool {
        matches!(self, Self::Passed | Self::Asked)
    }

    pub fn is_objection(self) -> bool {
        matches!(self, Self::Asked | Self::Blocked)
    }

    /// A step that asks or blocks has done its job, and one that is skipped has not run.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut)
    }

    fn tag(self) -> &'static str {
        match self {
            Self::Passed => "p",
            Self::Asked => "a",
            Self::Blocked => "b",
            Self::Failed => "f",
            Self::TimedOut => "t",
            Self::Skipped => "s",
        }
    }
}

/// The records in some whole lines of the log, with `None` for each line that is damaged.
pub fn records(bytes: &[u8]) -> impl DoubleEndedIterator<Item = Option<Record<'_>>> {
    bytes.lines().map(|line| {
        let start = memchr::memrchr(OPENING, line)? + 1;
        Record::decode(str::from_utf8(&line[start..]).ok()?)
    })
}

/// Those of [`records`] that are of `event`, found without decoding the others.
pub fn records_of<'a>(bytes: &'a [u8], event: &str) -> Vec<Record<'a>> {
    let around = |at: usize| {
        let start = memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |newline| newline + 1);
        records(&bytes[start..]).next()?.filter(|record| record.event == event)
    };
    memchr::memmem::find_iter(bytes, &format!("\t{event}\t")).filter_map(around).collect()
}

impl<'a> Record<'a> {
    /// What the steps reported, in order, as far as the line makes sense.
    pub fn items(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        items(self.items)
    }

    pub fn steps(&self) -> impl Iterator<Item = Step<'a>> + use<'a> {
        self.items().filter_map(|item| match item {
            Item::Step(step) => Some(step),
            _ => None,
        })
    }

    pub fn note(&self, wanted: &str) -> Option<&'a str> {
        self.items().find_map(|item| match item {
            Item::Note(name, text) if name == wanted => Some(text),
            _ => None,
        })
    }

    /// Whether the event had a fault, or a step that failed or timed out.
    pub fn has_failure(&self) -> bool {
        self.items().any(|item| match item {
            Item::Step(step) => step.status.is_failure(),
            Item::Fault(_) => true,
            Item::Note(..) | Item::Count(..) => false,
        })
    }

    fn decode(line: &'a str) -> Option<Self> {
        let mut fields = Fields(line);
        Some(Self {
            time: Timestamp::from_millisecond(fields.next()?.parse().ok()?).ok()?,
            event: fields.next()?,
            session_id: fields.next()?,
            prompt_id: fields.next()?,
            tool: fields.next()?,
            duration: fields.duration()?,
            items: fields.0,
        })
    }
}

/// The items that [`Line::item`] has written.
pub(super) fn items(line: &str) -> impl Iterator<Item = Item<'_>> {
    let mut fields = Fields(line);
    std::iter::from_fn(move || fields.item())
}

/// The rest of a line, in which every field ends in a tab.
struct Fields<'a>(&'a str);

impl<'a> Fields<'a> {
    fn next(&mut self) -> Option<&'a str> {
        // Fields are too short for a vectorised search to pay for its start.
        let end = self.0.bytes().position(|byte| byte < b' ')?;
        let field = &self.0[..end];
        self.0 = &self.0[end + 1..];
        Some(field)
    }

    fn duration(&mut self) -> Option<Duration> {
        self.next()?.parse().ok().map(Duration::from_micros)
    }

    fn item(&mut self) -> Option<Item<'a>> {
        Some(match self.next()? {
            "N" => Item::Note(self.next()?, self.next()?),
            "C" => Item::Count(self.next()?, self.next()?.parse().ok()?),
            "F" => Item::Fault(self.next()?),
            tag => Item::Step(Step {
                status: StepStatus::ALL.into_iter().find(|status| status.tag() == tag)?,
                duration: self.duration()?,
                chain: self.next()?,
                name: self.next()?,
                detail: self.next()?,
            }),
        })
    }
}

/// The line for one event, with each text cut to `text_limit` characters.
pub(super) fn encode<'a>(
    time: Timestamp,
    summary: &Summary<'_>,
    items: impl Iterator<Item = Item<'a>>,
    text_limit: usize,
) -> String {
    let mut line = Line(char::from(OPENING).into());
    line.number(time.as_millisecond());
    line.name(summary.event).name(summary.session_id).name(summary.prompt_id).name(summary.tool);
    line.number(summary.duration.as_micros());
    items.for_each(|item| line.item(item, text_limit));
    line.0 + "\n"
}

#[derive(Debug, Default)]
pub(super) struct Line(pub(super) String);

impl Line {
    pub(super) fn item(&mut self, item: Item<'_>, text_limit: usize) {
        match item {
            Item::Note(name, text) => self.name("N").name(name).text(text, text_limit),
            Item::Count(name, number) => self.name("C").name(name).number(number),
            Item::Fault(cause) => self.name("F").text(cause, text_limit),
            Item::Step(step) => {
                self.name(step.status.tag()).number(step.duration.as_micros());
                self.name(step.chain).name(step.name).text(step.detail, text_limit)
            }
        };
    }

    fn number(&mut self, number: impl std::fmt::Display) -> &mut Self {
        let _ = write!(self.0, "{number}\t");
        self
    }

    fn name(&mut self, name: &str) -> &mut Self {
        self.text(name, NAME_LIMIT)
    }

    fn text(&mut self, text: &str, limit: usize) -> &mut Self {
        if text.len() <= limit && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            self.0 += text;
        } else {
            self.0 += &text::one_line(text, limit);
        }
        self.0.push('\t');
        self
    }
}
