//! Which lines of the chains' logs are traces. They name no turn, but the activity log says which
//! turn had which command, and when.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use alfred_base::activity::{Item, Log, Record, names, records};
use alfred_base::text;
use alfred_core::{Project, log_file};
use anyhow::Result;

use super::traces::{Traces, is_fact};

/// Logs cut long texts short, so a line quotes a text if it has this many of its first bytes.
const START_LENGTH: usize = 60;
/// A shorter text turns up by chance, so it has to be a line's whole last field.
const TELLING_LENGTH: usize = 16;

pub(super) struct Lines<'a> {
    traces: &'a Traces<'a>,
    /// The forgotten turns' prompts, commands and errors, and how often they had each.
    own: BTreeMap<String, usize>,
    /// Those of other turns.
    others: BTreeSet<String>,
    /// The seconds in which the forgotten turns' hooks ran.
    seconds: Vec<RangeInclusive<i64>>,
}

impl<'a> Lines<'a> {
    pub(super) fn read(project: &Project, traces: &'a Traces<'a>) -> Result<Self> {
        let turns = traces.forgotten.iter().filter_map(|memory| memory.turn.as_ref());
        let own = turns.map(|turn| (text::one_line(&turn.prompt, 2 * START_LENGTH), 0)).collect();
        let mut lines = Self { traces, own, others: BTreeSet::new(), seconds: Vec::new() };
        if !lines.own.is_empty() {
            let mut bytes = Vec::new();
            for mut segment in Log::open(&project.state)?.segments {
                if !segment.ends_before(traces.since) {
                    segment.read_new(&mut bytes)?;
                    records(&bytes).flatten().for_each(|record| lines.add(&record));
                }
            }
        }
        Ok(lines)
    }

    fn add(&mut self, record: &Record<'_>) {
        let is_own = self.traces.is_turn(record.session_id, record.prompt_id);
        if is_own {
            let start = record.time.checked_sub(record.duration).unwrap_or(record.time);
            self.seconds.push(start.as_second()..=record.time.as_second());
        }
        for item in record.items().filter(|&item| is_fact(item)) {
            let Item::Note(name, text) = item else { continue };
            if is_own {
                // A failure repeats the command that the call's start has.
                let is_repeat = name == names::SUBJECT && record.note(names::TOOL_ERROR).is_some();
                *self.own.entry(text.to_owned()).or_default() += usize::from(!is_repeat);
            } else if !self.others.contains(text) {
                self.others.insert(text.to_owned());
            }
        }
    }

    /// Whether `line` is to go. If another turn had the same text, only lines from the seconds of a
    /// forgotten turn go, and no more of them than it had calls.
    pub(super) fn take(&mut self, line: &str) -> bool {
        if self.traces.quotes_note(line) {
            return true;
        }
        let best = self.own.keys().map(|text| quoted_length(line, text)).max().unwrap_or(0);
        if best == 0 {
            return false;
        }
        let time = log_file::time_of(line);
        let best_other = self.others.iter().map(|text| quoted_length(line, text)).max().unwrap_or(0);
        if best != best_other {
            return best > best_other && time.is_none_or(|time| time >= self.traces.since);
        }
        let is_then = time.is_some_and(|time| self.seconds.iter().any(|seconds| seconds.contains(&time.as_second())));
        let left = self.own.iter_mut().find(|(text, left)| is_then && **left > 0 && quoted_length(line, text) == best);
        left.map(|(_, left)| *left -= 1).is_some()
    }
}

/// How many bytes of `text` the line quotes, or 0 if too few to tell.
fn quoted_length(line: &str, text: &str) -> usize {
    if text.len() < TELLING_LENGTH {
        let is_last_field = line.strip_suffix(text).is_some_and(|rest| rest.ends_with(" | "));
        return if is_last_field { text.len() } else { 0 };
    }
    let at = line.find(&text[..text.floor_char_boundary(START_LENGTH)]);
    at.map_or(0, |at| line[at..].bytes().zip(text.bytes()).take_while(|(ours, theirs)| ours == theirs).count())
}
