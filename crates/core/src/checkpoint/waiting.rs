//! Keeps looking at the project while a permission prompt waits. No event follows the user's approval,
//! so nothing else could save what they change until then before the call overwrites it.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::Checkpoints;
use super::ending::LIKELY_START;
use super::journal::{Journal, Look, Record, RecordedCall};
use super::snapshot::{Difference, Reader};
use super::store::{Head, OpenCall};

const LONGEST_WATCH: Duration = Duration::from_secs(3600);
const SHORTEST_PAUSE: Duration = Duration::from_millis(150);
/// An approved command that keeps writing would fill the journal.
const MOST_LOOKS: usize = 300;

impl Checkpoints<'_> {
    /// Notes that the user is being asked whether call `id` may run. Returns whether that is news, and
    /// [`Self::watch`] is due.
    pub fn note_waiting(&self, id: &str) -> Result<bool> {
        self.update_head(|head| {
            let call = head.open.iter_mut().find(|call| call.id == id);
            call.is_some_and(|call| !std::mem::replace(&mut call.waited, true))
        })
    }

    /// Records the project's state whenever it changes, until call `id` is closed or `is_wanted` says no.
    pub fn watch(&self, id: &str, is_wanted: impl Fn() -> bool) -> Result<()> {
        let Some(call) = Journal::open(&self.folder)?.call(id) else {
            return Ok(());
        };
        let (target, mut last) = (self.target_like([&call.open.before]), call.open.before);
        let position = |head: &Head| head.open.iter().position(|call| call.id == id && !call.is_provisional);
        let (began, mut pause, mut looks) = (Instant::now(), SHORTEST_PAUSE, 0);
        while began.elapsed() < LONGEST_WATCH && looks < MOST_LOOKS {
            std::thread::sleep(pause);
            if !is_wanted() || Head::peek(&self.folder).is_some_and(|head| position(&head).is_none()) {
                break;
            }
            let looker = Self { folder: self.folder.clone(), ..*self }.until(Instant::now() + Duration::from_secs(5));
            let mut store = looker.lock()?;
            let Some(position) = position(&store.head) else { break };
            let start = Instant::now();
            let state = looker.capture(&mut store, &target)?.snapshot;
            // It takes a tenth of the time, and less once the user seems to be away.
            pause = SHORTEST_PAUSE.max(start.elapsed() * if began.elapsed().as_secs() < 120 { 10 } else { 30 });
            let time = Timestamp::now();
            let since = store.head.open[position].watched_until.replace(time).unwrap_or(call.open.checkpoint.time);
            // A server's log must not use the looks up.
            let is_news = |change: &Difference| !change.is_ignored() || looks < MOST_LOOKS / 3;
            let is_git_news = (state.git, &state.repositories) != (last.git, &last.repositories);
            if is_git_news || state != last && Reader::new(&store.objects).compare(&last, &state)?.iter().any(is_news) {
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
