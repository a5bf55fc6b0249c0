//! What happened in each conversation: the history's turns, with the log's events among their steps.

use std::cmp::Reverse;
use std::collections::HashSet;

use alfred_base::activity::{Item, names};
use alfred_core::checkpoint::{LineCounts, TurnFilter, Undone, turn_id};
use alfred_router::{Run, history};
use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::diffs::{Budget, Diff};
use super::moment::{Moment, Work, is_notable};
use crate::stats::{CallKey, Filter, Named, Tail};

/// These keep the page to a size that opens at once and can be sent by mail.
const MOST_EVENTS: usize = 2000;
const MOST_TURNS: usize = 200;

#[derive(Serialize)]
pub(super) struct Timeline {
    /// The newest first.
    turns: Vec<Turn>,
    totals: Totals,
    /// Whether older turns or events were left out.
    is_cut: bool,
}

#[derive(Default, Serialize)]
struct Turn {
    id: String,
    /// Empty for the events outside any conversation.
    session: String,
    prompt: String,
    /// `None` if the history has no step of it.
    work: Option<Work>,
    #[serde(flatten)]
    lines: LineCounts,
    /// Oldest first, and never none.
    moments: Vec<Moment>,
    diff: Option<Diff>,
}

/// Of the turns on the page.
#[derive(Serialize)]
struct Totals {
    changing_turns: usize,
    files: usize,
    #[serde(flatten)]
    lines: LineCounts,
    changing_steps: usize,
    undone_steps: usize,
}

impl Timeline {
    pub(super) fn read(run: &Run, since: Option<Timestamp>, warnings: &mut Vec<String>) -> Result<Self> {
        let (mut turns, has_more_events) = logged_turns(run, since)?;
        let filter = TurnFilter { since, limit: Some(MOST_TURNS + 1), ..TurnFilter::default() };
        let mut history = run.history(&filter).unwrap_or_else(|error| {
            warnings.push(format!("the timeline lacks its changes: {error:#}"));
            Vec::new()
        });
        let is_cut = has_more_events || history.len() > MOST_TURNS;
        history.truncate(MOST_TURNS);
        history.retain(|recorded| !recorded.steps.is_empty());
        history.iter().for_each(|recorded| turns.entry(&recorded.id).add(recorded));

        let mut turns = Vec::from_iter(turns.entries.into_iter().map(|(id, turn)| Turn { id, ..turn }));
        turns.reverse();
        turns.sort_by_key(|turn| Reverse(turn.moments[0].time));
        Ok(Self { turns, totals: Totals::of(&history), is_cut })
    }

    /// The newest turns come first, should there not be room for all.
    pub(super) fn add_diffs(&mut self, run: &Run) {
        let mut budget = Budget::default();
        for turn in self.turns.iter_mut().filter(|turn| turn.work.is_some()) {
            turn.diff = Some(budget.diff_of(run, &turn.id));
        }
    }
}

/// The latest notable events by the id of their turn, and whether there are more.
fn logged_turns(run: &Run, since: Option<Timestamp>) -> Result<(Named<Turn>, bool)> {
    let (filter, mut ran) = (Filter { since, ..Filter::default() }, HashSet::new());
    let mut entries = Tail::open(&run.project)?.read(MOST_EVENTS + 1, |record| {
        ran.extend(record.items().filter_map(|item| match item {
            Item::Note(names::RAN, call) => Some(CallKey::new(record.session_id, call)),
            _ => None,
        }));
        filter.accepts(record) && is_notable(record)
    })?;
    let has_more = entries.drain(..entries.len().saturating_sub(MOST_EVENTS)).count() > 0;
    let mut turns = Named::<Turn>::default();
    for mut entry in entries {
        let turn = turns.entry(&turn_id(&entry.session, &entry.prompt_id));
        turn.session.clone_from(&entry.session);
        if let Some(prompt) = entry.notes.get(names::PROMPT).filter(|_| turn.prompt.is_empty()) {
            turn.prompt.clone_from(prompt);
        }
        let ended = std::mem::take(&mut entry.ran);
        let moment = Moment::new(entry, |call| ran.contains(call));
        // A call's end is an event of its own, but belongs in the call's row.
        match turn.moments.iter_mut().rfind(|call| call.is_ended_by(&moment, &ended)) {
            Some(call) => call.end_with(moment),
            None => turn.moments.push(moment),
        }
    }
    Ok((turns, has_more))
}

impl Turn {
    fn add(&mut self, recorded: &history::Turn) {
        self.session.clone_from(&recorded.session);
        if !recorded.prompt.is_empty() {
            self.prompt.clone_from(&recorded.prompt);
        }
        self.lines = recorded.lines;
        let has_changes = recorded.steps.iter().any(history::Step::has_changes);
        self.work = Some(Work::new(&recorded.id, recorded.state, has_changes, &recorded.changes));
        for step in &recorded.steps {
            let logged = self.moments.iter().position(|moment| moment.checkpoint.as_ref() == Some(&step.id));
            let place = logged.unwrap_or_else(|| {
                self.moments.push(Moment::of_step(step));
                self.moments.len() - 1
            });
            self.moments[place].set_step(step);
        }
        self.moments.sort_by_key(|moment| moment.time);
    }
}

impl Totals {
    fn of(history: &[history::Turn]) -> Self {
        let changing = || history.iter().flat_map(|turn| &turn.steps).filter(|step| step.has_changes());
        let files = history.iter().flat_map(|turn| &turn.changes).map(|file| (&file.worktree, &file.path));
        Self {
            changing_turns: history.iter().filter(|turn| turn.steps.iter().any(history::Step::has_changes)).count(),
            files: HashSet::<_>::from_iter(files).len(),
            lines: history.iter().map(|turn| turn.lines).sum(),
            changing_steps: changing().count(),
            undone_steps: changing().filter(|step| step.state == Undone::Wholly).count(),
        }
    }
}
