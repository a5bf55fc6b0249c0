//! Picks the calls that an undo or a redo takes back.

use std::path::{Path, PathBuf};

use alfred_base::text;
use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::Skipped;
use crate::checkpoint::journal::{RecordedCall, Reverted};
use crate::checkpoint::ownership::{Doubt, Judge, Work};
use crate::checkpoint::{Checkpoints, Operation};

/// A turn's calls are looked for until this many calls in a row belong to other turns.
pub(crate) const TURN_GAP: usize = 256;

/// A call, and what of it is still in effect.
pub(super) struct Selected {
    pub(super) call: RecordedCall,
    pub(super) work: Work,
    /// Otherwise it is a checkpoint to restore, with the present state for its end.
    pub(super) is_a_call: bool,
}

/// Which calls have been taken back, learnt while going through the journal from its end.
#[derive(Default)]
pub(crate) struct Reversals(HashMap<String, Vec<Reverted>>);

impl Reversals {
    /// It has to see every call, newest first.
    pub(crate) fn learn(&mut self, call: &RecordedCall) {
        let reverted = call.close.as_ref().and_then(|close| close.reverted.as_ref());
        // What an undo took back is in effect again once that undo has been redone.
        if let Some(reverted) = reverted.filter(|_| !self.0.contains_key(&call.open.checkpoint.id)) {
            for id in &reverted.calls {
                self.0.entry(id.clone()).or_default().push(reverted.clone());
            }
        }
    }

    pub(crate) fn covers_all_of(&self, call: &RecordedCall) -> bool {
        self.of(call).any(|reverted| reverted.only.is_empty() && reverted.except.is_empty())
    }

    fn covers(&self, call: &RecordedCall, path: &Path) -> bool {
        self.of(call).any(|Reverted { only, except, .. }| {
            (only.is_empty() || only.iter().any(|only| path.starts_with(&**only)))
                && !except.iter().any(|except| path.starts_with(&**except))
        })
    }

    fn of(&self, call: &RecordedCall) -> impl Iterator<Item = &Reverted> {
        self.0.get(&call.open.checkpoint.id).into_iter().flatten()
    }
}

/// What to look for.
pub(super) struct Search<'a> {
    pub(super) operation: Operation,
    pub(super) whole_turn: bool,
    pub(super) session: Option<&'a str>,
    /// From the project's root. If there are any, only they count.
    pub(super) paths: &'a [PathBuf],
}

impl Search<'_> {
    /// The newest call that is still in effect, or all such calls of its turn, newest first.
    /// With them comes what changed on the way there and may be somebody else's, which undo leaves.
    pub(super) fn run(&self, judge: &Judge<'_>) -> Result<(Vec<Selected>, Vec<Skipped>)> {
        let Judge { checkpoints, reader, journal, .. } = *judge;
        let mut named = HashSet::default();
        let mut left: Vec<Skipped> = Vec::new();
        let mut reversals = Reversals::default();
        let mut selected: Vec<Selected> = Vec::new();
        let mut since_last_found = 0;
        // The newest call passed over that may have changed a busy file, as a script does a live database.
        let mut suspect: Option<Selected> = None;
        for call in journal.calls() {
            reversals.learn(&call);
            let checkpoint = &call.open.checkpoint;
            if let Some(Selected { call: RecordedCall { open, .. }, .. }) = selected.first() {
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
            let is_candidate =
                is_candidate && self.session.is_none_or(|session| checkpoint.session.starts_with(session));
            let Some(close) =
                call.close.as_ref().filter(|_| is_candidate && !call.was_denied() && !reversals.covers_all_of(&call))
            else {
                continue;
            };
            let is_other_turn = |later: &mut Selected| {
                let later = &later.call.open.checkpoint;
                (&later.session, &later.prompt) != (&checkpoint.session, &checkpoint.prompt)
            };
            if let Some(suspect) = suspect.take_if(is_other_turn).filter(|_| selected.is_empty()) {
                return Ok((vec![suspect], left));
            }
            let mut work = judge.work_of(&call)?;
            let is_wanted = |path: &Path| is_among(path, self.paths) && !reversals.covers(&call, path);
            work.files.retain(|file| is_wanted(&file.path));
            work.doubtful.retain(|(file, _)| is_wanted(&file.path));
            work.repositories
                .retain(|repository| repository.is_among(self.paths) && !reversals.covers(&call, &repository.label));
            for (file, doubt) in work.doubtful.iter().filter(|(file, _)| named.insert(file.path.clone())) {
                left.push(Skipped::beyond_reach(&file.path, explain(checkpoints, &checkpoint.id, &file.path, *doubt)));
            }
            let has_lasting =
                self.paths.is_empty() && !call.open.facts.lasting.is_empty() && reversals.of(&call).next().is_none();
            let mut has_changes =
                has_lasting || !work.files.is_empty() || work.doubtful.iter().any(|(_, doubt)| doubt.is_open());
            for repository in &work.repositories {
                has_changes =
                    has_changes || !repository.describe_changes(reader, work.git_ends.each_ref(), true)?.is_empty();
            }
            // An undo that found nothing left to do has still moved on by a call, which redo reverses.
            let has_moved_on = self.operation == Operation::Redo && close.reverted.is_some();
            if has_changes || has_moved_on {
                if close.is_presumed && checkpoint.operation.is_agents() {
                    let warning = "the end of this step was never reported, so changes of yours soon after it may have counted as its own";
                    left.push(Skipped::beyond_reach(checkpoint.id.as_ref(), warning));
                }
                let overwritten = work
                    .files
                    .iter()
                    .filter(|file| close.was_unwatched && file.before.is_some_and(|old| !old.is_folder()));
                let overwritten: Vec<String> = overwritten.map(|file| file.path.display().to_string()).collect();
                if !overwritten.is_empty() {
                    let warning = format!(
                        "if you saved {} while the permission prompt waited, no checkpoint has that version",
                        text::list(&overwritten, 5)
                    );
                    left.push(Skipped::beyond_reach(checkpoint.id.as_ref(), warning));
                }
                selected.push(Selected { call, work, is_a_call: true });
            } else if !call.open.facts.only_checks
                && !call.open.facts.names_all
                && work.doubtful.iter().any(|(_, doubt)| matches!(doubt, Doubt::BetweenCalls { .. }))
            {
                suspect.get_or_insert(Selected { call, work, is_a_call: true });
            }
        }
        Ok((selected, left))
    }
}

fn explain(checkpoints: &Checkpoints<'_>, id: &str, path: &Path, doubt: Doubt) -> String {
    let command = checkpoints.restore_command(id, path);
    let evidence = match doubt {
        Doubt::Grew => "it only grew, as a log does",
        Doubt::BetweenCalls { .. } => "it also changes between steps",
        Doubt::OtherTree => "another conversation worked there meanwhile",
        Doubt::DuringCheck => "it changed during a command that only tests, builds or lints, so that may have been you",
        Doubt::Unnamed => "it changed during a command that does not touch it, so that may have been you",
        Doubt::Timing => {
            "it may have changed before the call was approved or after it ended, so that may have been you"
        }
        Doubt::Concurrent => "another call was running, and may have changed it",
        Doubt::Server { .. } => {
            return format!("it is a server's data; with the server stopped, `{command}` puts it back whole");
        }
        Doubt::Unchecked => return "it was not saved yet, so what the step did to it is not known".to_owned(),
    };
    match path.ends_with(".git") {
        true => format!("{evidence}; `alfred-hooks checkpoint restore {id}` puts it back, and the files with it"),
        false => format!("{evidence}; `{command}` puts it back as it was before the step"),
    }
}

pub(crate) fn is_among(path: &Path, limits: &[PathBuf]) -> bool {
    limits.is_empty() || limits.iter().any(|limit| path.starts_with(limit))
}
