//! The checkpoint steps: one before each call that may write, one after it, and upkeep in the background.

mod closing;
mod git_calls;
mod undo_notice;

use std::path::{Path, PathBuf};

use alfred_core::activity::names;
use alfred_core::checkpoint::{Call, Ending, Operation, Taken, Target, Unheld};
use alfred_core::{files, process, text};
use alfred_guard::{Decision, NOT_IN_CHECKPOINT};
use alfred_protocol::{Outcome, ToolAction, ToolCall};
use anyhow::Result;
pub(super) use closing::close;
pub use undo_notice::leave_undo_notice;
pub(super) use undo_notice::undo_notice;

use crate::intent::Intent;
use crate::{Run, StepInput};

/// Takes the checkpoint, and objects if the call destroys anything that it does not hold.
pub(super) fn take(input: &StepInput<'_>) -> Result<Outcome> {
    let run = input.run;
    let Some(tool) = input.event.tool.as_ref().filter(|tool| !tool.only_reads()) else {
        run.progress.settle_call();
        return Ok(Outcome::default());
    };
    // Without the guard's word the call stays unsettled, and the router takes its own cautious look.
    let Some(intent) = run.intent.get() else {
        return save(input, tool, &Intent::default());
    };
    if !intent.destructive {
        run.progress.settle_call();
        return save(input, tool, intent);
    }
    run.progress.distrust_call();
    let outcome = save(input, tool, intent).unwrap_or_else(|error| {
        run.trace().fault(&format!("checkpoint: {error:#}"));
        object(
            run,
            &format!("no checkpoint could be taken ({error:#}). Run `alfred-hooks doctor`, or have the user confirm"),
        )
    });
    run.progress.settle_call();
    Ok(outcome)
}

fn save(input: &StepInput<'_>, tool: &ToolCall<'_>, intent: &Intent) -> Result<Outcome> {
    let (run, event) = (input.run, input.event);
    if intent.skips_checkpoint {
        return Ok(Outcome::default());
    }
    let checkpoints = run.checkpoints().until(input.deadline);
    let (operation, summary, target) = describe(input, tool, intent);
    let switched_off = (!run.settings().checkpoints.enabled).then(|| "checkpoints are switched off".to_owned());
    if let Some(cause) = switched_off.or_else(|| target.whole_project.then(|| checkpoints.refusal())?) {
        return Ok(if intent.destructive { object(run, &cause) } else { Outcome::default() });
    }
    closing::close_earlier_calls(input)?;
    let call = Call {
        operation: intent.operation.unwrap_or(operation),
        session: &event.session_id,
        prompt: event.prompt_id.as_deref().unwrap_or_default(),
        agent: event.agent_id.as_deref(),
        id: tool.id.as_deref(),
        tool: &tool.name,
        summary: &summary,
    };
    let taken = checkpoints.begin(&call, &target)?;
    run.trace().note(names::CHECKPOINT, &taken.checkpoint.id);
    run.trace().count(names::CHECKPOINTS_TAKEN, 1.0);
    if taken.wants_maintenance {
        start_maintenance(run)?;
    }
    let mut outcome = judge(run, &taken, intent);
    if outcome.is_denied() {
        checkpoints.close(&taken.checkpoint.id, Ending::Denied, false)?;
    } else if outcome.decision.is_some() || run.progress.is_asking() {
        checkpoints.note_waiting(&taken.checkpoint.id)?;
    }
    let told = input.session().folder.join("checkpoint-notices");
    if taken.has_notices && !told.exists() {
        outcome.messages.extend(checkpoints.notices()?.iter().map(|notice| format!("alfred-hooks: {notice}.")));
        files::append_private(&told, b"")?;
    }
    Ok(outcome)
}

/// The call's ordinary operation name, what to list it as, and what to save.
fn describe(input: &StepInput<'_>, tool: &ToolCall<'_>, intent: &Intent) -> (Operation, String, Target) {
    let Intent { destroys, cleans, writes, .. } = intent.clone();
    let mut whole_project = Target { destroys, cleans, writes, ..Target::whole_project() };
    git_calls::widen(&mut whole_project, &input.run.project, &intent.git_calls);
    match tool.action() {
        ToolAction::EditFile(path) => {
            let files = edited_files(&input.cwd().join(path));
            let summary = input.run.project.relative(&files[0]).display().to_string();
            (Operation::Edit, summary, Target { files, ..Target::default() })
        }
        ToolAction::Shell(command) => (Operation::Command, command, whole_project),
        _ => (Operation::Tool, tool.command().unwrap_or_else(|| tool.name.clone()), whole_project),
    }
}

/// The file that an edit reaches, and the symlink that leads there if there is one.
fn edited_files(path: &Path) -> Vec<PathBuf> {
    let path = files::resolve_folders(path);
    if path.is_symlink() { vec![files::resolve(&path), path] } else { vec![path] }
}

fn judge(run: &Run, taken: &Taken, intent: &Intent) -> Outcome {
    let checkpoint = &taken.checkpoint;
    if intent.destructive && !taken.is_complete {
        object(run, "the project's checkpoint is still being saved. Try again in a few seconds")
    } else if !taken.unheld.is_empty() {
        let unheld: Vec<String> = taken.unheld.iter().map(Unheld::to_string).collect();
        let unheld = text::list(&unheld, 3);
        object(
            run,
            &format!(
                "the checkpoint cannot hold {unheld}. Move it aside in place of deleting it, or have the user confirm"
            ),
        )
    } else if checkpoint.operation.is_announced() && !run.progress.is_asking() {
        Outcome::message(format!("Saved {}; `alfred-hooks undo` takes this step back.", checkpoint.name))
    } else {
        Outcome::default()
    }
}

fn object(run: &Run, cause: &str) -> Outcome {
    run.trace().note(names::VERDICT, "irreversible");
    run.trace().note(names::RULE, NOT_IN_CHECKPOINT);
    let reason =
        format!("This could not be undone: {}. (alfred-hooks guard: {NOT_IN_CHECKPOINT})", text::one_line(cause, 500));
    match run.settings().guard.decision_for(NOT_IN_CHECKPOINT) {
        Decision::Waive => Outcome::default(),
        Decision::Ask => Outcome::ask(reason),
        Decision::Deny => Outcome::deny(reason),
    }
}

/// Starts the first snapshot and pruning, which the conversation does not wait for.
pub(super) fn prepare(input: &StepInput<'_>) -> Result<Outcome> {
    let checkpoints = input.run.checkpoints();
    if !input.run.settings().checkpoints.enabled {
        return Ok(Outcome::default());
    }
    if checkpoints.is_maintenance_due() {
        start_maintenance(input.run)?;
    }
    Ok(checkpoints
        .refusal()
        .map_or_else(Outcome::default, |refusal| Outcome::message(format!("alfred-hooks: {refusal}."))))
}

fn start_maintenance(run: &Run) -> Result<()> {
    Ok(process::spawn_background(&run.environment, &run.project, "checkpoints", &[])?)
}

/// The `checkpoints` background job.
pub(crate) fn background(run: &Run) -> Result<()> {
    run.project.refresh_identity()?;
    run.checkpoints().maintain()
}
