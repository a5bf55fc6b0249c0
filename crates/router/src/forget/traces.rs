//! Whether a logged text is a trace of the memories that are being forgotten.

use std::collections::BTreeSet;

use alfred_base::activity::{Item, Record, names};
use alfred_base::quotes::Quotes;
use alfred_memory::Memory;
use jiff::{SignedDuration, Timestamp};

/// Room for a clock that was set back, and for a log in another time zone.
const CLOCK_MARGIN: SignedDuration = SignedDuration::from_hours(48);

/// A turn's traces are known by its ids. A note has none, so its traces are the texts that quote it.
pub(super) struct Traces<'a> {
    pub(super) forgotten: &'a [Memory],
    /// Nothing that was logged earlier is a trace.
    pub(super) since: Timestamp,
    /// Session and prompt id.
    turns: BTreeSet<(&'a str, &'a str)>,
    turn_texts: Quotes,
    notes: Quotes,
}

impl<'a> Traces<'a> {
    pub(super) fn of(forgotten: &'a [Memory]) -> Self {
        let (turns, notes): (Vec<_>, Vec<_>) = forgotten.iter().partition(|memory| memory.turn.is_some());
        let first = turns.iter().map(|memory| memory.time).min().filter(|_| notes.is_empty());
        let ids = |memory: &&'a Memory| Some((&*memory.session, &*memory.turn.as_ref()?.prompt_id));
        Self {
            forgotten,
            since: first.and_then(|time| time.checked_sub(CLOCK_MARGIN).ok()).unwrap_or(Timestamp::MIN),
            turns: turns.iter().filter_map(ids).collect(),
            turn_texts: Quotes::of(turns.iter().map(|memory| &*memory.text)),
            notes: Quotes::of(notes.iter().map(|memory| &*memory.text)),
        }
    }

    /// For a prompt, command or error of this turn. Those of another turn are its own, even in the same words.
    pub(super) fn is_in(&self, session: &str, prompt_id: &str, text: &str) -> bool {
        self.is_turn(session, prompt_id)
            || self.quotes_note(text)
            || prompt_id.is_empty() && self.turn_texts.occur_in(text)
    }

    /// What a step said may quote any turn that was recalled.
    pub(super) fn is_in_item(&self, record: &Record<'_>, item: Item<'_>, text: &str) -> bool {
        self.is_in(record.session_id, record.prompt_id, text) || !is_fact(item) && self.turn_texts.occur_in(text)
    }

    /// Where a client gives no prompt ids, the whole conversation passes for the turn.
    pub(super) fn is_turn(&self, session: &str, prompt_id: &str) -> bool {
        !session.is_empty() && self.turns.contains(&(session, prompt_id))
    }

    pub(super) fn quotes_note(&self, text: &str) -> bool {
        self.notes.occur_in(text)
    }
}

/// Whether `item` is a prompt, a command or an error.
pub(super) fn is_fact(item: Item<'_>) -> bool {
    matches!(item, Item::Note(names::PROMPT | names::SUBJECT | names::TOOL_ERROR, _))
}
