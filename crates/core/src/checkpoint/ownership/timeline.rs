//! Cuts a call at every snapshot that was taken while it was open, and knows who was running between each two.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use jiff::Timestamp;

use super::claim::{self, Claim, Doubt, Phase, Role, Subject, Verdict};
use crate::checkpoint::calls::LONGEST_CALL;
use crate::checkpoint::ending::{EARLIEST_START, LIKELY_START};
use crate::checkpoint::entry::Entry;
use crate::checkpoint::journal::{Journal, Record, RecordedCall, StoredPath};
use crate::checkpoint::snapshot::{Reader, Snapshot};
use crate::checkpoint::{Gap, Overlap, database};

pub(super) struct Timeline {
    /// What was known of the call's scope after each record, from its own first to its own last.
    pub(super) moments: Vec<Moment>,
    /// The call itself comes first.
    actors: Vec<Actor>,
}

pub(super) struct Moment {
    pub(super) state: Snapshot,
    pub(super) time: Timestamp,
    /// When all of the project had last been looked at before this.
    last_walk: Timestamp,
}

struct Actor {
    call: Rc<RecordedCall>,
    /// It may answer for the changes that these moments show.
    moments: std::ops::RangeInclusive<usize>,
    named: BTreeSet<StoredPath>,
    foreign: BTreeSet<StoredPath>,
    unsure: BTreeSet<StoredPath>,
}

impl Timeline {
    pub(super) fn of(reader: &Reader<'_>, journal: &Journal, call: &RecordedCall) -> Result<Self> {
        let began = call.open.checkpoint.time;
        let mut moments = vec![Moment { state: call.open.before.clone(), time: began, last_walk: began }];
        let (mut last_walk, mut ends) = (began, Vec::new());
        let mut ids: Vec<String> = call.open.beside.clone();
        for record in journal.records_within(call) {
            let (id, time, is_open) = (record.id().to_owned(), record.time(), matches!(record, Record::Open(_)));
            if let Record::Look(look) = &record
                && (look.state.tree.is_some() || look.id == call.open.checkpoint.id)
            {
                last_walk = last_walk.max(look.since);
            }
            if let Some(seen) = record.into_snapshot() {
                let state = brought_up_to_date(reader, &moments[moments.len() - 1].state, &call.open.before, &seen)?;
                moments.push(Moment { state, time, last_walk });
                last_walk = if seen.tree.is_some() { time } else { last_walk };
            }
            ends.push((id.clone(), is_open, time, moments.len() - 1));
            ids.push(id);
        }
        ids.sort();
        ids.dedup();
        let others = ids.iter().filter(|id| **id != call.open.checkpoint.id).filter_map(|id| journal.shared_call(id));
        let actor = |call: Rc<RecordedCall>| {
            let place = |wanted: bool, time: Timestamp| {
                let is_it = |(id, is_open, at, _): &&_| (id, *is_open, *at) == (&call.open.checkpoint.id, wanted, time);
                ends.iter().rfind(is_it).map(|(.., position)| *position)
            };
            let opened = place(true, call.open.checkpoint.time).unwrap_or(0);
            let closed = call.close.as_ref().map_or(Some(usize::MAX), |close| {
                place(false, close.time).or((close.time > began).then_some(usize::MAX))
            });
            let moments = opened + 1..=closed.unwrap_or(0);
            (!moments.is_empty() || !call.open.missing_folders.is_empty()).then(|| Actor::new(call, moments))
        };
        let actors = std::iter::once(Actor::new(Rc::new(call.clone()), 1..=usize::MAX))
            .chain(others.filter_map(actor))
            .collect();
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
        let (actor, mut claims) = (&self.actors[0], claims(superseded));
        let ours = claims.next().unwrap_or(Claim::None);
        let mut theirs = Claim::None;
        for (other, claim) in self.actors[1..].iter().zip(claims) {
            let is_tie = claim == ours && ours >= Claim::Possible;
            if is_tie && actor.gives_way_to(other) {
                return Verdict::Foreign;
            } else if !(is_tie && other.gives_way_to(actor)) {
                theirs = theirs.max(claim);
            }
        }
        // What is seen just before the start may have been changed at any time since the look before. That
        // makes it no more another call's.
        let Moment { time, last_walk, .. } = self.moments[moment];
        let started = actor.call.close.as_ref().and_then(|close| close.started);
        let may_be_early = started.is_some_and(|started| time < started && last_walk < started - LIKELY_START);
        match claim::decide(ours, theirs) {
            Verdict::Own if may_be_early => Verdict::Doubtful(Doubt::Timing),
            verdict => verdict,
        }
    }

    /// Whether another call's edit needed the folder at `path`, which then shows up after that call.
    pub(super) fn is_anothers_folder(&self, path: &Path) -> bool {
        self.actors[1..].iter().any(|actor| actor.call.open.missing_folders.iter().any(|folder| **folder == *path))
    }
}

impl Actor {
    fn new(call: Rc<RecordedCall>, moments: std::ops::RangeInclusive<usize>) -> Self {
        let named = call.open.named.iter().chain(&call.open.named_folders).chain(call.open.before.overrides.keys());
        let is_call = call.open.before.tree.is_some();
        // A whole checkpoint also has single files of crowded folders, which its call knows nothing of.
        let named = named.filter(|path| {
            !is_call
                || path.is_absolute()
                || !call.open.before.overrides.contains_key(*path)
                || call.open.named.contains(path)
        });
        let [foreign, unsure] = call.close.as_ref().map_or_else(Default::default, |close| {
            [&close.foreign, &close.unsure].map(|paths| paths.iter().cloned().collect())
        });
        Self { named: named.cloned().collect(), foreign, unsure, call, moments }
    }

    /// Whether a change that either could have made is `other`'s. Among one agent's calls it is that agent's in any
    /// case, and goes to the call whose end showed it.
    fn gives_way_to(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.call.open, &other.call.open);
        let end = |actor: &Self| actor.call.close.as_ref().map_or(Timestamp::MAX, |close| close.time);
        let is_sibling = ours.checkpoint.session == theirs.checkpoint.session && ours.subagent == theirs.subagent;
        match ours.facts.overlap {
            Overlap::Never => false,
            _ if is_sibling => (end(other), &theirs.checkpoint.id) < (end(self), &ours.checkpoint.id),
            Overlap::Siblings => false,
            Overlap::Any => theirs.facts.overlap != Overlap::Any,
        }
    }

    fn claim(&self, position: usize, phase: Phase, path: &Path, subject: Subject) -> Claim {
        let open = &self.call.open;
        let has_a_call = self.call.close.is_some() || open.checkpoint.operation.is_agents();
        if !self.moments.contains(&position) || !has_a_call || self.call.was_denied() {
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
        let Some(close) = &self.call.close else {
            let is_over = moment.time > self.call.open.checkpoint.time + LONGEST_CALL;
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
        state = Snapshot { overrides: state.overrides, ..seen.clone() };
        state.overrides.retain(|path, _| scope.overrides.contains_key(path));
        // Repositories outside the project are seen only by the calls that name them.
        let unseen = known.repositories.iter().filter(|(key, _)| {
            key.is_absolute() && !seen.overrides.keys().any(|overridden| key.starts_with(&**overridden))
        });
        for (key, nested) in
            unseen.filter(|(key, _)| scope.overrides.keys().any(|overridden| key.starts_with(&**overridden)))
        {
            state.repositories.entry(key.clone()).or_insert_with(|| nested.clone());
        }
    }
    let edited =
        seen.overrides.keys().filter(|path| scope.tree.is_some() && path.is_relative() && !path.starts_with(".git"));
    for path in scope.overrides.keys().chain(edited) {
        let entry = reader.find(seen, path)?;
        let is_unseen =
            entry.and_then(Entry::gap).is_some_and(|gap| gap == Gap::OutOfScope || !seen.overrides.contains_key(path));
        let is_in_scope =
            scope.overrides.contains_key(path) || reader.find(scope, path)?.is_none_or(|old| old.gap().is_none());
        if !is_unseen && is_in_scope {
            state.overrides.insert(path.clone(), entry);
        }
    }
    Ok(state)
}
