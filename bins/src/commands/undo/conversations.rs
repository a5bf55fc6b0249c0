//! Whose steps an undo takes back, and how it names their turn.

use std::collections::BTreeSet;

use alfred_base::text;
use alfred_core::checkpoint::{Checkpoint, Operation};
use alfred_router::history::short_session;
use alfred_router::{Run, client_name};
use anyhow::{Result, bail};

const CONVERSATIONS_LISTED: usize = 10;

/// The conversation that `--session` names, else the one that runs this command. `None` is any.
pub(super) fn chosen(run: &Run, prefix: Option<&str>) -> Result<Option<String>> {
    let Some(prefix) = prefix else {
        // A restore belongs to no conversation, and has just promised that `undo` takes it back.
        let follows_restore = |newest: &Checkpoint| {
            newest.session.is_empty()
                && matches!(newest.operation, Operation::Restore | Operation::Undo | Operation::Redo)
        };
        let own = match (&run.environment.agent.session, run.environment.agent.client) {
            // Some clients do not tell their commands which conversation they are in.
            (None, Some(client)) => {
                let is_its = |step: &Checkpoint| step.operation.is_agents() && client_name(&step.client) == client;
                Some(
                    run.checkpoints()
                        .latest(usize::MAX)?
                        .into_iter()
                        .find(is_its)
                        .map_or(client.to_owned(), |step| step.session),
                )
            }
            (session, _) => session.clone(),
        };
        return Ok(own.filter(|_| !run.checkpoints().latest(1).is_ok_and(|newest| newest.iter().any(follows_restore))));
    };
    let mut seen = BTreeSet::new();
    let mut newest = run.checkpoints().latest(usize::MAX)?;
    newest.retain(|step| step.operation.is_agents() && seen.insert(step.session.clone()));
    let matching = Vec::from_iter(newest.iter().filter(|step| step.session.starts_with(prefix)));
    let (problem, listed) = match matching[..] {
        [only] => return Ok(Some(only.session.clone())),
        [] => ("no conversation here has an id that starts with", newest.iter().collect()),
        _ => ("several conversations have an id that starts with", matching),
    };
    let line = |step: &&Checkpoint| format!("\n  {}  {}", text::one_line(&step.session, 100), turn(run, step));
    bail!("{problem} {prefix:?}{}", String::from_iter(listed.iter().take(CONVERSATIONS_LISTED).map(line)))
}

/// Whose turn `step` is of, unless that is the conversation which asks.
pub(super) fn origin(run: &Run, step: &Checkpoint) -> Option<String> {
    let is_anothers = !step.session.is_empty() && run.environment.agent.session.as_deref() != Some(&step.session);
    is_anothers.then(|| format!("From conversation {}: {}", short_session(&step.session), turn(run, step)))
}

fn turn(run: &Run, step: &Checkpoint) -> String {
    match run.prompts_of([step].into_iter()).into_values().next() {
        Some(turn) => format!("\"{}\", {}", text::one_line(&turn.prompt, 80), text::ago(turn.time)),
        None => text::ago(step.time),
    }
}
