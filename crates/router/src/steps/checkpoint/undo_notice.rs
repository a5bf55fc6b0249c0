//! Tells the model which files an undo, a redo or a restore changed under it.

use std::collections::BTreeSet;
use std::fs;

use alfred_core::checkpoint::Reversal;
use alfred_core::session::Session;
use alfred_core::{files, text};
use alfred_protocol::Outcome;
use anyhow::Result;

use crate::{Run, StepInput};

const FILE: &str = "undo-notice";
const FILES_NAMED: usize = 30;

/// The conversations of this many of the latest checkpoints are told.
const RECENT_STEPS: usize = 100;

/// Leaves word of `reversal` for every conversation that may have the old files in mind.
pub fn leave_undo_notice(run: &Run, reversal: &Reversal) -> Result<()> {
    let Some(saved) = &reversal.saved else {
        return Ok(());
    };
    let files = reversal.files.iter().map(|file| format!("{:?} ({})", file.path, file.change.word()));
    let changed: Vec<String> = files.chain(reversal.git.iter().map(|part| format!("git {part}"))).collect();
    if changed.is_empty() {
        return Ok(());
    }
    let notice = format!(
        "`alfred-hooks {}` has changed the project: {}. Read these files again before relying on them.\n",
        saved.operation.as_str(),
        text::list(&changed, FILES_NAMED)
    );
    let recent = run.checkpoints().latest(RECENT_STEPS)?;
    let steps = recent.iter().chain(&reversal.steps).filter(|step| step.operation.is_agents());
    let sessions: BTreeSet<&str> = steps.map(|step| step.session.as_str()).collect();
    sessions.into_iter().try_for_each(|session| leave(&Session::new(&run.project, session), &notice))
}

/// The model of `session` is told `notice` when it next listens.
pub(super) fn leave(session: &Session, notice: &str) -> Result<()> {
    Ok(files::append_private(&session.folder.join(FILE), notice.as_bytes()).map(drop)?)
}

pub(in crate::steps) fn undo_notice(input: &StepInput<'_>) -> Result<Outcome> {
    // A subagent would use up the notice and not pass it on.
    if input.event.agent_id.is_some() {
        return Ok(Outcome::default());
    }
    let path = input.session().folder.join(FILE);
    let Ok(notice) = fs::read_to_string(&path) else {
        return Ok(Outcome::default());
    };
    // Of several hooks at once, the one that removes the file tells.
    Ok(if fs::remove_file(path).is_ok() { Outcome::context(notice.trim_end()) } else { Outcome::default() })
}
