//! Groups the journal's calls into turns, and picks those that a user means.

use std::collections::VecDeque;

use foldhash::HashMap;
use jiff::Timestamp;
use twox_hash::XxHash3_64;

use super::{Checkpoint, Heading, Journal};

/// A turn's calls are looked for until this many calls in a row belong to other turns.
pub(crate) const TURN_GAP: usize = 2000;

/// Some of the recorded calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    /// The one with this id.
    Call(String),
    /// Those of the turn with this id.
    Turn(String),
    /// All that the agent has made from then on.
    Since(Timestamp),
}

/// The session and the prompt, as they stand in a record.
pub(super) fn turn_key(session: &str, prompt: &str) -> String {
    format!(r#""session":{},"prompt":{}"#, serde_json::Value::from(session), serde_json::Value::from(prompt))
}

/// It looks like a call's id, and is the same in every working tree.
pub fn turn_id(session: &str, prompt: &str) -> String {
    id_of(turn_key(session, prompt).as_bytes())
}

fn id_of(key: &[u8]) -> String {
    hex::encode(&XxHash3_64::oneshot(key).to_be_bytes()[..4])
}

impl Checkpoint {
    pub fn turn_id(&self) -> String {
        turn_id(&self.session, &self.prompt)
    }
}

impl Heading<'_> {
    pub(crate) fn turn_id(&self) -> String {
        id_of(self.turn)
    }

    pub(crate) fn is_of_session(&self, prefix: &str) -> bool {
        let start = serde_json::Value::from(prefix).to_string();
        self.turn
            .get(r#""session":"#.len()..)
            .is_some_and(|rest| rest.starts_with(&start.as_bytes()[..start.len() - 1]))
    }
}

impl Journal {
    /// The agent's calls of each turn, newest first. Turns come in the order of their newest calls.
    pub(crate) fn turns(&self) -> impl Iterator<Item = Vec<Heading<'_>>> {
        let mut headings = self.headings().filter(|heading| heading.operation.is_agents());
        let (mut order, mut unfinished) = (VecDeque::new(), HashMap::<&[u8], Vec<Heading<'_>>>::default());
        std::iter::from_fn(move || {
            for heading in headings.by_ref() {
                let calls = unfinished.entry(heading.turn).or_default();
                order.extend(calls.is_empty().then_some(heading.turn));
                calls.push(heading);
                if unfinished[order[0]].last().is_some_and(|oldest| heading.position - oldest.position > TURN_GAP) {
                    break;
                }
            }
            unfinished.remove(order.pop_front()?)
        })
    }

    /// Newest first.
    pub(crate) fn select(&self, selection: &Selection) -> Vec<Heading<'_>> {
        match selection {
            Selection::Call(id) => Vec::from_iter(self.headings().find(|heading| heading.id == id)),
            Selection::Turn(id) => self.turns().find(|calls| calls[0].turn_id() == *id).unwrap_or_default(),
            Selection::Since(time) => {
                let recent = self.headings().take_while(|heading| heading.time() >= *time);
                recent.filter(|heading| heading.operation.is_agents()).collect()
            }
        }
    }
}
