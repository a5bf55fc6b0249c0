//! Looks at checkpoints: lists, what a call changed, and diffs.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::journal::{Journal, Query, RecordedCall};
use super::ownership::{Judge, Work};
use super::recall::Recalled;
use super::snapshot::Reader;
use super::undo::{Reversals, is_among};
use super::{Checkpoint, Checkpoints, FileChange, Operation, Patch, Unheld, changes};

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

    /// The newest checkpoints that `is_wanted` picks, with what their calls changed. Those of denied
    /// calls are left out.
    pub fn list(&self, limit: usize, is_wanted: impl Fn(&Checkpoint) -> bool) -> Result<Vec<CallReport>> {
        if !self.folder.exists() {
            return Ok(Vec::new());
        }
        let (objects, journal) = self.open_for_reading()?;
        let reader = Reader::new(&objects);
        let mut reversals = Reversals::default();
        let mut reports = Vec::new();
        for call in journal.calls() {
            if reports.len() == limit {
                break;
            }
            reversals.learn(&call);
            if !call.was_denied() && is_wanted(&call.open.checkpoint) {
                reports.push(Judge::new(self, &reader, &journal).report(&call, &reversals, false)?.0);
            }
        }
        Ok(reports)
    }

    /// The checkpoint `name`, what its call changed, and the same as patches.
    pub fn show(&self, name: &str) -> Result<(CallReport, Vec<Patch>)> {
        let (objects, journal) = self.open_for_reading()?;
        let reader = Reader::new(&objects);
        let call = self.find(&journal, name)?;
        let mut reversals = Reversals::default();
        for operation in [Operation::Redo, Operation::Undo] {
            journal.search(Query::Operation(operation)).for_each(|reversal| reversals.learn(&reversal));
        }
        let (report, work) = Judge::new(self, &reader, &journal).report(&call, &reversals, true)?;
        Ok((report, self.patches(&reader, &work.files)?))
    }

    /// From the checkpoint `from` to the checkpoint `to`, or to the present. `paths` are absolute.
    pub fn diff(&self, from: &str, to: Option<&str>, paths: &[PathBuf]) -> Result<Comparison> {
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
        Ok(Comparison { caveats, patches: self.patches(&reader, &differences)? })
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

    /// The call with this name, with or without `checkpoint/`, or whose id starts this way.
    pub(super) fn find(&self, journal: &Journal, name: &str) -> Result<RecordedCall> {
        let bare =
            name.trim().trim_start_matches("refs/").trim_start_matches("checkpoint/").trim_start_matches("before-");
        let is_id = (4..=8).contains(&bare.len()) && bare.bytes().all(|byte| byte.is_ascii_hexdigit());
        let whole_name = format!("checkpoint/before-{bare}");
        let mut found = journal.search(if is_id { Query::IdPrefix(bare) } else { Query::Name(&whole_name) });
        let Some(call) = found.next() else {
            bail!(
                "no checkpoint is named {name}; `alfred-hooks checkpoint list` shows those of {}",
                self.project.root.display()
            );
        };
        ensure!(
            !is_id || found.next().is_none(),
            "several checkpoints have an id that starts with {bare}; give more of it, or the name"
        );
        Ok(call)
    }

    /// The journal is opened under the lock, so that every object that it names is in the spool's index.
    pub(super) fn open_for_reading(&self) -> Result<(super::store::Objects, Journal)> {
        let store = self.lock()?;
        let journal = Journal::open(&self.folder)?;
        Ok((store.unlock(), journal))
    }
}

impl Judge<'_> {
    fn report(&self, call: &RecordedCall, reversals: &Reversals, is_thorough: bool) -> Result<(CallReport, Work)> {
        let (reader, work) = (self.reader, self.work_of(call)?);
        let files = changes::summarize(&work.files);

        let mut lost = Vec::new();
        for (path, before) in work.files.iter().filter_map(|file| Some((&file.path, file.before?))) {
            let gap = reader.objects.gap(before)?.filter(|gap| gap.is_risk());
            lost.extend(gap.map(|reason| Unheld { path: path.clone(), reason }));
        }
        let describe = |with_index| -> Result<Vec<String>> {
            let mut parts = Vec::new();
            for repository in &work.repositories {
                parts.extend(repository.describe_changes(reader, work.git_ends.each_ref(), with_index)?);
            }
            Ok(parts)
        };
        let mut git = describe(is_thorough)?;
        if !is_thorough && git.is_empty() && files.is_empty() {
            git = describe(true)?;
        }
        let report = CallReport {
            checkpoint: call.open.checkpoint.clone(),
            state: match call.close {
                None => CallState::Open,
                Some(_) if call.was_denied() => CallState::Denied,
                Some(_) if reversals.covers_all_of(call) => CallState::Undone,
                Some(_) => CallState::Done,
            },
            whole_project: call.open.before.tree.is_some(),
            git,
            files,
            doubtful: work.doubtful.iter().map(|(file, _)| file.clone()).collect(),
            lost,
        };
        Ok((report, work))
    }
}
