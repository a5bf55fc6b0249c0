//! Whose steps an undo takes back, and how it names their turn.

use std::collections::BTreeSet;

use alfred_base::activity::{Log, names, records};
use alfred_base::text;
use alfred_core::checkpoint::{Checkpoint, Operation};
use alfred_router::Run;
use anyhow::{Result, bail};
use jiff::Timestamp;

const CONVERSATIONS_LISTED: usize = 10;

/// The conversation that `--session` names, else the one that runs this command. `None` is any.
pub(super) fn chosen(run: &Run, prefix: Option<&str>) -> Result<Option<String>> {
    let Some(prefix) = prefix else {
        // A restore belongs to no conversation, and has just promised that `undo` takes it back.
        let follows_restore = |newest: &Checkpoint| {
            newest.session.is_empty()
                && matches!(newest.operation, Operation::Restore | Operation::Undo | Operation::Redo)
        };
        let own = run.environment.agent.session.as_deref().map(str::to_owned);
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
    let id = text::one_line(&String::from_iter(step.session.chars().take(8)), 8);
    is_anothers.then(|| format!("From conversation {id}: {}", turn(run, step)))
}

fn turn(run: &Run, step: &Checkpoint) -> String {
    let (prompt, time) = prompt_of(run, step)
        .map_or((String::new(), step.time), |(prompt, time)| (format!("\"{}\", ", text::one_line(&prompt, 80)), time));
    let seconds = Timestamp::now().duration_since(time).as_secs().max(0) as usize;
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= *length).unwrap_or((1, "second"));
    format!("{prompt}{} ago", text::count(seconds / length, unit))
}

/// The activity log has prompts without their secrets, and `memory forget` blanks them there.
fn prompt_of(run: &Run, step: &Checkpoint) -> Option<(String, Timestamp)> {
    let mut bytes = Vec::new();
    // A turn may have begun in the main checkout, before it entered this worktree.
    let states = BTreeSet::from([&run.project.state, &run.project.workspace_state]);
    let logs = states.into_iter().filter_map(|state| Log::open(state).ok());
    logs.flat_map(|log| log.segments.into_iter().rev()).find_map(|mut segment| {
        segment.read_new(&mut bytes).ok()?;
        let mut earlier = records(&bytes).rev().flatten().filter(|record| record.time <= step.time);
        earlier.find_map(|record| {
            let is_its_turn = record.session_id == step.session && record.prompt_id == step.prompt;
            let prompt = record.note(names::PROMPT).filter(|prompt| is_its_turn && !prompt.trim().is_empty())?;
            Some((prompt.trim().to_owned(), record.time))
        })
    })
}
