//! Which files a turn, a subagent or a call has changed, all told.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::entry::Entry;
use super::git::Checkouts;
use super::journal::{Heading, Journal, RecordedCall, TURN_GAP};
use super::ownership::{Doubt, Judge, Work};
use super::snapshot::{Difference, Reader};
use super::turns::Net;
use super::undo::Reversals;
use super::{Checkpoint, Checkpoints, Gap, Operation, formatting, turn_id};
use crate::ignored::Ignored;

/// What some calls did that is still in effect. Of the files that git ignores, only those that a call named count.
#[derive(Clone, Debug)]
pub struct Changed {
    /// The checkpoint before the first of them.
    pub checkpoint: Checkpoint,
    /// Added, modified or deleted, in order.
    pub files: Vec<PathBuf>,
    /// Those that may as well be somebody else's work, or that git put in place.
    pub unsure: Vec<PathBuf>,
    /// Whether all of the calls are over, and all that they could reach was looked at.
    pub is_complete: bool,
}

/// Some of the agent's recent calls.
#[derive(Clone, Copy, Debug)]
pub enum Span<'a> {
    Call(&'a str),
    /// With those that the turn of the prompt in `late` has made since that time.
    Turn {
        session: &'a str,
        prompt: &'a str,
        late: Option<(&'a str, Timestamp)>,
    },
    Subagent {
        session: &'a str,
        id: &'a str,
    },
}

impl Span<'_> {
    /// Oldest first, with the restores among and after them.
    fn calls(self, journal: &Journal) -> Vec<(Heading<'_>, RecordedCall)> {
        let (turn, late) = match self {
            Self::Turn { session, prompt, late } => {
                (Some(turn_id(session, prompt)), late.map(|(prompt, since)| (turn_id(session, prompt), since)))
            }
            _ => (None, None),
        };
        let is_late = |heading: Heading<'_>| {
            late.as_ref().is_some_and(|(turn, since)| heading.turn_id() == *turn && heading.time() > *since)
        };
        let pick = |heading: Heading<'_>| match self {
            _ if heading.operation == Operation::Restore => journal.read(heading),
            _ if !heading.operation.is_agents() => None,
            Self::Call(id) if heading.id == id => journal.read(heading),
            Self::Turn { .. } if Some(heading.turn_id()) == turn => journal.read(heading),
            Self::Turn { .. } if is_late(heading) => {
                journal.read(heading).filter(|call| call.open.checkpoint.tool != formatting::TOOL)
            }
            Self::Subagent { session, id } if heading.is_of_session(session) => {
                journal.read(heading).filter(|call| call.open.subagent.as_ref().is_some_and(|agent| agent.id == id))
            }
            _ => None,
        };
        let (mut calls, mut oldest) = (Vec::new(), None);
        for heading in journal.headings() {
            let is_done = matches!(self, Self::Call(_)) && oldest.is_some();
            if is_done || heading.position > oldest.unwrap_or(0) + TURN_GAP {
                break;
            }
            if let Some(call) = pick(heading).filter(|call| !call.was_denied()) {
                oldest = heading.operation.is_agents().then_some(heading.position).or(oldest);
                calls.push((heading, call));
            }
        }
        calls.into_iter().rev().skip_while(|(heading, _)| !heading.operation.is_agents()).collect()
    }
}

impl Checkpoints<'_> {
    /// `None` if the turn has no call.
    pub fn turn(&self, session: &str, prompt: &str) -> Result<Option<Changed>> {
        self.changed_in(Span::Turn { session, prompt, late: None })
    }

    /// `None` if it has no call.
    pub fn changed_in(&self, span: Span<'_>) -> Result<Option<Changed>> {
        let journal = Journal::open(&self.folder)?;
        let calls = span.calls(&journal);
        let Some((oldest, first)) = calls.first() else {
            return Ok(None);
        };
        let mut reversals = Reversals::default();
        reversals.catch_up(&journal, *oldest);
        let store = self.lock()?;
        let running: Vec<String> =
            store.head.open.iter().filter(|open| open.in_background).map(|open| open.id.clone()).collect();
        let objects = store.unlock();
        let (reader, ignored) = (Reader::new(&objects), Ignored::new(self.environment, self.project));
        let mut tally = Tally::default();
        for (heading, call) in calls.iter().filter(|(_, call)| !reversals.covers_all_of(call)) {
            ensure!(Instant::now() < self.deadline, "there are too many steps to go through in time");
            let work = Judge::new(self, &reader, &journal).work_of(call)?;
            let stands = |path: &Path| !reversals.covers(call, path);
            if heading.operation == Operation::Restore {
                tally.net.add(&work, |file| tally.paths.contains(&file.path) && stands(&file.path));
                continue;
            }
            tally.has_gaps |= call.close.is_none() || running.contains(&call.open.checkpoint.id);
            let is_named = |path: &Path| call.open.named.iter().any(|named| **named == *path);
            tally.add(&work, |file| stands(&file.path) && (!file.is_ignored() || is_named(&file.path)));
            for (file, doubt) in work.doubtful.into_iter().filter(|(file, doubt)| doubt.is_open() && stands(&file.path))
            {
                let is_git = file.path.iter().any(|name| name == ".git");
                let is_ignored = || {
                    file.path.is_relative() && ignored.contains(&file.path, doubt == Doubt::Unchecked).unwrap_or(false)
                };
                if !is_git && !is_ignored() {
                    tally.doubt(file.path, doubt);
                }
            }
        }
        tally.finish(&reader, first.open.checkpoint.clone()).map(Some)
    }
}

#[derive(Default)]
struct Tally {
    net: Net,
    /// All that the calls have touched.
    paths: BTreeSet<PathBuf>,
    /// Those to which a call gave other content than git has, or that it deleted.
    written: BTreeSet<PathBuf>,
    /// The paths in doubt, and how many calls blame another that was running.
    doubts: BTreeMap<PathBuf, usize>,
    has_gaps: bool,
}

impl Tally {
    fn add(&mut self, work: &Work, counts: impl Fn(&Difference) -> bool) {
        self.net.add(work, &counts);
        let checkouts = Checkouts::of(work.repositories.iter().filter(|_| !work.files.is_empty()));
        for file in work.files.iter().filter(|file| counts(file)) {
            self.has_gaps |= file.after.is_some_and(|entry| entry.is_any_folder() && entry.gap() == Some(Gap::NoTime));
            self.paths.insert(file.path.clone());
            if !file.after.is_some_and(|entry| checkouts.supply(&file.path, entry)) {
                self.written.insert(file.path.clone());
            }
        }
    }

    fn doubt(&mut self, path: PathBuf, doubt: Doubt) {
        match doubt {
            Doubt::Unchecked => self.has_gaps = true,
            _ => *self.doubts.entry(path).or_default() += usize::from(doubt == Doubt::Concurrent),
        }
    }

    fn finish(self, reader: &Reader<'_>, checkpoint: Checkpoint) -> Result<Changed> {
        let files = self.net.sum(reader)?.into_iter().filter(|file| !file.ends().all(Entry::is_folder));
        let (mut files, mut unsure): (BTreeSet<_>, _) =
            files.map(|file| file.path).partition(|path| self.written.contains(path));
        for (path, rivals) in self.doubts {
            // Of two subagents that ran side by side, it does not matter which.
            if rivals > 1 {
                files.insert(path);
            } else if !files.contains(&path) {
                unsure.insert(path);
            }
        }
        let [files, unsure] = [files, unsure].map(Vec::from_iter);
        Ok(Changed { checkpoint, files, unsure, is_complete: !self.has_gaps })
    }
}
