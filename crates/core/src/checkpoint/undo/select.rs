//! Picks the steps that an undo or a redo takes back.

use std::path::{Path, PathBuf};

use anyhow::Result;
use foldhash::HashMap;

use super::Left;
use crate::checkpoint::journal::{Journal, Reverted, Step};
use crate::checkpoint::snapshot::{Difference, Reader};
use crate::checkpoint::{Checkpoints, Operation, changes, git};

/// Stands for git's state among the paths of a [`Reverted`].
pub(super) const GIT_STATE: &str = ".git";

/// A turn's steps are looked for until this many steps in a row belong to other turns.
pub(crate) const TURN_GAP: usize = 256;

/// A step, and what of it is still in effect.
pub(super) struct Selected {
    pub(super) step: Step,
    pub(super) files: Vec<Difference>,
    pub(super) has_git_changes: bool,
}

/// Which steps have been taken back, learnt while going through the journal from its end.
#[derive(Default)]
pub(crate) struct Reversals(HashMap<String, Vec<Reverted>>);

impl Reversals {
    /// Call it for every step, newest first.
    pub(crate) fn learn(&mut self, step: &Step) {
        let reverted = step.close.as_ref().and_then(|close| close.reverted.as_ref());
        // What an undo took back is in effect again once that undo has been redone.
        if let Some(reverted) = reverted.filter(|_| !self.0.contains_key(&step.open.checkpoint.id)) {
            for id in &reverted.steps {
                self.0.entry(id.clone()).or_default().push(reverted.clone());
            }
        }
    }

    pub(crate) fn covers_all_of(&self, step: &Step) -> bool {
        self.of(step).any(|reverted| reverted.only.is_empty() && reverted.except.is_empty())
    }

    fn covers(&self, step: &Step, path: &Path) -> bool {
        self.of(step).any(|Reverted { only, except, .. }| {
            (only.is_empty() || only.iter().any(|only| path.starts_with(&**only)))
                && !except.iter().any(|except| path.starts_with(&**except))
        })
    }

    fn of(&self, step: &Step) -> impl Iterator<Item = &Reverted> {
        self.0.get(&step.open.checkpoint.id).into_iter().flatten()
    }
}

/// What to look for.
pub(super) struct Search<'a> {
    pub(super) operation: Operation,
    pub(super) whole_turn: bool,
    /// From the project's root. If there are any, only they count.
    pub(super) paths: &'a [PathBuf],
}

impl Search<'_> {
    /// The newest step that is still in effect, or all such steps of its turn, newest first.
    /// With them come the ignored files that changed on the way there, which undo leaves.
    pub(super) fn run(
        &self,
        checkpoints: &Checkpoints<'_>,
        reader: &Reader<'_>,
        journal: &Journal,
    ) -> Result<(Vec<Selected>, Vec<Left>)> {
        let mut left: Vec<Left> = Vec::new();
        let mut reversals = Reversals::default();
        let mut selected: Vec<Selected> = Vec::new();
        let mut since_last_found = 0;
        for step in journal.steps() {
            reversals.learn(&step);
            let checkpoint = &step.open.checkpoint;
            if let Some(Selected { step: Step { open, .. }, .. }) = selected.first() {
                since_last_found += 1;
                if !self.whole_turn || !open.checkpoint.operation.is_agents() || since_last_found > TURN_GAP {
                    break;
                }
                if (&checkpoint.session, &checkpoint.prompt) != (&open.checkpoint.session, &open.checkpoint.prompt) {
                    continue;
                }
                since_last_found = 0;
            }
            let is_candidate = match self.operation {
                Operation::Redo => checkpoint.operation == Operation::Undo,
                _ => checkpoint.operation.is_agents() || checkpoint.operation == Operation::Restore,
            };
            let Some(after) = step.after().filter(|_| is_candidate && !reversals.covers_all_of(&step)) else {
                continue;
            };
            let mut files = changes::of_step_with(reader, &step, self.paths)?;
            for path in changes::unclaimed(reader, &step, &files)? {
                if checkpoint.operation.is_agents()
                    && is_among(&path, self.paths)
                    && !left.iter().any(|left| left.path == path)
                {
                    let hint = format!(
                        "git ignores it; `alfred-hooks checkpoint restore {} {}` takes its change back",
                        checkpoint.id,
                        path.display()
                    );
                    left.push(Left::beyond_reach(&path, hint));
                }
            }
            files.retain(|file| is_among(&file.path, self.paths) && !reversals.covers(&step, &file.path));
            let has_git_changes = self.paths.is_empty()
                && !reversals.covers(&step, Path::new(GIT_STATE))
                && (!files.is_empty()
                    || !git::describe_changes(checkpoints, reader, [&step.open.before, after], true)?.is_empty());
            // An undo that found nothing left to do has still moved on by a step, which redo reverses.
            let has_moved_on =
                self.operation == Operation::Redo && step.close.as_ref().is_some_and(|close| close.reverted.is_some());
            if !files.is_empty() || has_git_changes || has_moved_on {
                if step.close.as_ref().is_some_and(|close| close.is_presumed) && checkpoint.operation.is_agents() {
                    let warning = "the end of this step was never reported, so changes of yours soon after it may have counted as its own";
                    left.push(Left::beyond_reach(checkpoint.id.as_ref(), warning.to_owned()));
                }
                selected.push(Selected { step, files, has_git_changes });
            }
        }
        Ok((selected, left))
    }
}

pub(crate) fn is_among(path: &Path, limits: &[PathBuf]) -> bool {
    limits.is_empty() || limits.iter().any(|limit| path.starts_with(limit))
}
