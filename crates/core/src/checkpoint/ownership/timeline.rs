//! Cuts a step at every snapshot that was taken while it was open, and knows who was running between each two.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::claim::{self, Claim, Phase, Role, Subject, Verdict};
use crate::checkpoint::calls::LONGEST_CALL;
use crate::checkpoint::ending::{EARLIEST_START, LIKELY_START};
use crate::checkpoint::entry::Entry;
use crate::checkpoint::journal::{Journal, Record, Step, StoredPath};
use crate::checkpoint::snapshot::{Reader, Snapshot};
use crate::checkpoint::{Gap, database};

pub(super) struct Timeline {
    /// What was known of the step's scope after each record, from its own first to its own last.
    pub(super) moments: Vec<Moment>,
    /// The step itself comes first.
    actors: Vec<Actor>,
}

pub(super) struct Moment {
    pub(super) state: Snapshot,
    time: Timestamp,
    /// When all of the project had last been looked at before this.
    last_walk: Timestamp,
}

struct Actor {
    step: Step,
    /// It may answer for the changes that these moments show.
    moments: std::ops::RangeInclusive<usize>,
    named: BTreeSet<StoredPath>,
    foreign: BTreeSet<StoredPath>,
    unsure: BTreeSet<StoredPath>,
}

impl Timeline {
    pub(super) fn of(reader: &Reader<'_>, journal: &Journal, step: &Step) -> Result<Self> {
        let began = step.open.checkpoint.time;
        let mut moments = vec![Moment { state: step.open.before.clone(), time: began, last_walk: began }];
        let (mut last_walk, mut ends) = (began, Vec::new());
        let mut ids: Vec<String> = step.open.beside.clone();
        for record in journal.records_within(step) {
            let (id, time, is_open) = match &record {
                Record::Open(open) => (open.checkpoint.id.clone(), open.checkpoint.time, true),
                Record::Close(close) => (close.id.clone(), close.time, false),
                Record::Look(look) => (look.id.clone(), look.time, false),
            };
            if let Some(seen) = record.into_snapshot() {
                let state = brought_up_to_date(reader, &moments[moments.len() - 1].state, &step.open.before, &seen)?;
                moments.push(Moment { state, time, last_walk });
                last_walk = if seen.tree.is_some() { time } else { last_walk };
            }
            ends.push((id.clone(), is_open, time, moments.len() - 1));
            ids.push(id);
        }
        ids.sort();
        ids.dedup();
        let others = ids.iter().filter(|id| **id != step.open.checkpoint.id).filter_map(|id| journal.step(id));
        let actor = |step: Step| {
            let place = |wanted: bool, time: Timestamp| {
                let is_it = |(id, is_open, at, _): &&_| (id, *is_open, *at) == (&step.open.checkpoint.id, wanted, time);
                ends.iter().rfind(is_it).map(|(.., position)| *position)
            };
            let opened = place(true, step.open.checkpoint.time).unwrap_or(0);
            let closed = step.close.as_ref().map_or(Some(usize::MAX), |close| {
                place(false, close.time).or((close.time > began).then_some(usize::MAX))
            });
            Actor::new(step, opened + 1..=closed.unwrap_or(0))
        };
        let actors = std::iter::once(Actor::new(step.clone(), 1..=usize::MAX)).chain(others.map(actor)).collect();
        Ok(Self { moments, actors })
    }

    /// Whose is the change of `path` that `moment` is the first to show. `is_last` says that no other follows.
    pub(super) fn verdict(&self, moment: usize, path: &Path, subject: Subject, is_last: bool) -> Verdict {
        let claims = |superseded| {
            self.actors.iter().map(move |actor| {
                let phase = actor.phase(&self.moments[moment], path, superseded);
                actor.claim(moment, phase, path, subject)
            })
        };
        // What was written after a call's end is the user's, unless another call can answer for it.
        let superseded = match is_last {
            _ if claims(Phase::NotRunning).any(|claim| claim >= Claim::Possible) => Phase::Running,
            true => Phase::NotRunning,
            false => Phase::Unsure,
        };
        let mut claims = claims(superseded);
        claim::decide(claims.next().unwrap_or(Claim::None), claims.max().unwrap_or(Claim::None))
    }

    /// Whether another step's edit needed the folder at `path`, which then shows up after that step.
    pub(super) fn is_anothers_folder(&self, path: &Path) -> bool {
        self.actors[1..].iter().any(|actor| actor.step.open.missing_folders.iter().any(|folder| **folder == *path))
    }
}

impl Actor {
    fn new(step: Step, moments: std::ops::RangeInclusive<usize>) -> Self {
        let named = step.open.named.iter().chain(&step.open.named_folders).chain(step.open.before.grafts.keys());
        let is_call = step.open.before.tree.is_some();
        // A whole checkpoint also has single files of crowded folders, which its call knows nothing of.
        let named = named.filter(|path| {
            !is_call
                || path.is_absolute()
                || !step.open.before.grafts.contains_key(*path)
                || step.open.named.contains(path)
        });
        let [foreign, unsure] = step.close.as_ref().map_or_else(Default::default, |close| {
            [&close.foreign, &close.unsure].map(|paths| paths.iter().cloned().collect())
        });
        Self { named: named.cloned().collect(), foreign, unsure, step, moments }
    }

    fn claim(&self, position: usize, phase: Phase, path: &Path, subject: Subject) -> Claim {
        let open = &self.step.open;
        let is_step = self.step.close.is_some() || open.checkpoint.operation.is_agents();
        if !self.moments.contains(&position) || !is_step || self.step.was_denied() {
            return Claim::None;
        }
        let role = match open.before.tree {
            _ if !open.checkpoint.operation.is_agents() => Role::Reversal,
            None => Role::Edit,
            Some(_) => Role::Command(&open.facts),
        };
        // Making `a/b` makes `a` too.
        let leads_to_named = || {
            self.named
                .range::<Path, _>((std::ops::Bound::Included(path), std::ops::Bound::Unbounded))
                .next()
                .is_some_and(|named| named.starts_with(path))
        };
        let names_its_log =
            || database::COMPANIONS.iter().any(|ending| self.named.contains(&*database::companion(path, ending)));
        let is_named =
            path.ancestors().any(|around| self.named.contains(around)) || leads_to_named() || names_its_log();
        claim::claim(role, phase, subject, is_named)
    }

    /// It is `superseded` if the call ended unseen, and whatever it did to `path` was written over afterwards.
    fn phase(&self, moment: &Moment, path: &Path, superseded: Phase) -> Phase {
        let Some(close) = &self.step.close else {
            let is_over = moment.time > self.step.open.checkpoint.time + LONGEST_CALL;
            return if is_over { Phase::NotRunning } else { Phase::Running };
        };
        let is_before = |slack| close.started.is_some_and(|started| moment.time < started - slack);
        if is_before(EARLIEST_START) || close.ended.is_some_and(|ended| moment.last_walk > ended) {
            Phase::NotRunning
        } else if self.foreign.contains(path) {
            // That was learnt from the time of its last change, which says nothing of those before.
            match close.ended {
                None => Phase::NotRunning,
                Some(ended) if moment.time > ended => superseded,
                Some(_) if close.started.is_some() || close.may_not_have_run => Phase::Unsure,
                Some(_) => Phase::Running,
            }
        } else if close.may_not_have_run || is_before(LIKELY_START) || self.unsure.contains(path) {
            Phase::Unsure
        } else if close.returned.is_some_and(|returned| moment.time > returned) {
            Phase::Returned
        } else {
            Phase::Running
        }
    }
}

/// What is `known` of all that `scope` covers, with what another record has `seen` of it.
fn brought_up_to_date(reader: &Reader<'_>, known: &Snapshot, scope: &Snapshot, seen: &Snapshot) -> Result<Snapshot> {
    let mut state = known.clone();
    if scope.tree.is_some() && seen.tree.is_some() {
        state = Snapshot { grafts: state.grafts, ..seen.clone() };
        state.grafts.retain(|path, _| scope.grafts.contains_key(path));
        // Repositories outside the project are seen only by the steps that name them.
        let unseen = known
            .repositories
            .iter()
            .filter(|(key, _)| key.is_absolute() && !seen.grafts.keys().any(|graft| key.starts_with(&**graft)));
        for (key, nested) in unseen.filter(|(key, _)| scope.grafts.keys().any(|graft| key.starts_with(&**graft))) {
            state.repositories.entry(key.clone()).or_insert_with(|| nested.clone());
        }
    }
    let edited = seen
        .grafts
        .keys()
        .filter(|path| scope.tree.is_some() && seen.tree.is_none() && path.is_relative() && !path.starts_with(".git"));
    for path in scope.grafts.keys().chain(edited) {
        let entry = reader.find(seen, path)?;
        let is_unseen =
            entry.and_then(Entry::gap).is_some_and(|gap| gap == Gap::OutOfScope || !seen.grafts.contains_key(path));
        let is_in_scope =
            scope.grafts.contains_key(path) || reader.find(scope, path)?.is_none_or(|old| old.gap().is_none());
        if !is_unseen && is_in_scope {
            state.grafts.insert(path.clone(), entry);
        }
    }
    Ok(state)
}
