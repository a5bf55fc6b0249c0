//! Closes a call, and records what tells its work from what was done before it started or after it ended.

use std::path::{Path, PathBuf};

use alfred_base::sys::{Kind, Stat};
use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use super::calls::LONGEST_CALL;
use super::capture::Captured;
use super::journal::{Close, Journal, Open, Record, RecordedCall, StoredPath};
use super::ownership::Judge;
use super::snapshot::{Reader, Snapshot};
use super::store::Store;
use super::times::timestamp;
use super::{Checkpoints, OpenCall, Unheld, losses};

/// A start is reckoned back from the moment that we hear of the end, so the call really began a little
/// earlier: likely by less than the one time, and surely by less than the other.
pub(super) const LIKELY_START: SignedDuration = SignedDuration::from_millis(700);
pub(super) const EARLIEST_START: SignedDuration = SignedDuration::from_secs(2);

/// A call just closed.
#[derive(Debug, Default)]
pub struct Closed {
    /// What it destroyed that its checkpoint does not hold.
    pub lost: Vec<Unheld>,
    /// Whether [`Checkpoints::maintain`] is due.
    pub wants_maintenance: bool,
}

/// How an open call ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The client reported its end. What changed before `started` was not its doing.
    Reported {
        started: Option<Timestamp>,
    },
    /// The call returned, and its work goes on.
    Launched {
        started: Option<Timestamp>,
    },
    /// Its turn is over, and its command is not. Nothing more is added to it.
    CutShort,
    /// Background work has ended. The user may have worked meanwhile, so only what it named counts.
    BackgroundDone,
    /// The call must be over, but nobody said so. What changed after `ended` was not its doing.
    Unreported {
        started: Option<Timestamp>,
        ended: Option<Timestamp>,
    },
    Denied,
    /// The call is closed already, and nothing more will be heard of it.
    Forgotten,
}

impl Ending {
    pub(super) const UNKNOWN: Self = Self::Unreported { started: None, ended: None };

    pub(super) fn is_presumed(self) -> bool {
        matches!(self, Self::Unreported { ended: None, .. })
    }
}

impl OpenCall {
    /// How the call ends if nothing is known of it.
    pub fn presumed_ending(&self) -> Ending {
        match self.seen_running {
            Some(seen) => Ending::Unreported { started: self.not_before, ended: Some(seen + EARLIEST_START) },
            None if self.waited => Ending::Denied,
            None => Ending::UNKNOWN,
        }
    }
}

impl Checkpoints<'_> {
    /// Closes call `id`. A provisional ending gives way to a later one.
    pub fn close(&self, id: &str, ending: Ending, is_provisional: bool) -> Result<Closed> {
        let mut store = self.lock()?;
        let Some(position) = store.head.open.iter().position(|call| call.id == id) else {
            return Ok(Closed::default());
        };
        let call = Journal::open(&self.folder)?.call(id).filter(|_| ending != Ending::Forgotten);
        let open = store.head.open.remove(position);
        let Some(call) = call else {
            return store.save_head().map(|()| Closed::default());
        };
        let ending = match ending {
            Ending::Reported { started } if call.open.facts.detaches => Ending::Launched { started },
            other => other,
        };
        let in_background = matches!(ending, Ending::Launched { .. }) && !call.open.named.is_empty()
            || ending == Ending::BackgroundDone && is_provisional;
        let awaits_formatter = matches!(ending, Ending::Reported { .. }) && call.open.before.tree.is_none();
        if is_provisional || in_background || awaits_formatter {
            store.head.open.insert(
                position,
                OpenCall {
                    is_provisional: true,
                    is_presumed: ending.is_presumed(),
                    in_background,
                    awaits_formatter,
                    ..open.clone()
                },
            );
        }
        let (mut close, is_behind) =
            self.end(&mut store, &call, ending, open.not_before).context("cannot record what the call changed")?;
        if open.waited && ending != Ending::BackgroundDone && close.after.is_some() {
            close.was_unwatched =
                close.started.map_or(Ok(true), |started| self.was_unwatched(&open, &call, started))?;
        }
        close.may_not_have_run = open.waited && matches!(ending, Ending::Unreported { started: None, .. });
        let mut lost = close.lost.clone();
        store.append(&Record::Close(close))?;
        if !lost.is_empty() {
            let (journal, reader) = (Journal::open(&self.folder)?, Reader::new(&store.objects));
            let work = Judge::new(self, &reader, &journal).work_of(&self.find(&journal, id)?)?;
            lost.retain(|lost| work.files.binary_search_by(|file| file.path.cmp(&lost.path)).is_ok());
        }
        Ok(Closed { lost, wants_maintenance: is_behind || store.has_grown() })
    }

    /// Brings up to date the steps of background work that has deleted a path it named, since nobody may tell of its end.
    pub fn add_background_deletions(&self) -> Result<()> {
        for open in self.open_calls()?.iter().filter(|open| open.in_background) {
            let (store, call) = (self.lock()?, Journal::open(&self.folder)?.call(&open.id));
            let Some((call, after)) = call.as_ref().and_then(|call| Some((call, call.after()?))) else { continue };
            let was_there =
                |path: &Path| Reader::new(&store.objects).find(after, path).is_ok_and(|entry| entry.is_some());
            let has_deleted = call.open.named.iter().any(|path| !self.changed_at(path).1 && was_there(path));
            drop(store);
            if has_deleted {
                self.close(&open.id, Ending::BackgroundDone, true)?;
            }
        }
        Ok(())
    }

    /// The record that closes `call` now, and whether background work has something to catch up with.
    /// `not_before` stands in for a start that the client does not tell.
    pub(super) fn end(
        &self,
        store: &mut Store,
        call: &RecordedCall,
        ending: Ending,
        not_before: Option<Timestamp>,
    ) -> Result<(Close, bool)> {
        let (checkpoint, before) = (&call.open.checkpoint, &call.open.before);
        let mut close = match (ending, call.close.clone()) {
            (Ending::BackgroundDone, Some(launch)) => {
                Close { returned: launch.returned.or(Some(launch.time)), ..launch }
            }
            (Ending::Reported { started }, _) => Close { started: started.or(not_before), ..Close::default() },
            (Ending::Launched { started }, _) => {
                Close { started: started.or(not_before), goes_on: true, ..Close::default() }
            }
            (Ending::CutShort, _) => Close { started: not_before, goes_on: true, ..Close::default() },
            (Ending::Unreported { started, ended }, _) => {
                let (is_presumed, ended) = (ending.is_presumed(), ended.or(Some(checkpoint.time + LONGEST_CALL)));
                Close { is_presumed, started, ended, ..Close::default() }
            }
            _ => Close::default(),
        };
        (close.id, close.time) = (checkpoint.id.clone(), Timestamp::now());
        if ending == Ending::Denied {
            return Ok((close, false));
        }
        let Captured { snapshot: after, is_behind, .. } = self.capture(store, &self.target_like([before]))?;
        let reader = Reader::new(&store.objects);
        if ending != Ending::BackgroundDone && (close.started.is_some() || close.ended.is_some()) {
            self.sort_by_time(&reader, &call.open, &after, &mut close)?;
        }
        close.after = Some(after);
        if call.open.is_exposed {
            losses::record(&reader, &self.project.root, &call.open, &mut close)?;
        }
        Ok((close, is_behind))
    }

    /// Notes the paths whose last change, by the file system's times, lies outside the call or at its edge.
    fn sort_by_time(&self, reader: &Reader<'_>, open: &Open, after: &Snapshot, close: &mut Close) -> Result<()> {
        let ends = [&open.before, after];
        let mut git = Vec::new();
        for repository in self.differing_repositories(reader, ends)? {
            git.extend(
                repository.differing_parts(self.project, reader, ends)?.into_iter().map(|(_, path)| (path, true)),
            );
        }
        let files = reader.compare(&open.before, after)?.into_iter().map(|change| (change.path, false));
        let mut has_later_git = false;
        for (path, is_git) in git.into_iter().chain(files) {
            let (time, exists) = self.arrived_at(reader, open, &path)?;
            let is_early = |slack| close.started.is_some_and(|started| time < started - slack);
            let is_late = close.ended.is_some_and(|ended| time > ended);
            let is_named =
                if is_git { open.facts.runs_git } else { open.named.iter().any(|named| path.starts_with(&**named)) };
            has_later_git |= is_late && is_git && exists && !path.ends_with("index");
            // A deletion has only its folder's time, and bringing a file back does no harm, unless git removed it.
            let list = match () {
                () if is_early(EARLIEST_START) => &mut close.foreign,
                () if is_late && !exists && (is_named || !is_git && !has_later_git) => continue,
                () if is_late && exists && (is_git || !is_named) => &mut close.foreign,
                () if is_late || is_early(LIKELY_START) || close.is_presumed && is_git && !is_named => {
                    &mut close.unsure
                }
                () => continue,
            };
            list.push(StoredPath(path));
        }
        Ok(())
    }

    /// As [`Self::changed_at`], for a path that differs from its state at `open`.
    /// Moving a folder changes the time of nothing in it.
    fn arrived_at(&self, reader: &Reader<'_>, open: &Open, path: &Path) -> Result<(Timestamp, bool)> {
        let (before, saved) = (&open.before, open.checkpoint.time);
        let (own_time, exists) = self.changed_at(path);
        let mut time = own_time;
        for folder in path.ancestors().skip(1).filter(|folder| exists && folder.parent().is_some()) {
            let Ok(stat) = Stat::of_link(&self.project.root.join(folder)) else { continue };
            let is_moved = stat.changed > stat.modified;
            if is_moved || own_time < saved - SignedDuration::from_millis(100) || reader.find(before, folder)?.is_none()
            {
                time = time.max(self.changed_at(folder).0);
            }
        }
        Ok((time, exists))
    }

    /// When `path` last changed and whether it exists. For one that is gone, its folder's time is a bound.
    pub(super) fn changed_at(&self, path: &Path) -> (Timestamp, bool) {
        let path: PathBuf = self.project.root.join(path);
        let nearest = path.ancestors().find_map(|found| Some((Stat::of_link(found).ok()?, found == path)));
        // Pinning a file changes its ctime.
        let time = |file: Stat| if file.kind == Kind::File && file.links > 1 { file.modified } else { file.changed };
        nearest.map_or((Timestamp::MAX, false), |(stat, exists)| (timestamp(time(stat)), exists))
    }
}
