//! What an id, a checkpoint's name or a label stands for.

use anyhow::{Result, bail, ensure};

use crate::checkpoint::journal::{Heading, Journal, RecordedCall};
use crate::checkpoint::{Checkpoints, Operation, Selection};

const ID_LENGTH: usize = 8;
const SHORTEST_ID: usize = 4;

/// `name` as the start of an id, if it can be one.
fn as_id(name: &str) -> Option<String> {
    let is_id = (SHORTEST_ID..=ID_LENGTH).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| name.to_ascii_lowercase())
}

/// The calls that `name` could mean, and if `with_turns` a call of each such turn, which is marked.
/// A whole id comes first, then the newest checkpoint with that name or label, and then all that start so.
fn candidates<'a>(journal: &'a Journal, name: &str, with_turns: bool) -> Vec<(Heading<'a>, bool)> {
    let name = name.trim();
    let bare = name.trim_start_matches("refs/").trim_start_matches("checkpoint/").trim_start_matches("before-");
    let (id, mut found, mut turn) = (as_id(bare), Vec::new(), None);
    let is_labelled = |heading: Heading<'_>| {
        heading.operation == Operation::Manual
            && journal.read(heading).is_some_and(|call| !name.is_empty() && call.open.checkpoint.summary == name)
    };
    for heading in journal.headings() {
        if heading.name.strip_prefix("checkpoint/before-") == Some(bare) || is_labelled(heading) {
            return vec![(heading, false)];
        }
        let Some(id) = &id else { continue };
        if heading.id.starts_with(id) {
            found.push((heading, false));
        }
        let is_another_turn =
            with_turns && heading.operation.is_agents() && turn.replace(heading.turn) != Some(heading.turn);
        if is_another_turn
            && heading.turn_id().starts_with(id)
            && !found.iter().any(|(other, is_turn)| *is_turn && other.turn == heading.turn)
        {
            found.push((heading, true));
        }
        if id.len() == ID_LENGTH && !found.is_empty() {
            break;
        }
    }
    found
}

impl Checkpoints<'_> {
    /// All that `name` could mean here. A checkpoint that was taken by hand stands for what the agent has done
    /// since. With `whole_turn`, a call stands for its turn.
    pub fn selections_named(&self, name: &str, whole_turn: bool) -> Result<Vec<Selection>> {
        let selection = |(heading, is_turn): (Heading<'_>, bool)| match heading.operation {
            Operation::Manual | Operation::Sync => Selection::Since(heading.time()),
            operation if is_turn || whole_turn && operation.is_agents() => Selection::Turn(heading.turn_id()),
            _ => Selection::Call(heading.id.to_owned()),
        };
        Ok(candidates(&Journal::open(&self.folder)?, name, true).into_iter().map(selection).collect())
    }

    pub fn has_calls_of(&self, selection: &Selection) -> Result<bool> {
        Ok(!Journal::open(&self.folder)?.select(selection).is_empty())
    }

    /// The call with this name, with or without `checkpoint/`, with this label, or whose id starts this way.
    pub(crate) fn find(&self, journal: &Journal, name: &str) -> Result<RecordedCall> {
        let mut found = candidates(journal, name, false).into_iter().filter_map(|(heading, _)| journal.read(heading));
        let Some(call) = found.next() else {
            bail!(
                "no checkpoint is named {name}; `alfred-hooks checkpoint list` shows those of {}",
                self.project.root.display()
            );
        };
        ensure!(
            found.next().is_none(),
            "several checkpoints have an id that starts with {}; give more of it, or the name",
            name.trim()
        );
        Ok(call)
    }
}
