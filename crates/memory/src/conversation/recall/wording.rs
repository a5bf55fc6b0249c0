//! Memories as the model reads them, and the line that tells the user.

use alfred_base::text;

use super::{Chosen, Limits};
use crate::memory::{Memory, TurnEnd};
use crate::search::{Gist, Query};
use crate::turn::injected::{CLOSING, FRAME, INDENT, OPENING};

/// The bytes that one memory may take, and the fewest that are worth showing.
const LONGEST_ENTRY: usize = 720;
const SHORTEST_ENTRY: usize = 160;
/// For a memory that comes with its revision.
const REVISED_ENTRY: usize = 320;
/// Room for an entry's id, age and marks.
const LABEL_LENGTH: usize = 100;
/// The characters that a request gets when the conclusion needs the room.
const SHORT_REQUEST: usize = 100;
const TITLE_LENGTH: usize = 60;

#[derive(Clone, Debug)]
pub struct Recalled {
    /// For the model.
    pub context: String,
    /// For the user: what the first memory is about, its age, and whether it is undone.
    pub title: String,
    pub ids: Vec<String>,
    /// That of the most relevant.
    pub relevance: f64,
    pub(super) digests: Vec<i64>,
    limits: Limits,
}

impl Recalled {
    pub(super) fn new(limits: Limits) -> Self {
        let (title, ids, digests) = Default::default();
        Self { context: format!("{OPENING}\n{FRAME}\n"), title, ids, relevance: 0.0, digests, limits }
    }

    /// Adds the `entry` of `memory`, if the limits leave room for it.
    pub(super) fn push(&mut self, memory: &Memory, entry: &str) -> bool {
        if entry.len() > self.room() || self.ids.len() >= self.limits.memories {
            return false;
        }
        if self.ids.is_empty() {
            let subject = text::one_line(memory.turn.as_ref().map_or(&memory.text, |turn| &turn.prompt), TITLE_LENGTH);
            let mark = memory.undone_mark().map(|mark| format!(", {mark}")).unwrap_or_default();
            self.title = format!("\"{subject}\" ({}{mark})", text::ago(memory.time));
        }
        self.context += entry;
        self.ids.push(memory.id.clone());
        self.digests.push(memory.digest());
        true
    }

    /// Closes the frame after `details`. `None` if no memory is in it.
    pub(super) fn finish(mut self, details: &str) -> Option<Self> {
        self.context.extend([details, CLOSING]);
        (!self.ids.is_empty()).then_some(self)
    }

    fn room(&self) -> usize {
        self.limits.bytes.saturating_sub(self.context.len() + CLOSING.len())
    }
}

/// The most relevant of `chosen` that fit, newest first.
pub(super) fn of_chosen(mut chosen: Vec<Chosen>, query: &Query, limits: Limits) -> Option<Recalled> {
    let mut recalled = Recalled::new(limits);
    chosen.sort_by(|a, b| b.relevance.total_cmp(&a.relevance));
    chosen.truncate(limits.memories.min(recalled.room() / (SHORTEST_ENTRY + LABEL_LENGTH)).max(1));
    chosen.sort_by_key(|chosen| std::cmp::Reverse((chosen.reading.memory.time, chosen.reading.key)));
    for (place, Chosen { reading, relevance, is_revised }) in chosen.iter().enumerate() {
        let share = (recalled.room() / (chosen.len() - place)).saturating_sub(LABEL_LENGTH);
        let length = share.clamp(SHORTEST_ENTRY, if *is_revised { REVISED_ENTRY } else { LONGEST_ENTRY });
        let entry = entry(&reading.memory, &reading.gist, query, reading.gist.remark_on(query), *is_revised, length);
        // What is older is never shown without what may have revised it.
        if !recalled.push(&reading.memory, &entry) {
            break;
        }
        recalled.relevance = recalled.relevance.max(*relevance);
    }
    recalled.finish("")
}

/// One line about `memory`, in place of its own text.
pub(in crate::conversation) fn of_line(memory: &Memory, line: &str, limits: Limits) -> Option<Recalled> {
    let mut recalled = Recalled::new(limits);
    recalled.push(memory, &format!("{}\n", contained(&format!("{}: {line}", label(memory)))));
    recalled.finish("")
}

fn label(memory: &Memory) -> String {
    format!("[{}] {}", text::one_line(&memory.id, usize::MAX), text::ago(memory.time))
}

/// The lines of one memory: its label, then about `length` bytes.
pub(super) fn entry(
    memory: &Memory,
    gist: &Gist,
    query: &Query,
    remark: Option<&str>,
    is_revised: bool,
    length: usize,
) -> String {
    let mut label = label(memory);
    let mut body = String::new();
    if let Some(turn) = &memory.turn {
        label.extend(memory.undone_mark().map(|mark| format!(", {mark} by the user")));
        label += if turn.outcome == TurnEnd::Completed { "" } else { ", unfinished" };
        let spare = length.saturating_sub(turn.conclusion.len());
        body = format!("Asked: {}", text::one_line(&gist.request, spare.max((length / 2).min(SHORT_REQUEST))));
        body.extend(remark.map(|remark| format!(" Then said: {}", text::one_line(remark, length / 3))));
    }
    label += if is_revised { ", perhaps revised above" } else { "" };
    let conclusion = gist.conclusion(query, length.saturating_sub(body.len()).max(length / 3));
    if !conclusion.is_empty() {
        body += if memory.turn.is_some() { " Answered: " } else { "" };
        body += if conclusion.starts_with("```") { "\n" } else { "" };
        body += &conclusion;
    }
    format!("{}\n", contained(&format!("{label}: {body}")))
}

/// A line that adds to the entries above it.
pub(super) fn detail(name: &str, text: &str) -> String {
    format!("{INDENT}{name}: {}\n", contained(text))
}

/// A memory's own text can neither close the frame nor pass for another entry.
fn contained(text: &str) -> String {
    let lines: Vec<&str> = text.split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']).collect();
    lines.join(&format!("\n{INDENT}")).replace("past-conversations>", "past conversations>")
}
