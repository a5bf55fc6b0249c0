//! Makes what a formatter does to the agent's files a part of the agent's work.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::calls::{FORMATTING, name_checkpoint};
use super::entry::{self, Entry, Kind};
use super::journal::{Close, Journal, Open, Record, RecordedCall, StoredPath};
use super::ownership::Judge;
use super::snapshot::{Reader, Snapshot};
use super::store::Store;
use super::{Call, Checkpoints, Operation, Target};

/// Stands for the tool in the record of a chain's step.
pub(super) const TOOL: &str = "chain";

/// Files as they were before a chain's step ran.
pub struct Unformatted {
    state: Snapshot,
    time: Timestamp,
    journal_length: usize,
}

impl Unformatted {
    /// Whether a change since then is more likely a formatter's than the user's.
    pub fn is_recent(&self) -> bool {
        Timestamp::now() < self.time + FORMATTING
    }
}

impl Checkpoints<'_> {
    /// Ends the edit `id` for good. What has been done to its file since it returned is added to it, if
    /// `may_be_formatter` says that one of the client's hooks could have done that.
    pub fn finish_edit(&self, id: &str, may_be_formatter: impl FnOnce() -> bool) -> Result<()> {
        let mut store = self.lock()?;
        let is_awaited = store.head.open.iter().any(|call| call.id == id && call.awaits_formatter);
        store.head.open.retain(|call| call.id != id);
        let call = Journal::open(&self.folder)?.call(id).filter(|_| is_awaited);
        if let Some(RecordedCall { open, close: Some(close), .. }) = call {
            let returned = close.returned.unwrap_or(close.time);
            let after = Some(self.capture(&mut store, &self.target_like([&open.before]))?.snapshot);
            let is_in_time =
                || open.before.overrides.keys().all(|file| self.changed_at(file).0 < returned + FORMATTING);
            if after != close.after && is_in_time() && may_be_formatter() {
                let close = Close { time: Timestamp::now(), returned: Some(returned), after, ..close };
                return store.append(&Record::Close(close));
            }
        }
        store.commit()
    }

    /// Saves `files`, which lie beneath the root, before something runs that may format them.
    pub fn before_formatter(&self, files: &[PathBuf]) -> Result<Unformatted> {
        let is_file = |path: &PathBuf| path.symlink_metadata().is_ok_and(|file| file.is_file());
        let files = files.iter().map(|file| self.project.root.join(file)).filter(is_file).collect();
        let mut store = self.lock()?;
        let state = self.capture(&mut store, &Target { files, ..Target::default() })?.snapshot;
        store.commit()?;
        Ok(Unformatted { state, time: Timestamp::now(), journal_length: Journal::open(&self.folder)?.length() })
    }

    /// Records what a chain's `step` has done since `before`, which moves on to the present. That joins the turn's
    /// last call if it concerns only that call's files, and is otherwise a call of its own.
    pub fn after_formatter(&self, before: &mut Unformatted, step: &Call<'_>) -> Result<()> {
        let mut store = self.lock()?;
        let now = self.capture(&mut store, &self.target_like([&before.state]))?.snapshot;
        let journal = Journal::open(&self.folder)?;
        let paths = formatted(&store, &journal, before, &now)?;
        let [old, new] = [&before.state, &now].map(|state| Snapshot {
            overrides: paths.iter().filter_map(|path| Some((path.clone(), *state.overrides.get(path)?))).collect(),
            ..Snapshot::default()
        });
        let is_in_turn = |call: &RecordedCall| {
            let checkpoint = &call.open.checkpoint;
            checkpoint.operation.is_agents() && checkpoint.session == step.session && checkpoint.prompt == step.prompt
        };
        match journal.calls().next().filter(is_in_turn) {
            _ if paths.is_empty() => store.commit()?,
            Some(last) if self.has_just_left(&store, &journal, &last, &old)? => {
                // The time stays, as it tells when the rest of the project was looked at.
                let close = last.close.unwrap_or_default();
                let after = close.after.clone().map(|after| after.overlaid_with(&new));
                store.append(&Record::Close(Close { after, ..close }))?;
            }
            _ => {
                let names: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
                let summary = &format!("{}: {}", step.summary, names.join(" "));
                let call = Call { operation: Operation::Edit, tool: TOOL, summary, ..step.clone() };
                let open = Open { named: paths, ..name_checkpoint(&mut store.head, &call, old) };
                let (id, time) = (open.checkpoint.id.clone(), Timestamp::now());
                store.append(&Record::Open(open))?;
                store.append(&Record::Close(Close { id, time, after: Some(new), ..Close::default() }))?;
            }
        }
        (before.state, before.journal_length) = (now, Journal::open(&self.folder)?.length());
        Ok(())
    }

    /// Whether `call` made each of the `files` what it is there, and nothing has happened since.
    fn has_just_left(&self, store: &Store, journal: &Journal, call: &RecordedCall, files: &Snapshot) -> Result<bool> {
        let is_plain = call.close.as_ref().is_some_and(|close| close.ended.is_none() && close.lost.is_empty());
        let is_alone = store.head.open.iter().all(|open| open.is_provisional);
        if !is_plain || !is_alone || journal.records_after(call).next().is_some() {
            return Ok(false);
        }
        let reader = Reader::new(&store.objects);
        let work = Judge::new(self, &reader, journal).work_of(call)?;
        Ok(files.overrides.iter().all(|(path, entry)| {
            let position = work.files.binary_search_by(|file| file.path.as_path().cmp(path));
            position.is_ok_and(|position| entry::same(work.files[position].after, *entry))
        }))
    }
}

/// The files that differ `now`, less those that a call may have changed meanwhile and those that have no copy.
fn formatted(store: &Store, journal: &Journal, before: &Unformatted, now: &Snapshot) -> Result<Vec<StoredPath>> {
    let reader = Reader::new(&store.objects);
    let running = store.head.open.iter().filter(|open| !open.is_provisional).filter_map(|open| journal.call(&open.id));
    let named: Vec<StoredPath> = running.flat_map(|call| call.open.named).collect();
    let seen: Vec<Snapshot> = journal.records_from(before.journal_length).filter_map(Record::into_snapshot).collect();
    let is_a_calls = |path: &Path, old: Option<Entry>| -> Result<bool> {
        for state in &seen {
            let entry = reader.find(state, path)?;
            if entry.and_then(Entry::gap).is_none() && !entry::same(entry, old) {
                return Ok(true);
            }
        }
        Ok(named.iter().any(|named| path.starts_with(&**named)))
    };
    let is_copied = |entry: Entry| entry.kind == Kind::File && entry.pin().is_none();
    let mut paths = Vec::new();
    for file in reader.compare(&before.state, now)? {
        if file.ends().all(is_copied) && !is_a_calls(&file.path, file.before)? {
            paths.push(StoredPath(file.path));
        }
    }
    Ok(paths)
}
