//! Looks at checkpoints: lists, what a call changed, and diffs.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::journal::{Journal, RecordedCall};
use super::ownership::{Judge, Work};
use super::recall::Recalled;
use super::snapshot::Reader;
use super::undo::{Reversals, is_among};
use super::{Binaries, Checkpoint, Checkpoints, FileChange, Patch, Selection, Subagent, Unheld, changes};

/// A checkpoint, and what the call that followed it changed.
#[derive(Clone, Debug, Serialize)]
pub struct CallReport {
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
    pub state: CallState,
    /// Whether it holds the whole project, and not only the files that an edit named.
    pub whole_project: bool,
    pub files: Vec<FileChange>,
    /// What may have changed by its doing or by somebody else's.
    pub doubtful: Vec<FileChange>,
    /// Those of its files that the checkpoint does not hold.
    pub lost: Vec<Unheld>,
    /// The refs and other parts of git's state, in words.
    pub git: Vec<String>,
    #[serde(skip)]
    pub undone: Undone,
    #[serde(skip)]
    pub subagent: Option<Subagent>,
    /// What it did that no checkpoint holds, such as a push.
    #[serde(skip)]
    pub lasting: Vec<String>,
}

/// How much of some work has been taken back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, Serialize)]
pub enum Undone {
    #[default]
    #[serde(rename = "done")]
    No,
    #[serde(rename = "partly-undone")]
    Partly,
    #[serde(rename = "undone")]
    Wholly,
}

impl Undone {
    /// Of work that has these `parts`.
    pub fn of_all(parts: impl Iterator<Item = Self>) -> Self {
        parts.reduce(|all, next| if all == next { all } else { Self::Partly }).unwrap_or(Self::No)
    }
}

/// Comparing two states of git's index is slow, so a listing does it only for a call that changed nothing else.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Thoroughness {
    Listing,
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum CallState {
    /// No call has followed it yet, or none will.
    Open,
    Done,
    Undone,
    Denied,
}

/// The differences between two states of the project.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub patches: Vec<Patch>,
    /// What is not known for sure, of a checkpoint that was taken for an edit.
    pub caveats: Vec<String>,
}

impl Checkpoints<'_> {
    /// The newest checkpoints, without what they changed. It takes no lock.
    pub fn latest(&self, limit: usize) -> Result<Vec<Checkpoint>> {
        let journal = Journal::open(&self.folder)?;
        Ok(journal.calls().filter(|call| !call.was_denied()).take(limit).map(|call| call.open.checkpoint).collect())
    }

    /// From when to when each call of a conversation may have been running. It takes no lock.
    pub fn call_times(&self, session: &str) -> Result<Vec<RangeInclusive<Timestamp>>> {
        let journal = Journal::open(&self.folder)?;
        let calls = journal.calls().filter(|call| call.open.checkpoint.session == session && !call.was_denied());
        let times = |call: RecordedCall| match call.close {
            Some(close) => close.started.unwrap_or(call.open.checkpoint.time)..=close.ended.unwrap_or(close.time),
            None => call.open.checkpoint.time..=Timestamp::MAX,
        };
        Ok(calls.map(times).collect())
    }

    /// The newest checkpoints that `is_wanted` picks, with what their calls changed. Those of denied
    /// calls are left out.
    pub fn list(&self, limit: usize, is_wanted: impl Fn(&Checkpoint) -> bool) -> Result<Vec<CallReport>> {
        self.judging(|judge| {
            let (mut reversals, mut reports) = (Reversals::default(), Vec::new());
            let calls = judge.journal.headings().filter_map(|heading| Some((heading, judge.journal.read(heading)?)));
            for (heading, call) in
                calls.filter(|(_, call)| !call.was_denied() && is_wanted(&call.open.checkpoint)).take(limit)
            {
                reversals.catch_up(judge.journal, heading);
                reports.push(judge.report(&call, &judge.work_of(&call)?, &reversals, Thoroughness::Listing)?);
            }
            Ok(reports)
        })
    }

    /// The checkpoint `name`, what its call changed, and the same as patches.
    pub fn show(&self, name: &str) -> Result<(CallReport, Vec<Patch>)> {
        let (objects, journal) = self.open_for_reading()?;
        let reader = Reader::new(&objects);
        let (judge, call) = (Judge::new(self, &reader, &journal), self.find(&journal, name)?);
        let mut reversals = Reversals::default();
        for heading in journal.select(&Selection::Call(call.open.checkpoint.id.clone())) {
            reversals.catch_up(&journal, heading);
        }
        let work = judge.work_of(&call)?;
        let report = judge.report(&call, &work, &reversals, Thoroughness::Whole)?;
        Ok((report, self.patches(&reader, &work.files, Binaries::Named)?))
    }

    /// From the checkpoint `from` to the checkpoint `to`, or to the present. `paths` are absolute.
    pub fn diff(&self, from: &str, to: Option<&str>, paths: &[PathBuf], binaries: Binaries) -> Result<Comparison> {
        let mut store = self.lock()?;
        let journal = Journal::open(&self.folder)?;
        let recall = |name| self.find(&journal, name).map(|call| Recalled::at(&journal, &call));
        let (from, to) = (recall(from)?, to.map(recall).transpose()?);
        let after = match &to {
            Some(to) => to.state.clone(),
            None => self.capture(&mut store, &self.target_like([&from.state]))?.snapshot,
        };
        store.objects.spool.commit()?;
        let objects = store.unlock();
        let reader = Reader::new(&objects);
        let paths = self.relative_paths(paths);
        let mut differences = match to {
            Some(_) => reader.compare(&from.state, &after)?,
            None => from.changes_until(self, &reader, &after)?,
        };
        differences.retain(|file| {
            file.is_real() && !file.is_rebuildable_or_history(&from.state) && is_among(&file.path, &paths)
        });
        let mut caveats = Vec::new();
        for (end, other) in [(&from, &after)].into_iter().chain(to.iter().map(|to| (to, &from.state))) {
            let caveat = end.caveat(&reader, other, &differences)?;
            caveats.extend(caveat.map(|caveat| format!("{}: {caveat}", end.checkpoint.id)));
        }
        Ok(Comparison { caveats, patches: self.patches(&reader, &differences, binaries)? })
    }

    /// What the calls `ids`, oldest first, changed all told.
    pub fn net_changes<'i>(&self, ids: impl Iterator<Item = &'i str>) -> Result<Vec<FileChange>> {
        let (objects, journal) = self.open_for_reading()?;
        let reader = Reader::new(&objects);
        let mut net = std::collections::BTreeMap::new();
        for id in ids {
            let call = self.find(&journal, id)?;
            for file in reader.compare(&call.open.before, call.after().unwrap_or(&call.open.before))? {
                let after = file.after;
                net.entry(file.path.clone()).or_insert(file).after = after;
            }
        }
        let changed = net.values().filter(|file| !super::entry::same(file.before, file.after));
        Ok(changed.map(|file| file.to_change()).collect())
    }

    /// The journal is opened under the lock, so that every object that it names is in the spool's index.
    pub(super) fn open_for_reading(&self) -> Result<(super::store::Objects, Journal)> {
        let store = self.lock()?;
        let journal = Journal::open(&self.folder)?;
        Ok((store.unlock(), journal))
    }
}

impl Judge<'_> {
    pub(super) fn report(
        &self,
        call: &RecordedCall,
        work: &Work,
        reversals: &Reversals,
        thoroughness: Thoroughness,
    ) -> Result<CallReport> {
        let (reader, is_thorough) = (self.reader, thoroughness == Thoroughness::Whole);
        let files = changes::summarize(&work.files);

        let mut lost = Vec::new();
        for (path, before) in work.files.iter().filter_map(|file| Some((&file.path, file.before?))) {
            let gap = reader.objects.gap(before)?.filter(|gap| gap.is_risk());
            lost.extend(gap.map(|reason| Unheld { path: path.clone(), reason }));
        }
        let mut git = work.git_changes(reader, is_thorough)?;
        if !is_thorough && git.is_empty() && files.is_empty() {
            git = work.git_changes(reader, true)?;
        }
        let is_gone = |path: &Path| reversals.covers(call, path);
        let undone = match reversals.of(call).next() {
            None => Undone::No,
            Some(_)
                if reversals.covers_all_of(call) || git.is_empty() && files.iter().all(|file| is_gone(&file.path)) =>
            {
                Undone::Wholly
            }
            Some(_) if files.iter().any(|file| is_gone(&file.path)) || reversals.hunks_of(call).next().is_some() => {
                Undone::Partly
            }
            Some(_) if !git.is_empty() && work.repositories.iter().any(|repository| is_gone(&repository.label)) => {
                Undone::Partly
            }
            Some(_) => Undone::No,
        };
        Ok(CallReport {
            checkpoint: call.open.checkpoint.clone(),
            state: match call.close {
                None => CallState::Open,
                Some(_) if call.was_denied() => CallState::Denied,
                Some(_) if undone == Undone::Wholly => CallState::Undone,
                Some(_) => CallState::Done,
            },
            whole_project: call.open.before.tree.is_some(),
            git,
            files,
            doubtful: work.doubtful.iter().map(|(file, _)| file.clone()).collect(),
            lost,
            undone,
            subagent: call.open.subagent.clone(),
            lasting: call.open.facts.lasting.clone(),
        })
    }
}
