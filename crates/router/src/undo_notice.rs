//! Tells the model which files undos, redos and restores changed under it, all told.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use alfred_base::{files, text};
use alfred_core::checkpoint::{CallReport, Checkpoint, FileChange, Operation, Reversal};
use alfred_core::session::Session;
use alfred_protocol::{Event, Outcome};
use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::run::Run;

/// A line for each thing to tell: a [`Pending`] reversal as JSON, or text.
const FILE: &str = "undo-notice";
const FILES_NAMED: usize = 30;

/// A conversation has the files of this many of the project's latest steps in mind.
const RECENT_STEPS: usize = 100;

/// What of one reversal concerns one conversation.
#[derive(Serialize, Deserialize)]
struct Pending {
    /// The id of its checkpoint.
    id: String,
    /// The turn and the call that it was about, which an undo and its redo share.
    subject: String,
    is_undo: bool,
    files: Vec<String>,
    git: Vec<String>,
}

/// Leaves word of `reversal` for the conversations whose steps it took back, or whose steps changed the same things.
pub fn leave_for(run: &Run, reversal: &Reversal) -> Result<()> {
    let Some(saved) = &reversal.saved else {
        return Ok(());
    };
    let owners = BTreeSet::from_iter(reversal.steps.iter().map(|step| step.session.as_str()));
    let is_others = |step: &Checkpoint| step.operation.is_agents() && !owners.contains(step.session.as_str());
    let count = run.checkpoints().latest(RECENT_STEPS)?.into_iter().filter(is_others).count();
    let others = run.checkpoints().list(count, is_others)?;
    let sessions = others.iter().map(|step| step.checkpoint.session.as_str()).chain(owners.iter().copied());
    for session in BTreeSet::from_iter(sessions).into_iter().filter(|session| !session.is_empty()) {
        let its_steps: Vec<&CallReport> = others.iter().filter(|step| step.checkpoint.session == session).collect();
        let touched = BTreeSet::from_iter(its_steps.iter().flat_map(|step| &step.files).map(|file| &file.path));
        let is_owner = owners.contains(session);
        let knows_git = is_owner || its_steps.iter().any(|step| !step.git.is_empty());
        let pending = Pending {
            id: saved.id.clone(),
            subject: format!("{} {} {}", saved.session, saved.prompt, digest(&saved.summary)),
            is_undo: saved.operation == Operation::Undo,
            files: reversal.files.iter().filter(|file| is_owner || touched.contains(&file.path)).map(name).collect(),
            git: if knows_git { reversal.git.clone() } else { Vec::new() },
        };
        if !pending.files.is_empty() || !pending.git.is_empty() {
            leave(&Session::new(&run.project, session), &(serde_json::to_string(&pending)? + "\n"))?;
        }
    }
    Ok(())
}

/// A command's text is kept only where `memory forget` reaches it.
fn digest(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

fn name(file: &FileChange) -> String {
    format!("{:?}", file.path)
}

/// The model of `session` is told `notice` when it next listens.
pub(crate) fn leave(session: &Session, notice: &str) -> Result<()> {
    Ok(files::append_private(&session.folder.join(FILE), notice.as_bytes()).map(drop)?)
}

/// Of several hooks at once, the one that removes the file gets its text.
pub(crate) fn take(session: &Session) -> Option<String> {
    let path = session.folder.join(FILE);
    fs::read_to_string(&path).ok().filter(|_| fs::remove_file(&path).is_ok())
}

pub(crate) fn tell(run: &Run, event: &Event<'_>) -> Outcome {
    // A subagent would use up the notice and not pass it on.
    let Some(notice) = event.agent_id.is_none().then(|| take(&run.session(event))).flatten() else {
        return Outcome::default();
    };
    let (mut pending, mut outcome) = (Vec::new(), Outcome::default());
    for line in notice.lines() {
        match serde_json::from_str(line) {
            Ok(reversal) => pending.push(reversal),
            Err(_) => outcome.context.push(line.to_owned()),
        }
    }
    let changed = if pending.is_empty() { Vec::new() } else { net_change(run, &pending) };
    if !changed.is_empty() {
        outcome.context.push(format!(
            "An undo, a redo or a restore by `alfred-hooks` has changed the project: {}. Read these files again \
             before relying on them.",
            text::list(&changed, FILES_NAMED)
        ));
    }
    outcome
}

fn net_change(run: &Run, pending: &[Pending]) -> Vec<String> {
    let concerned = BTreeSet::from_iter(pending.iter().flat_map(|reversal| &reversal.files));
    let ids = pending.iter().map(|reversal| reversal.id.as_str());
    let mut changed: Vec<String> = match run.checkpoints().until(run.deadline()).net_changes(ids) {
        Ok(files) => {
            let files = files.iter().filter(|file| concerned.contains(&name(file)));
            files.map(|file| format!("{} ({})", name(file), file.change.as_str())).collect()
        }
        // The store is busy or was pruned, and too much is better than nothing.
        Err(_) => concerned.into_iter().cloned().collect(),
    };
    let mut balances: BTreeMap<&str, i32> = BTreeMap::new();
    for reversal in pending.iter().filter(|reversal| !reversal.git.is_empty()) {
        *balances.entry(&reversal.subject).or_default() += if reversal.is_undo { 1 } else { -1 };
    }
    let in_effect = pending.iter().filter(|reversal| balances.get(&*reversal.subject).is_some_and(|net| *net != 0));
    let parts = BTreeSet::from_iter(in_effect.flat_map(|reversal| &reversal.git));
    changed.extend(parts.into_iter().map(|part| format!("git {part}")));
    changed
}
