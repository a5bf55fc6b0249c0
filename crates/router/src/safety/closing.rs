//! Decides which open calls an event ends, and how.

use std::ffi::OsString;

use alfred_base::activity::names;
use alfred_base::{sys, text};
use alfred_core::checkpoint::{Ending, OpenCall};
use alfred_protocol::transcript::CallFate;
use alfred_protocol::{Event, EventName, Outcome, Prompt, ToolAction};
use anyhow::Result;
use jiff::Timestamp;

use super::running;
use crate::progress::EndedCall;
use crate::run::{Job, Run, fate, unreported_ending, was_typed_into};
use crate::undo_notice;

pub(super) fn note_question(run: &Run, event: &Event<'_>) -> Result<Outcome> {
    let mut calls = open_calls(run, event)?;
    // A notification does not say which of the calls that run at once it is about, nor whose.
    let may_be_any = event.tool.is_none() && run.client.abilities().runs_calls_at_once;
    calls.retain(|open| (may_be_any || open.agent == event.agent_id) && !open.is_provisional);
    if let Some(tool) = &event.tool {
        let likeness = Some(alfred_clients::made_up_id(&tool.name, tool.input.members()));
        let fit = |open: &OpenCall| {
            (open.call == tool.id, open.likeness == likeness, open.likeness == likeness && !open.waited)
        };
        calls = Vec::from_iter(calls.into_iter().max_by_key(fit));
    } else if !may_be_any {
        calls = Vec::from_iter(calls.pop());
    }
    for mut open in calls {
        if run.client.abilities().tries_before_asking {
            open.id = run.checkpoints().until(run.deadline()).end_first_try(&open.id)?;
        }
        note_waiting(run, &open.id)?;
    }
    Ok(Outcome::default())
}

pub(super) fn close(run: &Run, event: &Event<'_>) -> Result<Outcome> {
    let (mut outcome, calls) = (Outcome::default(), open_calls(run, event)?);
    if !event.name.follows_tool() && calls.iter().any(|open| open.in_background) {
        run.checkpoints().until(run.deadline()).add_background_deletions()?;
    }
    for open in calls.iter().rev() {
        let in_batch = event.batch.iter().rposition(|id| Some(id) == open.call.as_ref());
        if let Some(position) = in_batch.filter(|_| open.awaits_formatter) {
            // The client sends the batch as soon as the hooks of its last call have run.
            finish_edit(run, open, position + 1 == event.batch.len())?;
        } else if let Some(mut ending) = ending_of(run, open, event) {
            if !event.name.follows_tool() && running::is_running(run, open) {
                ending = running::suspend(run, event, open)?;
            }
            run.progress.note_ended([EndedCall { root: run.project.root.clone(), id: open.id.clone() }]);
            // The end of the call that was interrupted may be reported after that.
            let is_guess = event.name == EventName::Interrupt && ending == open.presumed_ending();
            outcome.merge(finish(run, event, open, ending, is_guess)?);
        }
    }
    Ok(outcome)
}

/// Where the client runs an agent's writing calls one at a time, a new one means that the last is over. Elsewhere a
/// command stays open until its end is known. An edit never does: one that has failed would claim its files for long.
pub(super) fn close_earlier_calls(run: &Run, event: &Event<'_>) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    for open in open_calls(run, event)?.iter().filter(|open| open.agent == event.agent_id) {
        if open.awaits_formatter {
            finish_edit(run, open, false)?;
        } else if !open.is_provisional {
            let may_go_on = run.client.abilities().runs_calls_at_once && !open.is_edit;
            if let Some(ending) = unreported_ending(open).or((!may_go_on).then(|| open.presumed_ending())) {
                outcome.merge(finish(run, event, open, ending, true)?);
            } else if running::is_running(run, open) && was_typed_into(open) {
                // A file that both change in turn is then the work of three steps, and not in doubt between two.
                outcome.merge(finish(run, event, open, Ending::Reported { started: None }, false)?);
                running::go_on(run, event, open)?;
            }
        }
    }
    Ok(outcome)
}

/// Ends an edit for good. Unless this event directly `follows_hooks`, the user has had time to change the
/// file too, which is the only explanation where the client runs no other hook.
fn finish_edit(run: &Run, open: &OpenCall, follows_hooks: bool) -> Result<()> {
    let checkpoints = run.checkpoints().until(run.deadline());
    checkpoints.finish_edit(&open.id, || {
        follows_hooks || run.client.has_other_hooks(&run.environment, &run.project, EventName::PostToolUse)
    })
}

/// Has the project watched for as long as the user is being asked about the call `id`.
pub(super) fn note_waiting(run: &Run, id: &str) -> Result<()> {
    if run.checkpoints().until(run.deadline()).note_waiting(id)? {
        run.start(Job::Prompt, &[id.as_ref(), sys::parent().to_string().as_ref()])?;
    }
    Ok(())
}

/// The `prompt` background job, which ends with the client at the latest. It gets the call, and the hook's parent.
pub(crate) fn watch(run: &Run, arguments: &[OsString]) -> Result<()> {
    let is_alive = || run.environment.agent.process.is_none_or(sys::is_alive);
    let mut words = arguments.iter().filter_map(|word| word.to_str());
    let (id, client) = (words.next().unwrap_or_default(), words.next().and_then(|process| process.parse().ok()));
    let is_running = |age| sys::has_young_child(client?, run.client.command_variable()?, age);
    run.checkpoints().watch(id, is_alive, is_running)
}

fn open_calls(run: &Run, event: &Event<'_>) -> Result<Vec<OpenCall>> {
    let mut calls = run.checkpoints().until(run.deadline()).open_calls()?;
    calls.retain(|open| open.session == event.session_id);
    Ok(calls)
}

/// Closes the call, and tells the user and the model what it destroyed for good.
fn finish(run: &Run, event: &Event<'_>, open: &OpenCall, ending: Ending, is_provisional: bool) -> Result<Outcome> {
    let is_reported = matches!(ending, Ending::Reported { .. } | Ending::CutShort);
    let closed = run.checkpoints().until(run.deadline()).close(&open.id, ending, is_provisional)?;
    // An interrupted call has no event of its own to say that it ran.
    if matches!(ending, Ending::Unreported { ended: Some(_), .. }) {
        run.trace().call(names::RAN, open.call.as_deref());
    }
    if let Err(error) = super::conversation::note_end(run, event, &open.id, is_reported) {
        run.trace().fault(&format!("guard: {error:#}"));
    }
    if closed.wants_maintenance {
        run.start(Job::Checkpoints, &[])?;
    }
    if closed.lost.is_empty() {
        return Ok(Outcome::default());
    }
    let lost: Vec<String> = closed.lost.iter().map(|lost| text::one_line(&lost.to_string(), 200)).collect();
    let news = format!(
        "step {} changed or removed what no checkpoint holds, so that cannot be undone: {}.",
        open.id,
        text::list(&lost, 5)
    );
    let mut outcome = Outcome::message(format!("alfred-hooks: {news}"));
    // On other events the model is not listening, or would be sent back to work.
    match event.name.follows_tool() {
        true => outcome.context.push(format!("alfred-hooks: {news} Tell the user.")),
        false => undo_notice::leave(&run.session(event), &format!("alfred-hooks: {news}\n"))?,
    }
    Ok(outcome)
}

/// When the call that waited for permission, and that `event` ends, began to run.
fn approved_at(open: &OpenCall, event: &Event<'_>) -> Option<Timestamp> {
    match event.result.duration {
        Some(duration) => Timestamp::now().checked_sub(duration).ok(),
        None if let Some(CallFate::Ran { started: Some(started), .. }) = fate(open) => Some(started),
        // An edit takes no time.
        None => event.tool.as_ref().filter(|tool| tool.action == ToolAction::Edit).map(|_| Timestamp::now()),
    }
}

fn ending_of(run: &Run, open: &OpenCall, event: &Event<'_>) -> Option<Ending> {
    let call = open.call.as_deref();
    let over = |otherwise| match (!open.awaits_formatter).then(|| unreported_ending(open)).flatten() {
        Some(Ending::Denied) => Ending::Denied,
        Some(known) if open.is_presumed => known,
        _ if open.is_provisional => Ending::Forgotten,
        known => known.unwrap_or(otherwise),
    };
    if event.name.follows_tool() {
        let tool = event.tool.as_ref()?;
        let id = tool.id.as_deref();
        let is_its_end = call == id && !open.awaits_formatter && (id.is_some() || !open.is_provisional)
            || call.is_some_and(|call| tool.has_part(call)) && !open.is_provisional;
        let started = (is_its_end && open.waited).then(|| approved_at(open, event)).flatten();
        return is_its_end.then_some({
            if event.result.still_runs { Ending::Launched { started } } else { Ending::Reported { started } }
        });
    }
    if let Some(Prompt::Notice { call_id }) = &event.prompt {
        return (open.in_background && call == call_id.as_deref()).then_some(Ending::BackgroundDone);
    }
    match event.name {
        EventName::SessionEnd => Some(over(open.presumed_ending())),
        _ if open.in_background => None,
        // A call that ran has had an event of its own by now, if the client sends one.
        EventName::PostToolBatch => {
            let otherwise = if run.client.abilities().reports_end { Ending::Denied } else { open.presumed_ending() };
            event.batch.iter().any(|id| Some(&**id) == call).then(|| over(otherwise))
        }
        _ => (open.agent == event.agent_id).then(|| over(open.presumed_ending())),
    }
}
