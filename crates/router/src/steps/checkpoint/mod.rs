//! The checkpoint steps: one before each call that may write, one after it, and upkeep in the background.

mod closing;
mod undo_notice;

use std::path::{Path, PathBuf};

use alfred_core::checkpoint::{Call, Operation, Taken, Target, Unheld};
use alfred_core::{files, process, text};
use alfred_protocol::{Outcome, ToolAction, ToolCall};
use anyhow::Result;
pub(super) use closing::close;
pub use undo_notice::leave_undo_notice;
pub(super) use undo_notice::undo_notice;

use crate::intent::Intent;
use crate::{Run, StepInput};

/// Takes the checkpoint, and asks if the call destroys anything that it does not hold.
pub(super) fn take(input: &StepInput<'_>) -> Result<Outcome> {
    let run = input.run;
    let unknown = Intent::default();
    let intent = run.intent.get().unwrap_or(&unknown);
    let tool = input
        .event
        .tool
        .as_ref()
        .filter(|tool| !tool.only_reads() && !intent.skips_checkpoint);
    let Some(tool) = tool else {
        run.progress.settle_call();
        return Ok(Outcome::default());
    };
    // Without the guard's word, the router falls back on its own cautious look at the command.
    match run.intent.get() {
        Some(intent) if intent.destructive => run.progress.distrust_call(),
        Some(_) => run.progress.settle_call(),
        None => {}
    }
    let outcome = match run
        .settings()
        .checkpoints
        .enabled
        .then(|| save(input, tool, intent))
    {
        Some(Ok(outcome)) => outcome,
        Some(Err(error)) if intent.destructive => {
            run.trace().fault(&format!("checkpoint: {error:#}"));
            unprotected(&format!("no checkpoint could be taken ({error:#})"))
        }
        Some(Err(error))
            if run
                .checkpoints()
                .refusal()
                .is_some_and(|refusal| refusal == error.to_string()) =>
        {
            Outcome::default()
        }
        Some(Err(error)) => return Err(error),
        None if intent.destructive => unprotected("checkpoints are switched off"),
        None => Outcome::default(),
    };
    if run.intent.get().is_some() {
        run.progress.settle_call();
    }
    Ok(outcome)
}

fn save(input: &StepInput<'_>, tool: &ToolCall<'_>, intent: &Intent) -> Result<Outcome> {
    let (run, event) = (input.run, input.event);
    closing::close_earlier_calls(input)?;
    let whole_project = || Target {
        destroys: intent.destroys.clone(),
        cleans: intent.cleans.clone(),
        writes: intent.writes.clone(),
        ..Target::whole_project()
    };
    let (operation, summary, target) = match tool.action() {
        ToolAction::EditFile(path) => {
            let files = edited_files(&input.cwd().join(path));
            let summary = run.project.relative(&files[0]).display().to_string();
            (
                Operation::Edit,
                summary,
                Target {
                    files,
                    ..Target::default()
                },
            )
        }
        ToolAction::Shell(command) => (Operation::Command, command, whole_project()),
        _ => (
            Operation::Tool,
            tool.command().unwrap_or_else(|| tool.name.clone()),
            whole_project(),
        ),
    };
    let call = Call {
        operation: intent.operation.unwrap_or(operation),
        session: &event.session_id,
        prompt: event.prompt_id.as_deref().unwrap_or_default(),
        agent: event.agent_id.as_deref(),
        id: tool.id.as_deref(),
        tool: &tool.name,
        summary: &summary,
    };
    let checkpoints = run.checkpoints().until(input.deadline);
    let taken = checkpoints.begin(&call, &target)?;
    run.trace().note("checkpoint", &taken.checkpoint.id);
    run.trace().count("checkpoints.taken", 1.0);
    if taken.wants_maintenance {
        start_maintenance(run)?;
    }
    let mut outcome = judge(&taken, intent);
    if outcome.decision.is_some() || run.progress.is_asking() {
        checkpoints.note_waiting(&taken.checkpoint.id)?;
    }
    let told = input.session().folder.join("checkpoint-notices");
    if taken.has_notices && !told.exists() {
        outcome.messages.extend(
            checkpoints
                .notices()?
                .iter()
                .map(|notice| format!("alfred-hooks: {notice}.")),
        );
        files::append_private(&told, b"")?;
    }
    Ok(outcome)
}

/// The file that an edit reaches, and the symlink that leads there if there is one.
fn edited_files(path: &Path) -> Vec<PathBuf> {
    let path = files::resolve_folders(path);
    if path.is_symlink() {
        vec![files::resolve(&path), path]
    } else {
        vec![path]
    }
}

fn judge(taken: &Taken, intent: &Intent) -> Outcome {
    let checkpoint = &taken.checkpoint;
    if !taken.unheld.is_empty() {
        let unheld: Vec<String> = taken.unheld.iter().map(Unheld::to_string).collect();
        unprotected(&format!(
            "the checkpoint cannot hold {}",
            text::list(&unheld, 3)
        ))
    } else if intent.destructive && !taken.is_complete {
        Outcome::ask(
            "This could not be undone yet: the project's checkpoint is still being saved. Try again in a few seconds.",
        )
    } else if checkpoint.operation.is_announced() {
        Outcome::message(format!(
            "Saved {}; `alfred-hooks undo` takes this step back.",
            checkpoint.name
        ))
    } else {
        Outcome::default()
    }
}

fn unprotected(cause: &str) -> Outcome {
    let cause = text::one_line(cause, 400);
    Outcome::ask(format!(
        "This could not be undone: {cause}. Move or copy what matters aside first, or have the user confirm."
    ))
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
        .map_or_else(Outcome::default, |refusal| {
            Outcome::message(format!("alfred-hooks: {refusal}."))
        }))
}

fn start_maintenance(run: &Run) -> Result<()> {
    Ok(process::spawn_background(
        &run.environment,
        &run.project,
        "checkpoints",
        &[],
    )?)
}

/// The `checkpoints` background job.
pub(crate) fn background(run: &Run) -> Result<()> {
    run.project.refresh_identity()?;
    run.checkpoints().maintain()
}
