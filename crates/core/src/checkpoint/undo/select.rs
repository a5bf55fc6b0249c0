//! Picks the calls that an undo or a redo takes back.

use std::path::{Path, PathBuf};

use alfred_base::text;
use anyhow::Result;
use foldhash::HashSet;

use super::{Reversals, RevertOptions, Skipped};
use crate::checkpoint::journal::{Heading, RecordedCall};
use crate::checkpoint::ownership::{Doubt, Judge, Work};
use crate::checkpoint::snapshot::Difference;
use crate::checkpoint::{Checkpoints, Facts, Operation, Selection};

/// A call, and what of it is still in effect.
pub(super) struct Selected {
    pub(super) call: RecordedCall,
    pub(super) work: Work,
    /// Otherwise it is a checkpoint to restore, with the present state for its end.
    pub(super) is_a_call: bool,
}

/// What to look for.
pub(super) struct Search<'a> {
    pub(super) operation: Operation,
    pub(super) whole_turn: bool,
    pub(super) options: &'a RevertOptions,
    /// From the project's root. If there are any, only they count.
    pub(super) paths: &'a [PathBuf],
}

/// What a search has learnt on its way back through the journal.
#[derive(Default)]
struct Findings {
    reversals: Reversals,
    left: Vec<Skipped>,
    /// The paths in `left`.
    named: HashSet<PathBuf>,
}

impl Search<'_> {
    /// The calls to take back, newest first: all of a selection that are still in effect, or else the newest such
    /// call, or all those of its turn. With them comes what changed on the way there and may be somebody else's,
    /// which undo leaves.
    pub(super) fn run(&self, judge: &Judge<'_>) -> Result<(Vec<Selected>, Vec<Skipped>)> {
        let (mut findings, mut selected) = (Findings::default(), Vec::new());
        let further = match &self.options.selection {
            Some(selection) if self.operation == Operation::Undo => judge.journal.select(selection),
            _ => match self.newest(judge, &mut findings)? {
                Some((newest, call)) => {
                    selected.push(call);
                    let is_turn = self.whole_turn && newest.operation.is_agents();
                    let turn = is_turn.then(|| judge.journal.select(&Selection::Turn(newest.turn_id())));
                    turn.into_iter().flatten().filter(|older| older.position > newest.position).collect()
                }
                None => Vec::new(),
            },
        };
        for heading in further.into_iter().filter(|heading| self.can_reverse(heading.operation)) {
            let found = self.what_stands(judge, heading, &mut findings)?;
            selected.extend(found.and_then(|(call, has_changes)| has_changes.then_some(call)));
        }
        Ok((selected, findings.left))
    }

    fn can_reverse(&self, operation: Operation) -> bool {
        match self.operation {
            Operation::Redo => operation == Operation::Undo,
            _ => operation.is_agents() || operation == Operation::Restore,
        }
    }

    fn newest<'j>(&self, judge: &Judge<'j>, findings: &mut Findings) -> Result<Option<(Heading<'j>, Selected)>> {
        let journal = judge.journal;
        let RevertOptions { session, selection, asked_in, .. } = self.options;
        let subjects = selection
            .as_ref()
            .map(|selection| HashSet::from_iter(journal.select(selection).iter().map(|call| call.id)));
        let is_meant = |undo: Heading<'_>| {
            let reverted = journal.read(undo).and_then(|undo| undo.close?.reverted);
            match &subjects {
                Some(subjects) => {
                    reverted.is_some_and(|reverted| reverted.calls.iter().any(|id| subjects.contains(&**id)))
                }
                None => asked_in.is_none() || reverted.and_then(|reverted| Some(reverted.asked_in?.0)) == *asked_in,
            }
        };
        let is_candidate = |heading: &Heading<'_>| {
            self.can_reverse(heading.operation)
                && session.as_ref().is_none_or(|session| heading.is_of_session(session))
                && (self.operation != Operation::Redo || is_meant(*heading))
        };
        // The newest call passed over that may have changed a busy file, as a script does a live database.
        let mut suspect: Option<(Heading<'_>, Selected)> = None;
        for heading in journal.headings().filter(is_candidate) {
            findings.reversals.catch_up(journal, heading);
            let is_in_effect = || journal.read(heading).is_some_and(|call| findings.is_in_effect(&call));
            if suspect.as_ref().is_some_and(|(later, _)| later.turn != heading.turn) && is_in_effect() {
                return Ok(suspect);
            }
            match self.what_stands(judge, heading, findings)? {
                Some((call, true)) => return Ok(Some((heading, call))),
                Some((call, false)) if suspect.is_none() && call.may_have_changed_busy_file() => {
                    suspect = Some((heading, call))
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// The call with the part of its work that is wanted and still in effect, and whether that is anything.
    fn what_stands(
        &self,
        judge: &Judge<'_>,
        heading: Heading<'_>,
        findings: &mut Findings,
    ) -> Result<Option<(Selected, bool)>> {
        findings.reversals.catch_up(judge.journal, heading);
        let Some(call) = judge.journal.read(heading).filter(|call| findings.is_in_effect(call)) else {
            return Ok(None);
        };
        let Findings { reversals, left, named } = findings;
        let mut work = judge.work_of(&call)?;
        let is_wanted = |path: &Path| is_among(path, self.paths) && !reversals.covers(&call, path);
        work.files.retain(|file| is_wanted(&file.path));
        work.doubtful.retain(|(file, _)| is_wanted(&file.path));
        work.repositories
            .retain(|repository| repository.is_among(self.paths) && !reversals.covers(&call, &repository.label));
        for (file, doubt) in work.doubtful.iter().filter(|(file, _)| named.insert(file.path.clone())) {
            left.push(Skipped::beyond_reach(&file.path, explain(judge.checkpoints, heading.id, &file.path, *doubt)));
        }
        let has_lasting =
            self.paths.is_empty() && !call.open.facts.lasting.is_empty() && reversals.of(&call).next().is_none();
        // An undo that found nothing left to do has still moved on by a call, which redo reverses.
        let has_moved_on =
            self.operation == Operation::Redo && call.close.as_ref().is_some_and(|close| close.reverted.is_some());
        let has_changes = has_lasting
            || has_moved_on
            || !work.files.is_empty()
            || work.doubtful.iter().any(|(_, doubt)| doubt.is_open())
            || !work.git_changes(judge.reader, true)?.is_empty();
        let selected = Selected { call, work, is_a_call: true };
        if has_changes || selected.may_have_gone_on() && !selected.call.open.named.is_empty() {
            left.extend(selected.warnings().map(|warning| Skipped::beyond_reach(heading.id.as_ref(), warning)));
        }
        Ok(Some((selected, has_changes)))
    }
}

impl Findings {
    fn is_in_effect(&self, call: &RecordedCall) -> bool {
        call.after().is_some() && !self.reversals.covers_all_of(call)
    }
}

impl Selected {
    /// Its files, and the paths that stand for its repositories.
    pub(super) fn paths(&self) -> HashSet<PathBuf> {
        let repositories = self.work.repositories.iter().map(|repository| &repository.label);
        self.work.files.iter().map(|file| &file.path).chain(repositories).cloned().collect()
    }

    fn may_have_changed_busy_file(&self) -> bool {
        let Facts { only_checks, names_all, .. } = self.call.open.facts;
        !only_checks
            && !names_all
            && self.work.doubtful.iter().any(|(_, doubt)| matches!(doubt, Doubt::BetweenCalls { .. }))
    }

    fn may_have_gone_on(&self) -> bool {
        let Facts { only_checks, names_all, .. } = self.call.open.facts;
        !only_checks
            && self.call.close.as_ref().is_some_and(|close| close.goes_on && !(names_all && close.returned.is_some()))
    }

    /// Where the user's work may have been taken for the call's, or the call's work missed.
    fn warnings(&self) -> impl Iterator<Item = String> {
        let close = self.call.close.as_ref();
        let is_presumed =
            close.is_some_and(|close| close.is_presumed) && self.call.open.checkpoint.operation.is_agents();
        let presumed =
            "the end of this step was never reported, so changes of yours soon after it may have counted as its own";
        let is_overwritten = |file: &&Difference| {
            close.is_some_and(|close| close.was_unwatched) && file.before.is_some_and(|old| !old.is_folder())
        };
        let overwritten =
            Vec::from_iter(self.work.files.iter().filter(is_overwritten).map(|file| file.path.display().to_string()));
        let unwatched = (!overwritten.is_empty()).then(|| {
            format!(
                "if you saved {} while the permission prompt waited, no checkpoint has that version",
                text::list(&overwritten, 5)
            )
        });
        let is_undated =
            close.is_some_and(|close| close.was_unwatched && close.started.is_none() && !close.may_not_have_run);
        let undated =
            "the client does not tell when you approved this step, so what you saved while it asked counts as its own";
        let partial = "its command was still running when the step ended, and may have changed more since";
        let notes = [(is_presumed, presumed), (is_undated, undated), (self.may_have_gone_on(), partial)].into_iter();
        notes.filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()).chain(unwatched)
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
        false => format!("{evidence}; `{command}` puts it back as it was before the step, without later changes"),
    }
}

pub(crate) fn is_among(path: &Path, limits: &[PathBuf]) -> bool {
    limits.is_empty() || limits.iter().any(|limit| path.starts_with(limit))
}
