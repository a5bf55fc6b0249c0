//! Commands that outlive their call, and that the model can type into with no event to tell of it. A step stays open
//! for each, to the end of the turn and again in each later one.

use std::path::Path;

use alfred_base::state_file::StateFile;
use alfred_core::checkpoint::{Call, Ending, OpenCall, Operation, Target};
use alfred_protocol::{Event, Outcome};
use anyhow::Result;

use super::worktrees::home_session;
use crate::run::{Run, fate, was_left_alone};

/// The calls whose commands were running when the last turn ended.
const FILE: &str = "running.json";

/// Whether nothing says that the command has ended. Only a transcript can say that one which waited was approved.
pub(super) fn is_running(run: &Run, open: &OpenCall) -> bool {
    let is_open_command = run.client.abilities().keeps_commands && !open.is_edit && !open.is_provisional;
    is_open_command && (!open.waited || has_transcript(open)) && fate(open).is_none()
}

/// How its step ends with the turn.
pub(super) fn suspend(run: &Run, event: &Event<'_>, open: &OpenCall) -> Result<Ending> {
    if has_transcript(open) {
        suspended(run, event).update(|calls: &mut Vec<OpenCall>| calls.push(open.clone()))?;
    }
    Ok(if was_left_alone(open) { Ending::Denied } else { Ending::CutShort })
}

/// A turn begins.
pub(crate) fn resume(run: &Run, event: &Event<'_>) -> Outcome {
    let reopen = || {
        let calls: Vec<OpenCall> = suspended(run, event).take()?.unwrap_or_default();
        calls.iter().filter(|open| fate(open).is_none()).try_for_each(|open| begin(run, event, open, true))
    };
    match run.client.abilities().keeps_commands.then(reopen) {
        Some(Err(error)) => {
            Outcome::message(format!("alfred-hooks cannot save what is typed into a running command: {error:#}"))
        }
        _ => Outcome::default(),
    }
}

/// Opens the next step of a command whose last has just been closed.
pub(super) fn go_on(run: &Run, event: &Event<'_>, open: &OpenCall) -> Result<()> {
    begin(run, event, open, false)
}

fn begin(run: &Run, event: &Event<'_>, open: &OpenCall, is_resumed: bool) -> Result<()> {
    let call = Call {
        operation: Operation::Command,
        id: open.call.as_deref(),
        transcript: open.transcript.as_ref().map(Into::into),
        tool: "Bash",
        summary: "(typed into a running command)",
        is_resumed,
        ..run.call_on(event, Default::default())
    };
    let target = Target { whole_project: true, ..Target::default() };
    run.checkpoints().until(run.deadline()).begin(&call, &target).map(drop)
}

fn has_transcript(open: &OpenCall) -> bool {
    open.transcript.as_ref().is_some_and(|path| Path::new(path).is_file())
}

fn suspended(run: &Run, event: &Event<'_>) -> StateFile {
    StateFile(home_session(run, event).folder.join(FILE))
}
