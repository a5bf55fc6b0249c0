//! Keeps looking at the project while a permission prompt waits. No event follows the user's approval,
//! so nothing else could save what they change until then before the call overwrites it.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::calls::{LONGEST_CALL, name_checkpoint};
use super::ending::LIKELY_START;
use super::journal::{Journal, Look, Open, Record, RecordedCall};
use super::snapshot::{Difference, Reader, Snapshot};
use super::store::{Head, OpenCall, Store};
use super::{Call, Checkpoint, Checkpoints, Ending, Operation};

const LONGEST_WATCH: Duration = Duration::from_secs(3600);
const SHORTEST_PAUSE: Duration = Duration::from_millis(150);
/// An approved command that keeps writing would fill the journal.
const MOST_LOOKS: usize = 300;

impl OpenCall {
    /// Whether its command `runs` at this `time`. After the last such note, it may start at any time.
    fn note(&mut self, runs: bool, time: Timestamp, is_last: bool) {
        if runs {
            self.seen_running = Some(if is_last { time + LONGEST_CALL } else { time });
        } else if self.seen_running.is_none() {
            self.not_before = (!is_last).then_some(time);
        }
    }
}

impl Checkpoints<'_> {
    /// Notes that the user is being asked whether call `id` may run. Returns whether that is news, and
    /// [`Self::watch`] is due.
    pub fn note_waiting(&self, id: &str) -> Result<bool> {
        self.update_head(|head| {
            let call = head.open.iter_mut().find(|call| call.id == id);
            call.is_some_and(|call| !std::mem::replace(&mut call.waited, true))
        })
    }

    /// If call `id` has changed anything so far, makes that a step of its own, which stands whatever the user answers.
    /// Returns the id of the step that is open afterwards.
    pub fn end_first_try(&self, id: &str) -> Result<String> {
        let mut store = self.lock()?;
        let position = store.head.open.iter().position(|call| call.id == id && !call.waited);
        let Some((position, call)) = position.zip(Journal::open(&self.folder)?.call(id)) else {
            return Ok(id.to_owned());
        };
        let (close, _) = self.end(&mut store, &call, Ending::Reported { started: None }, None)?;
        let state = close.after.clone().unwrap_or_default();
        if !differ(&store, &call.open.before, &state, Difference::is_real)? {
            return store.commit().map(|()| id.to_owned());
        }
        let open = store.head.open.remove(position);
        store.append(&Record::Close(close))?;
        let Open { checkpoint: fresh, beside, .. } = name_checkpoint(
            &mut store.head,
            &Call { operation: call.open.checkpoint.operation, ..Call::default() },
            state.clone(),
        );
        let checkpoint =
            Checkpoint { id: fresh.id.clone(), name: fresh.name, time: fresh.time, ..call.open.checkpoint };
        store.head.open.push(OpenCall { id: fresh.id.clone(), opened_at: fresh.time, ..open });
        store.append(&Record::Open(Open { checkpoint, before: state, beside, ..call.open }))?;
        Ok(fresh.id)
    }

    /// Records the project's state whenever it changes, until call `id` is closed or `is_wanted` says no.
    /// `is_running` says whether a command is running that may be that of a call made so long ago, if it can tell.
    pub fn watch(
        &self,
        id: &str,
        is_wanted: impl Fn() -> bool,
        is_running: impl Fn(Duration) -> Option<bool>,
    ) -> Result<()> {
        let Some(call) = Journal::open(&self.folder)?.call(id) else {
            return Ok(());
        };
        let (target, mut last) = (self.target_like([&call.open.before]), call.open.before);
        let position = |head: &Head| head.open.iter().position(|call| call.id == id && !call.is_provisional);
        let (began, mut next_look, mut looks) = (Instant::now(), Instant::now(), 0);
        let is_command = call.open.checkpoint.operation != Operation::Tool && target.whole_project;
        loop {
            std::thread::sleep(SHORTEST_PAUSE);
            if !is_wanted() || Head::peek(&self.folder).is_some_and(|head| position(&head).is_none()) {
                break;
            }
            let now = Timestamp::now();
            let age = now.duration_since(call.open.checkpoint.time).unsigned_abs();
            let is_over = began.elapsed() >= LONGEST_WATCH || looks >= MOST_LOOKS;
            let looker = Self { folder: self.folder.clone(), ..*self }.until(Instant::now() + Duration::from_secs(5));
            if let Some(runs) = is_command.then(|| is_running(age)).flatten() {
                looker.update_head(|head| position(head).map(|at| head.open[at].note(runs, now, is_over)))?;
            }
            if is_over {
                break;
            } else if Instant::now() < next_look {
                continue;
            }
            let mut store = looker.lock()?;
            let Some(position) = position(&store.head) else { break };
            let start = Instant::now();
            let state = looker.capture(&mut store, &target)?.snapshot;
            // It takes a tenth of the time, and less once the user seems to be away.
            next_look = start + start.elapsed() * if began.elapsed().as_secs() < 120 { 10 } else { 30 };
            let time = Timestamp::now();
            let since = store.head.open[position].watched_until.replace(time).unwrap_or(call.open.checkpoint.time);
            // A server's log must not use the looks up.
            let is_news = |change: &Difference| !change.is_ignored() || looks < MOST_LOOKS / 3;
            if differ(&store, &last, &state, is_news)? {
                store.append(&Record::Look(Look { id: id.to_owned(), time, since, state: state.clone() }))?;
                (last, looks) = (state, looks + 1);
            } else {
                store.commit()?;
            }
        }
        Ok(())
    }

    /// Whether a change may have gone unseen that was made well before the call `started`.
    pub(super) fn was_unwatched(&self, open: &OpenCall, call: &RecordedCall, started: Timestamp) -> Result<bool> {
        let is_blind = |from: Timestamp, to: Timestamp| from < started - LIKELY_START && to > started;
        let is_late =
            |record| matches!(record, Record::Look(look) if look.id == open.id && is_blind(look.since, look.time));
        Ok(is_blind(open.watched_until.unwrap_or(open.opened_at), Timestamp::MAX)
            || Journal::open(&self.folder)?.records_since(call).any(is_late))
    }
}

/// Whether git's state differs, or a file in a way that `counts`.
fn differ(store: &Store, last: &Snapshot, state: &Snapshot, counts: impl Fn(&Difference) -> bool) -> Result<bool> {
    let is_git_news = (state.git, &state.repositories) != (last.git, &last.repositories);
    Ok(is_git_news || state != last && Reader::new(&store.objects).compare(last, state)?.iter().any(counts))
}
