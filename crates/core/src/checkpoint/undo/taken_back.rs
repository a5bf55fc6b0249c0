//! What of each call has been taken back, and not brought back by a redo.

use std::path::Path;

use foldhash::HashMap;

use crate::checkpoint::Operation;
use crate::checkpoint::journal::{Heading, Journal, RecordedCall, Reverted};

#[derive(Default)]
pub(crate) struct Reversals {
    by_call: HashMap<String, Vec<Reverted>>,
    /// How many of the newest calls have been looked at.
    seen: usize,
}

impl Reversals {
    /// Learns all that there is to know of `call` and of the newer ones.
    pub(crate) fn catch_up(&mut self, journal: &Journal, call: Heading<'_>) {
        let newer = journal.headings_from(self.seen).take_while(|newer| newer.position < call.position);
        for heading in newer.filter(|newer| matches!(newer.operation, Operation::Undo | Operation::Redo)) {
            // What an undo took back is in effect again once that undo has been redone.
            let standing = journal.read(heading).filter(|_| !self.by_call.contains_key(heading.id));
            let Some(mut reverted) = standing.and_then(|call| call.close?.reverted) else { continue };
            for id in std::mem::take(&mut reverted.calls) {
                self.by_call.entry(id).or_default().push(reverted.clone());
            }
        }
        self.seen = self.seen.max(call.position);
    }

    pub(crate) fn covers_all_of(&self, call: &RecordedCall) -> bool {
        self.of(call).any(|reverted| reverted.only.is_empty() && reverted.except.is_empty())
    }

    pub(crate) fn covers(&self, call: &RecordedCall, path: &Path) -> bool {
        self.of(call).any(|Reverted { only, except, .. }| {
            (only.is_empty() || only.iter().any(|only| path.starts_with(&**only)))
                && !except.iter().any(|except| path.starts_with(&**except))
        })
    }

    pub(crate) fn hunks_of(&self, call: &RecordedCall) -> impl Iterator<Item = String> {
        self.of(call).filter_map(|reverted| reverted.hunk.clone())
    }

    pub(crate) fn of(&self, call: &RecordedCall) -> impl Iterator<Item = &Reverted> {
        self.by_call.get(&call.open.checkpoint.id).into_iter().flatten()
    }
}
