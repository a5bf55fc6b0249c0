//! Names the later turns whose changes keep an undo from taking a file back.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashSet;

use super::select::Selected;
use super::{Reversals, Skipped};
use crate::checkpoint::entry::{self, Entry};
use crate::checkpoint::ownership::Judge;
use crate::checkpoint::snapshot::Snapshot;
use crate::checkpoint::turns::Touched;
use crate::checkpoint::{Checkpoint, merge};

/// The calls that an undo is about.
pub(super) struct Taken {
    ids: HashSet<String>,
    oldest: String,
    /// Each path's states before and after each of them, newest first.
    changes: BTreeMap<PathBuf, Vec<[Option<Entry>; 2]>>,
}

impl Taken {
    pub(super) fn of(selected: &[Selected]) -> Self {
        let ids = selected.iter().map(|selected| selected.call.open.checkpoint.id.clone());
        let mut changes: BTreeMap<PathBuf, Vec<_>> = BTreeMap::new();
        for file in selected.iter().flat_map(|selected| &selected.work.files) {
            changes.entry(file.path.clone()).or_default().push([file.before, file.after]);
        }
        Self { oldest: ids.clone().next_back().unwrap_or_default(), ids: ids.collect(), changes }
    }
}

/// What of a file's state stands in the way of an undo.
#[derive(PartialEq)]
enum Obstacle {
    Lines(Vec<(Range<usize>, Vec<u8>)>),
    Whole(Option<Entry>),
}

/// Going back from the present, the state of a conflicting file that has been reached.
struct Trace<'a> {
    left: &'a mut Skipped,
    state: Option<Entry>,
    own_changes: &'a [[Option<Entry>; 2]],
}

impl Judge<'_> {
    /// Goes back through the calls since the `taken` ones. One is a culprit if a file's obstacle differs before
    /// and after it, and the user is if it differs between two.
    pub(super) fn name_culprits(&self, taken: &Taken, current: &Snapshot, left: &mut [Skipped]) -> Result<()> {
        let (mut traces, mut in_git) = (Vec::new(), Vec::new());
        for left in left.iter_mut().filter(|left| left.is_conflict) {
            if let Some(own_changes) = taken.changes.get(&left.path) {
                traces.push(Trace { state: self.reader.find(current, &left.path)?, left, own_changes });
            } else if left.part.is_some() {
                in_git.push(left);
            }
        }
        if traces.is_empty() && in_git.is_empty() {
            return Ok(());
        }
        let paths = Vec::from_iter(traces.iter().map(|trace| trace.left.path.clone()));
        let (mut touched, mut reversals) = (Touched::open(self), Reversals::default());
        let later = self.journal.headings().take_while(|heading| heading.id != taken.oldest);
        for heading in later.filter(|heading| !taken.ids.contains(heading.id)) {
            let runs_git = || self.journal.read(heading).is_some_and(|call| call.open.facts.runs_git);
            let is_suspect = touched.may_have_changed(heading, &paths)? || !in_git.is_empty() && runs_git();
            let Some((call, work)) = is_suspect.then(|| self.read(heading)).transpose()?.flatten() else { continue };
            reversals.catch_up(self.journal, heading);
            let stands = |path: &Path| heading.operation.is_agents() && !reversals.covers(&call, path);
            for trace in &mut traces {
                let Ok(at) = work.files.binary_search_by(|file| file.path.cmp(&trace.left.path)) else { continue };
                let file = &work.files[at];
                trace.left.has_users_changes |= self.moves_obstacle(trace, [file.after, trace.state])?;
                if stands(&file.path) && self.moves_obstacle(trace, [file.before, file.after])? {
                    trace.left.blame(&call.open.checkpoint);
                }
                trace.state = file.before;
            }
            for left in in_git.iter_mut().filter(|left| stands(&left.path)) {
                let Some(repository) = work.repositories.iter().find(|repository| repository.label == left.path) else {
                    continue;
                };
                let changes = repository.describe_changes(self.reader, work.git_ends.each_ref(), false)?;
                if left
                    .part
                    .as_ref()
                    .is_some_and(|part| changes.iter().any(|change| change.contains(&format!("{part} "))))
                {
                    left.blame(&call.open.checkpoint);
                }
            }
        }
        for trace in &mut traces {
            trace.left.has_users_changes |= self.moves_obstacle(trace, [trace.own_changes[0][1], trace.state])?;
        }
        Ok(())
    }

    /// Whether what stands in the way of taking back any of the undo's own changes differs between two states.
    fn moves_obstacle(&self, trace: &Trace<'_>, [first, second]: [Option<Entry>; 2]) -> Result<bool> {
        for &change in trace.own_changes.iter().filter(|_| !entry::same(first, second)) {
            if self.obstacle(change, first)? != self.obstacle(change, second)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn obstacle(&self, [before, after]: [Option<Entry>; 2], state: Option<Entry>) -> Result<Obstacle> {
        let text = |end: Option<Entry>| end.map_or(Ok(None), |entry| self.reader.text(entry));
        Ok(match [text(after)?, text(before)?, text(state)?] {
            [Some(base), Some(ours), Some(theirs)] => Obstacle::Lines(merge::clashes(&base, [&ours, &theirs])?),
            _ => Obstacle::Whole(state),
        })
    }
}

impl Skipped {
    fn blame(&mut self, call: &Checkpoint) {
        if self.later_calls.iter().all(|known| (&known.session, &known.prompt) != (&call.session, &call.prompt)) {
            self.later_calls.push(call.clone());
        }
    }
}
