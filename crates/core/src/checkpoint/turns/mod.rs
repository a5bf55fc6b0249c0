//! The agent's work as people think of it: turns, their net changes, and the turn behind each line.

mod blame;
mod names;
mod net;
mod touched;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use blame::{Blame, BlamedLine};
use jiff::Timestamp;
pub(super) use net::Net;
pub(super) use touched::Touched;

use super::entry::Entry;
use super::git::{Checkouts, Repository};
use super::history::Thoroughness;
use super::journal::{Heading, Journal, RecordedCall};
use super::ownership::{Judge, Work};
use super::snapshot::{Difference, Reader};
use super::undo::{Reversals, is_among};
use super::{
    Binaries, CallReport, Checkpoints, FileChange, LineCounts, Patch, Selection, Undone, changes, merge, turn_id,
};

/// The lines of a turn's further files are not counted.
const MOST_FILES_COUNTED: usize = 1000;

/// Which turns to list.
#[derive(Clone, Debug, Default)]
pub struct TurnFilter {
    /// Those that made a call from then on.
    pub since: Option<Timestamp>,
    /// A conversation's id, or its start.
    pub session: Option<String>,
    /// From the root. If there are any, only the turns that changed something there.
    pub paths: Vec<PathBuf>,
    pub limit: Option<usize>,
}

/// What one turn did in one working tree.
#[derive(Clone, Debug)]
pub struct TurnReport {
    /// Oldest first, and never none.
    pub calls: Vec<CallReport>,
    /// All told. A file has no counts if it is not text, or is ignored.
    pub changes: Vec<(FileChange, Option<LineCounts>)>,
}

/// The agent's changes, and none of anybody else's.
#[derive(Clone, Debug, Default)]
pub struct AgentDiff {
    pub patches: Vec<Patch>,
    /// What may have changed by its doing or by somebody else's, and is not shown.
    pub doubtful: Vec<FileChange>,
    /// The files whose changes have all been taken back since.
    pub undone_files: Vec<PathBuf>,
    /// The ids of the hunks that have been taken back alone.
    pub undone_hunks: Vec<String>,
    /// The ids of the calls that have not ended, and so show no changes yet.
    pub unfinished: Vec<String>,
}

impl Checkpoints<'_> {
    /// The most recently active first.
    pub fn turns(&self, filter: &TurnFilter) -> Result<Vec<TurnReport>> {
        self.judging(|judge| {
            let (mut reversals, mut turns) = (Reversals::default(), Vec::new());
            let mut touched = (!filter.paths.is_empty()).then(|| Touched::open(judge));
            let is_recent = |calls: &Vec<Heading<'_>>| filter.since.is_none_or(|since| calls[0].time() >= since);
            for calls in judge.journal.turns().take_while(is_recent) {
                if Some(turns.len()) == filter.limit {
                    break;
                }
                let is_wanted = filter.session.as_ref().is_none_or(|session| calls[0].is_of_session(session))
                    && (touched.is_none() || judge.have_changed(touched.as_mut(), &calls, &filter.paths)?);
                if is_wanted {
                    turns.extend(judge.turn_report(&calls, &mut reversals)?);
                    judge.reader.forget_listings_if_many();
                }
            }
            Ok(turns)
        })
    }

    /// How much of what the turn changed here has been taken back.
    pub fn turn_undone(&self, session: &str, prompt: &str) -> Result<Undone> {
        self.judging(|judge| {
            let calls = judge.journal.select(&Selection::Turn(turn_id(session, prompt)));
            let turn = judge.turn_report(&calls, &mut Reversals::default())?;
            let changing =
                turn.iter().flat_map(|turn| &turn.calls).filter(|call| !call.files.is_empty() || !call.git.is_empty());
            Ok(Undone::of_all(changing.map(|call| call.undone)))
        })
    }

    /// The last activity and the id of the newest turn that changed a file at or beneath `paths`. Without
    /// paths, any file will do, and so does a call that has not ended.
    pub fn last_changing_turn(&self, session: Option<&str>, paths: &[PathBuf]) -> Result<Option<(Timestamp, String)>> {
        self.judging(|judge| {
            let mut touched = (!paths.is_empty()).then(|| Touched::open(judge));
            for calls in judge.journal.turns().filter(|calls| session.is_none_or(|id| calls[0].is_of_session(id))) {
                if judge.have_changed(touched.as_mut(), &calls, paths)? {
                    return Ok(Some((calls[0].time(), calls[0].turn_id())));
                }
            }
            Ok(None)
        })
    }

    /// What the calls of `selection` changed at or beneath `paths`, which start at the root. A period leaves out
    /// what has been taken back. In the result, the root is called `place`.
    pub fn agent_patches(
        &self,
        selection: &Selection,
        paths: &[PathBuf],
        place: &Path,
        binaries: Binaries,
    ) -> Result<AgentDiff> {
        self.judging(|judge| {
            let (mut reversals, mut net, mut diff) = (Reversals::default(), Net::default(), AgentDiff::default());
            let mut in_effect = foldhash::HashSet::default();
            for heading in judge.journal.select(selection) {
                reversals.catch_up(judge.journal, heading);
                let Some((call, work)) = judge.read(heading)? else { continue };
                diff.unfinished.extend(call.close.is_none().then(|| heading.id.to_owned()));
                let stands = |path: &Path| !reversals.covers(&call, path);
                let is_shown =
                    |path: &Path| is_among(path, paths) && (stands(path) || !matches!(selection, Selection::Since(_)));
                net.add(&work, |file| is_shown(&file.path));
                in_effect
                    .extend(work.files.into_iter().filter(|file| stands(&file.path)).map(|file| place.join(file.path)));
                let doubtful = work.doubtful.into_iter().map(|(file, _)| file).filter(|file| is_shown(&file.path));
                diff.doubtful.extend(doubtful.map(|file| FileChange { path: place.join(file.path), ..file }));
                diff.undone_hunks.extend(reversals.hunks_of(&call));
                judge.reader.forget_listings_if_many();
            }
            diff.patches = self.patches_at(place, judge.reader, &net.sum(judge.reader)?, binaries)?;
            let shown = diff.patches.iter().map(|patch| &patch.file.path);
            diff.undone_files = shown.filter(|path| !in_effect.contains(*path)).cloned().collect();
            diff.doubtful.sort_by(|first, second| first.path.cmp(&second.path));
            diff.doubtful.dedup_by(|first, second| first.path == second.path);
            Ok(diff)
        })
    }

    /// Closes the calls that are known to be over although no event has said so, as after an interrupt.
    pub fn close_ended_calls(&self) -> Result<()> {
        for call in self
            .open_calls()?
            .iter()
            .filter(|call| !call.is_provisional && !call.awaits_formatter && !call.in_background)
        {
            (self.ending_of)(call).map(|ending| self.close(&call.id, ending, true)).transpose()?;
        }
        Ok(())
    }

    /// Changes whenever something is recorded or pruned.
    pub fn journal_length(&self) -> u64 {
        self.folder.join(super::journal::FILE).metadata().map_or(0, |journal| journal.len())
    }

    /// Does `work` on the store as it stands. Where there is none, nothing is found.
    pub(super) fn judging<T: Default>(&self, work: impl FnOnce(&Judge<'_>) -> Result<T>) -> Result<T> {
        if !self.folder.exists() {
            return Ok(T::default());
        }
        let (objects, journal): (_, Journal) = self.open_for_reading()?;
        work(&Judge::new(self, &Reader::new(&objects), &journal))
    }
}

impl Judge<'_> {
    /// `None` if the call was denied, or its record is damaged. A worktree that it made or removed is one folder,
    /// without the files that git has.
    pub(crate) fn read(&self, heading: Heading<'_>) -> Result<Option<(RecordedCall, Work)>> {
        let call = self.journal.read(heading).filter(|call| !call.was_denied());
        let Some(call) = call else { return Ok(None) };
        let mut work = self.work_of(&call)?;
        let comes_or_goes = |repository: &&Repository| {
            repository.is_guest && work.git_ends.iter().any(|end| repository.in_snapshot(end).is_none())
        };
        let checkouts = Checkouts::of(work.repositories.iter().filter(comes_or_goes));
        work.files.retain(|file| !file.ends().all(|entry| checkouts.supply(&file.path, entry)));
        Ok(Some((call, work)))
    }

    fn have_changed(
        &self,
        mut touched: Option<&mut Touched<'_>>,
        calls: &[Heading<'_>],
        paths: &[PathBuf],
    ) -> Result<bool> {
        let has_changed = |(call, work): (RecordedCall, Work)| {
            paths.is_empty() && call.close.is_none() || work.files.iter().any(|file| is_among(&file.path, paths))
        };
        for &heading in calls {
            if touched.as_mut().map_or(Ok(true), |touched| touched.may_have_changed(heading, paths))?
                && self.read(heading)?.is_some_and(has_changed)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `None` if all of its `calls` were denied.
    fn turn_report(&self, calls: &[Heading<'_>], reversals: &mut Reversals) -> Result<Option<TurnReport>> {
        let (mut net, mut reports) = (Net::default(), Vec::new());
        for &heading in calls {
            reversals.catch_up(self.journal, heading);
            if let Some((call, work)) = self.read(heading)? {
                reports.push(self.report(&call, &work, reversals, Thoroughness::Listing)?);
                net.add(&work, |_| true);
            }
        }
        reports.reverse();
        let mut changes: Vec<(FileChange, Option<LineCounts>)> = Vec::new();
        for file in changes::without_implied_folders(&net.sum(self.reader)?) {
            let lines = if changes.len() < MOST_FILES_COUNTED { self.count_lines(file)? } else { None };
            match changes.last_mut().filter(|(last, _)| last.path == file.path) {
                Some((_, earlier)) => {
                    *earlier = earlier.zip(lines).map(|(first, second)| [first, second].into_iter().sum())
                }
                None => changes.push((file.to_change(), lines)),
            }
        }
        Ok((!reports.is_empty()).then_some(TurnReport { calls: reports, changes }))
    }

    fn count_lines(&self, file: &Difference) -> Result<Option<LineCounts>> {
        let text = |end: Option<Entry>| match end {
            Some(entry) if entry.has(Entry::DATA) => Ok(None),
            Some(entry) => self.reader.text(entry),
            None => Ok(Some(Vec::new())),
        };
        let (Some(old), Some(new)) = (text(file.before)?, text(file.after)?) else { return Ok(None) };
        let replaced = merge::replacements(&old, &new)?.into_iter();
        Ok(Some(replaced.map(|lines| LineCounts { added: lines.new.len(), removed: lines.old.len() }).sum()))
    }
}
