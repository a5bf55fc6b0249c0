//! Decides which open steps an event ends, and how.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use alfred_base::{process, text};
use alfred_core::checkpoint::{Ending, OpenCall};
use alfred_protocol::{CallFate, Event, EventName, Outcome};
use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::{Run, StepInput, setup};

/// Allows for the time that an interrupted command takes to stop.
const CLOCK_SLACK: SignedDuration = SignedDuration::from_millis(500);

/// A call that has just ended is within this many bytes of the transcript's end.
const TRANSCRIPT_TAIL: u64 = 4 << 20;

pub(in crate::steps) fn close(input: &StepInput<'_>) -> Result<Outcome> {
    let event = input.event;
    // A skill's inline commands have no end of their own, and are over when the skill has loaded.
    if event.tool.as_ref().is_some_and(|tool| tool.only_reads() && tool.name != "Skill") {
        return Ok(Outcome::default());
    }
    let steps = open_calls(input)?;
    if event.name == EventName::PermissionRequest {
        let asking = steps.iter().rfind(|step| step.agent == event.agent_id && !step.is_provisional);
        asking.map_or(Ok(()), |step| note_waiting(input, &step.id))?;
        return Ok(Outcome::default());
    }
    let mut outcome = Outcome::default();
    let batch = if event.name == EventName::PostToolBatch { event.batch() } else { Vec::new() };
    for step in steps.iter().rev() {
        let in_batch = batch.iter().rposition(|call| call.id.is_some() && call.id == step.call);
        if let Some(position) = in_batch.filter(|_| step.awaits_formatter) {
            // The client sends the batch as soon as the hooks of its last call have run.
            add_formatting(input, step, position + 1 == batch.len())?;
        } else if let Some(ending) = ending_of(step, event) {
            outcome.merge(finish(input, step, ending, false)?);
        }
    }
    Ok(outcome)
}

/// The client runs an agent's writing calls one at a time, so a new one means that the last is over.
pub(super) fn close_earlier_calls(input: &StepInput<'_>) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    for step in open_calls(input)?.iter().filter(|step| step.agent == input.event.agent_id) {
        if step.awaits_formatter {
            add_formatting(input, step, false)?;
        } else if !step.is_provisional {
            outcome.merge(finish(input, step, unreported(step).unwrap_or(step.presumed_ending()), true)?);
        }
    }
    Ok(outcome)
}

/// Ends an edit for good. Unless this event directly `follows_hooks`, the user has had time to change the
/// file too, which is the only explanation where the client runs no other hook.
fn add_formatting(input: &StepInput<'_>, step: &OpenCall, follows_hooks: bool) -> Result<()> {
    let (run, checkpoints) = (input.run, input.run.checkpoints().until(input.deadline));
    checkpoints.add_formatting(&step.id, true, || follows_hooks || setup::has_other_hooks(run, EventName::PostToolUse))
}

/// Makes what the user's chains have just done to an edited file a part of that edit.
pub(crate) fn add_chains_formatting(run: &Run, event: &Event<'_>) -> Result<()> {
    let (checkpoints, call) = (run.checkpoints().until(run.deadline()), event.tool.as_ref().map(|tool| &tool.id));
    let is_this_edit =
        |step: &&OpenCall| step.awaits_formatter && step.session == event.session_id && Some(&step.call) == call;
    checkpoints
        .open_calls()?
        .iter()
        .rfind(is_this_edit)
        .map_or(Ok(()), |step| checkpoints.add_formatting(&step.id, false, || true))
}

/// Has the project watched for as long as the user is being asked about step `id`.
pub(super) fn note_waiting(input: &StepInput<'_>, id: &str) -> Result<()> {
    let run = input.run;
    if run.checkpoints().until(input.deadline).note_waiting(id)? {
        process::spawn_background(&run.environment, &run.project.root, "prompt", &[id.as_ref()])?;
    }
    Ok(())
}

/// The `prompt` background job, which ends with the client at the latest.
pub(crate) fn watch(run: &Run, arguments: &[OsString]) -> Result<()> {
    let client =
        run.environment.variable("CLAUDE_PID").and_then(|id| Pid::from_raw(id.parse().ok().filter(|id| *id > 0)?));
    let is_alive = || client.is_none_or(|client| test_kill_process(client) != Err(Errno::SRCH));
    arguments.iter().filter_map(|id| id.to_str()).try_for_each(|id| run.checkpoints().watch(id, is_alive))
}

fn open_calls(input: &StepInput<'_>) -> Result<Vec<OpenCall>> {
    let mut steps = input.run.checkpoints().until(input.deadline).open_calls()?;
    steps.retain(|step| step.session == input.event.session_id);
    Ok(steps)
}

/// Closes `step`, and tells the user and the model what it destroyed for good.
fn finish(input: &StepInput<'_>, step: &OpenCall, ending: Ending, is_provisional: bool) -> Result<Outcome> {
    let closed = input.run.checkpoints().until(input.deadline).close(&step.id, ending, is_provisional)?;
    if closed.wants_maintenance {
        super::start_maintenance(input.run)?;
    }
    if closed.lost.is_empty() {
        return Ok(Outcome::default());
    }
    let lost: Vec<String> = closed.lost.iter().map(|lost| text::one_line(&lost.to_string(), 200)).collect();
    let news = format!(
        "step {} changed or removed what no checkpoint holds, so that cannot be undone: {}.",
        step.id,
        text::list(&lost, 5)
    );
    let mut outcome = Outcome::message(format!("alfred-hooks: {news}"));
    // On other events the model is not listening, or would be sent back to work.
    match input.event.name.follows_tool() {
        true => outcome.context.push(format!("alfred-hooks: {news} Tell the user.")),
        false => super::undo_notice::leave(&input.session(), &format!("alfred-hooks: {news}\n"))?,
    }
    Ok(outcome)
}

fn ending_of(step: &OpenCall, event: &Event<'_>) -> Option<Ending> {
    let call = step.call.as_deref();
    // The id of a skill's inline command is the skill's own, a colon and a number.
    let is_part_of =
        |id: Option<&str>| call.and_then(|call| call.split_once(':')).is_some_and(|(skill, _)| Some(skill) == id);
    let over = |otherwise| match (!step.awaits_formatter).then(|| unreported(step)).flatten() {
        Some(Ending::Denied) => Ending::Denied,
        Some(known) if step.is_presumed => known,
        _ if step.is_provisional => Ending::Forgotten,
        known => known.unwrap_or(otherwise),
    };
    if event.name.follows_tool() {
        let id = event.tool.as_ref()?.id.as_deref();
        let is_its_end = call == id && !step.awaits_formatter && (id.is_some() || !step.is_provisional)
            || is_part_of(id) && !step.is_provisional;
        let ran_for = event.tool_duration().filter(|_| step.waited);
        let started = ran_for.and_then(|duration| Timestamp::now().checked_sub(duration).ok());
        return is_its_end.then(|| {
            if event.tool_still_runs() { Ending::Launched { started } } else { Ending::Reported { started } }
        });
    }
    if let Some(notice) = event.task_notice() {
        return (step.in_background && call == notice.tool_use_id.as_deref()).then_some(Ending::BackgroundDone);
    }
    match event.name {
        EventName::SessionEnd => Some(over(step.presumed_ending())),
        _ if step.in_background => None,
        // A call that ran has had an event of its own by now.
        EventName::PostToolBatch => {
            let is_listed = call.is_some() && event.batch().iter().any(|listed| listed.id.as_deref() == call);
            is_listed.then(|| over(Ending::Denied))
        }
        _ => (step.agent == event.agent_id).then(|| over(step.presumed_ending())),
    }
}

/// What the transcript says of a call that had no event for its end.
pub(crate) fn unreported(step: &OpenCall) -> Option<Ending> {
    let mut transcript = File::open(step.transcript.as_ref()?).ok()?;
    transcript.seek(SeekFrom::Start(transcript.metadata().ok()?.len().saturating_sub(TRANSCRIPT_TAIL))).ok()?;
    let mut tail = Vec::new();
    transcript.read_to_end(&mut tail).ok()?;
    Some(match CallFate::find(&String::from_utf8_lossy(&tail), step.call.as_deref()?)? {
        CallFate::Denied => Ending::Denied,
        CallFate::Ran { started, ended } => {
            let ended = ended.and_then(|time| time.parse::<Timestamp>().ok()?.checked_add(CLOCK_SLACK).ok());
            let started = started.filter(|_| step.waited).and_then(|time| time.parse().ok());
            Ending::Unreported { started, ended }
        }
    })
}
