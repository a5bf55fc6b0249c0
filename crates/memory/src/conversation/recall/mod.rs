//! What the model is reminded of: the memories that go with a prompt, or where the work stands.

mod choose;
mod handover;
mod revision;
mod shown;
mod wording;

use std::time::{Duration, Instant};

use anyhow::Result;
use choose::{Chooser, Chosen};
use jiff::Timestamp;
pub use shown::Mark;
use shown::Shown;
pub use wording::Recalled;
pub(super) use wording::of_line;

use super::Conversation;
use crate::folder::conversation_of;
use crate::memories::Memories;
use crate::model::Meaning;
use crate::search::{Query, Search};
use crate::store::{Outdated, Store};
use crate::terms::cues;
use crate::turn::buffer::{Entry, start_of};

/// How long a prompt waits for a store that is being written.
const TIMEOUT: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub bytes: usize,
    pub memories: usize,
    pub least_relevance: f64,
    pub deadline: Instant,
}

impl Conversation<'_> {
    /// What goes with the event's prompt, if anything is relevant and new to the conversation.
    pub fn recall(&self, prompt: &str, limits: Limits) -> Result<Option<Recalled>> {
        if limits.memories == 0 {
            return Ok(None);
        }
        let mut query = Query::new(prompt, Timestamp::now());
        let shown = self.shown();
        let is_going_on = !shown.has_begun && cues::asks_to_go_on(prompt);
        let recalled = if is_going_on || query.has_subject() {
            self.find(prompt, &mut query, is_going_on, &shown, limits)
        } else {
            Ok(None)
        };
        if let Ok(Some(recalled)) = &recalled {
            self.note_shown(&recalled.digests);
            let _ = self.append(&Entry::Recalled(Timestamp::now(), recalled.ids.clone()));
        } else if !shown.has_begun && (is_going_on || !query.is_small_talk()) {
            self.note_shown(&[]);
        }
        recalled
    }

    /// Where this conversation's work stands, for a model whose context has just been compacted.
    /// It is too brief to count as shown: a prompt may still recall one of its turns.
    pub fn hand_over(&self, limits: Limits) -> Result<Option<Recalled>> {
        let Some(store) = self.open_store(|_| true, limits)? else {
            return Ok(None);
        };
        let Some(last) = store.last_turn(&self.event.session_id, None)? else {
            return Ok(None);
        };
        let running = start_of(&self.buffer()).map(|(_, prompt)| prompt.text);
        handover::ending_with(self.memories, &store, last, running.as_deref(), limits)
    }

    fn find(
        &self,
        prompt: &str,
        query: &mut Query,
        is_going_on: bool,
        shown: &Shown,
        limits: Limits,
    ) -> Result<Option<Recalled>> {
        let session = &self.event.session_id;
        let choose = |memories: &Memories<'_>, search: &Search<'_>| -> Result<Vec<Chosen>> {
            Chooser::new(memories, search, session, shown)?.choose(prompt, limits)
        };
        let halfway = Instant::now() + limits.deadline.saturating_duration_since(Instant::now()) / 2;
        let model = self.memories.model().filter(|_| self.memories.settings.embed_prompts && !is_going_on);
        let meaning = model.and_then(|model| Meaning::of(prompt, model, halfway));
        let mut chosen = Vec::new();
        let users = self.memories.of_user();
        // Trouble with this store is for the commands to mend, and does not cost the workspace's memories.
        if let Ok(Some(store)) = Store::read_without_upgrade(&users.folder.store(), TIMEOUT) {
            chosen = Search::new(&store, query, None).and_then(|search| choose(&users, &search)).unwrap_or_default();
        }
        if let Some(store) = self.open_store(|conversation| conversation != self.key, limits)? {
            if is_going_on
                && store.session_number(session)?.is_none()
                && let Some(last) = handover::where_to_go_on(self.memories, &store, prompt)?
            {
                return handover::ending_with(self.memories, &store, last, None, limits);
            }
            chosen.extend(choose(self.memories, &Search::new(&store, query, meaning.as_ref())?)?);
        }
        Ok(wording::of_chosen(chosen, query, limits))
    }

    /// The store, with the turns that have just ended in the conversations that it `awaits`.
    fn open_store(&self, awaits: impl Fn(&str) -> bool, limits: Limits) -> Result<Option<Store>> {
        let memories = self.memories;
        let read = || Store::read_without_upgrade(&memories.folder.store(), TIMEOUT);
        // Storing a turn would upgrade an older store, for which a hook has no time.
        let is_outdated = || read().is_err_and(|error| error.is::<Outdated>());
        if memories.folder.queued().iter().any(|path| awaits(conversation_of(path))) && !is_outdated() {
            let _ = memories.settle(limits.deadline.min(Instant::now() + TIMEOUT));
        }
        read()
    }
}
