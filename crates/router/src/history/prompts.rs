//! What the activity log knows of turns: their prompts, without secrets, and the memories that they were given.
//! `memory forget` blanks a prompt there, and no other copy is kept.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::Path;

use alfred_base::activity::{Item, Log, Record, names, records, records_of};
use alfred_base::text;
use alfred_core::checkpoint::{Checkpoint, TurnFilter};
use alfred_protocol::EventName;
use jiff::{SignedDuration, Timestamp};

use super::trees::Tree;
use super::turn::{Recalled, Turn};
use crate::run::Run;

/// A turn's prompt is looked for this long before its first step.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24);
const SUMMARY_LENGTH: usize = 200;

/// Goes back through one log.
struct Reading<'a> {
    turns: &'a mut Vec<Turn>,
    /// By session, the turns whose prompts may still come, and the times of their first steps.
    awaited: HashMap<String, Vec<Timestamp>>,
    /// By prompt id, their places in `turns`.
    places: HashMap<String, Vec<usize>>,
}

impl Run {
    /// By id, the turns of `calls`, with nothing but their prompts. What cannot be read is left out.
    pub fn prompts_of<'c>(&self, calls: impl Iterator<Item = &'c Checkpoint>) -> HashMap<String, Turn> {
        let known: HashMap<(&str, &str), &Checkpoint> =
            calls.map(|call| ((&*call.session, &*call.prompt), call)).collect();
        let new = |call: &Checkpoint| Turn::new(&call.client, &call.session, &call.prompt, call.time);
        let mut turns = Vec::from_iter(known.into_values().map(new));
        if !turns.is_empty() {
            let _ = self.add_what_was_said(&self.trees(), &mut turns, None);
        }
        turns.into_iter().filter(|turn| !turn.prompt.is_empty()).map(|turn| (turn.id.clone(), turn)).collect()
    }

    /// Fills in `turns`. With a `filter`, it adds those turns without a step that pass it and were given memories.
    pub(super) fn add_what_was_said(
        &self,
        trees: &[Tree],
        turns: &mut Vec<Turn>,
        filter: Option<&TurnFilter>,
    ) -> io::Result<()> {
        // A turn may have begun in the main checkout, before it entered a worktree.
        let states =
            BTreeSet::from_iter(trees.iter().map(|tree| &tree.project.state).chain([&self.project.workspace_state]));
        let with_steps = turns.len();
        let starts = Vec::from_iter(turns.iter().map(|turn| turn.time));
        let oldest = starts.iter().min().copied();
        let kept = SignedDuration::from_hours(24 * i64::from(self.settings().checkpoints.keep_days));
        let floor = filter.map(|filter| {
            let of_listed = oldest.filter(|_| filter.limit.is_some_and(|limit| with_steps >= limit));
            let of_kept = Timestamp::now().checked_sub(kept).ok();
            filter.since.max(of_listed).max(of_kept).unwrap_or(Timestamp::MIN)
        });
        let mut had_checkpoints = BTreeSet::new();
        for state in states {
            let mut reading = Reading::of(turns, &starts);
            visit_newest_first(state, filter.is_none(), |record| {
                let takes_more = floor.is_some_and(|floor| record.time >= floor);
                let is_wanted = takes_more
                    && filter
                        .and_then(|filter| filter.session.as_ref())
                        .is_none_or(|start| record.session_id.starts_with(start));
                let place = reading.place_of(&record);
                if place.is_none_or(|place| place >= with_steps)
                    && is_wanted
                    && record.note(names::CHECKPOINT).is_some()
                {
                    had_checkpoints.insert(record.prompt_id.to_owned());
                }
                let is_new = is_wanted && !record.prompt_id.is_empty() && record.note(names::MEMORIES).is_some();
                let new = || {
                    Turn::new(
                        record.note(names::CLIENT).unwrap_or_default(),
                        record.session_id,
                        record.prompt_id,
                        record.time,
                    )
                };
                let place = place.or_else(|| is_new.then(|| reading.add(new())));
                if place.is_some() || record.event == EventName::UserPromptSubmit.as_str() {
                    reading.learn(place, &record);
                }
                takes_more
                    || !reading.awaited.is_empty() && oldest.is_some_and(|oldest| record.time > oldest - LONGEST_WAIT)
            })?;
        }
        // A turn that had checkpoints did have steps, which are older than those listed or have been pruned. One
        // without a prompt is a hand-over after a compaction.
        turns.retain(|turn| {
            !turn.steps.is_empty() || !turn.prompt.is_empty() && !had_checkpoints.contains(&turn.prompt_id)
        });
        Ok(())
    }

    /// Leaves out the memories that have been forgotten since.
    pub(super) fn add_recalled_texts(&self, turns: &mut [Turn]) {
        let memories = self.memories();
        for turn in turns {
            turn.recalled.retain_mut(|recalled| {
                recalled.summary = match memories.get(&recalled.id) {
                    Ok(Some(memory)) => text::one_line(&memory.summary, SUMMARY_LENGTH),
                    Ok(None) => return false,
                    Err(error) => format!("(cannot be read: {error})"),
                };
                true
            });
        }
    }
}

impl<'a> Reading<'a> {
    fn of(turns: &'a mut Vec<Turn>, starts: &[Timestamp]) -> Self {
        let (mut awaited, mut places) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (place, turn) in turns.iter().enumerate() {
            places.entry(turn.prompt_id.clone()).or_default().push(place);
            if let Some(start) = starts.get(place).filter(|_| turn.prompt.is_empty()) {
                awaited.entry(turn.session.clone()).or_default().push(*start);
            }
        }
        Self { turns, awaited, places }
    }

    fn place_of(&self, record: &Record<'_>) -> Option<usize> {
        self.places.get(record.prompt_id)?.iter().copied().find(|place| self.turns[*place].session == record.session_id)
    }

    fn add(&mut self, turn: Turn) -> usize {
        self.places.entry(turn.prompt_id.clone()).or_default().push(self.turns.len());
        self.turns.push(turn);
        self.turns.len() - 1
    }

    /// `place` is that of the record's turn.
    fn learn(&mut self, place: Option<usize>, record: &Record<'_>) {
        for item in record.items() {
            match (item, place) {
                (Item::Note(names::PROMPT, prompt), _) => {
                    // What is typed while the agent works comes under the same id, so the oldest counts.
                    if let Some(turn) = place.map(|place| &mut self.turns[place]) {
                        (turn.prompt, turn.time) = (prompt.trim().to_owned(), turn.time.min(record.time));
                    }
                    let is_over = |starts: &mut Vec<Timestamp>| {
                        starts.retain(|start| *start < record.time);
                        starts.is_empty()
                    };
                    if self.awaited.get_mut(record.session_id).is_some_and(is_over) {
                        self.awaited.remove(record.session_id);
                    }
                }
                (Item::Note(names::MEMORIES, ids), Some(place)) => {
                    let recalled = &mut self.turns[place].recalled;
                    for id in ids.split_whitespace() {
                        let is_new = recalled.iter().all(|known| known.id != id);
                        recalled.extend(is_new.then(|| Recalled { id: id.to_owned(), summary: String::new() }));
                    }
                }
                _ => {}
            }
        }
    }
}

/// For as long as `visit` says to go on.
fn visit_newest_first(state: &Path, only_prompts: bool, mut visit: impl FnMut(Record<'_>) -> bool) -> io::Result<()> {
    for segment in Log::open(state)?.segments.iter().rev() {
        let bytes = segment.map()?;
        let goes_on = match only_prompts {
            true => records_of(&bytes, EventName::UserPromptSubmit.as_str()).into_iter().rev().all(&mut visit),
            false => records(&bytes).rev().flatten().all(&mut visit),
        };
        if !goes_on {
            break;
        }
    }
    Ok(())
}
