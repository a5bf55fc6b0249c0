//! The checkpoint steps: one before each call that may write, one after it, and upkeep in the background.

mod closing;
mod undo_notice;
mod worktrees;

use alfred_base::activity::names;
use alfred_base::{files, process};
use alfred_core::checkpoint::{Call, Ending, Gap, Operation, Taken};
use alfred_guard::Analysis;
use alfred_protocol::{Outcome, ToolAction, ToolCall};
use anyhow::Result;
pub(crate) use closing::{add_chains_formatting, unreported, watch};
pub use undo_notice::leave_undo_notice;
pub(super) use undo_notice::{take_notice, undo_notice};
pub use worktrees::also_worked_in;
pub(super) use worktrees::close;
pub(crate) use worktrees::project_for;

use crate::{Run, StepInput, safety};

/// Takes the checkpoint, and objects if that fails or the call destroys anything that it does not hold.
pub(super) fn take(input: &StepInput<'_>) -> Result<Outcome> {
    let run = input.run;
    let Some(tool) = input.event.tool.as_ref().filter(|tool| !tool.only_reads()) else {
        return Ok(Outcome::default());
    };
    let edited = match tool.action() {
        ToolAction::EditFile(path) => Some(input.cwd().join(path)),
        _ => None,
    };
    let unknown = Analysis::default();
    let analysis = run.analysis.get().unwrap_or(&unknown);
    let (mut outcome, mut taken) = (Outcome::default(), None);
    let assessment = safety::assess(run, analysis, edited.as_deref(), |target| {
        outcome = closing::close_earlier_calls(input)?;
        worktrees::note_visit(input)?;
        let summary = match target.files.first().filter(|_| edited.is_some()) {
            Some(file) => run.project.relative(file).display().to_string(),
            None => tool.command().unwrap_or_else(|| tool.name.clone()),
        };
        let checkpoints = run.checkpoints().until(input.deadline);
        Ok(taken.insert(checkpoints.begin(&call(input, tool, analysis, &summary), target)?).coverage.clone())
    });
    if let Some(objection) = assessment.objection {
        run.trace().note(names::VERDICT, "irreversible");
        outcome.merge(super::guard::answer(run, objection));
    }
    run.keep_for_timeout(&Outcome { decision: outcome.decision.clone(), ..Outcome::default() });
    // Without the guard's word, the router takes its own cautious look at the command.
    run.progress.settle_call(run.analysis.get().is_some());
    // The answer stands whatever becomes of the rest.
    if let Some(Err(error)) = taken.map(|taken| follow_up(input, &taken, &mut outcome)) {
        run.trace().fault(&format!("checkpoint: {error:#}"));
    }
    Ok(outcome)
}

fn call<'a>(input: &StepInput<'a>, tool: &'a ToolCall<'_>, analysis: &Analysis, summary: &'a str) -> Call<'a> {
    let event = input.event;
    Call {
        operation: analysis.operation.unwrap_or(match tool.action() {
            ToolAction::EditFile(_) => Operation::Edit,
            ToolAction::Shell(_) => Operation::Command,
            _ => Operation::Tool,
        }),
        session: &event.session_id,
        prompt: event.prompt_id.as_deref().unwrap_or_default(),
        agent: event.agent_id.as_deref(),
        id: tool.id.as_deref(),
        transcript: event.transcript_of(event.agent_id.as_deref()),
        tool: &tool.name,
        summary,
        facts: analysis.facts.clone(),
    }
}

/// Records what becomes of the step, and tells the user of its checkpoint.
fn follow_up(input: &StepInput<'_>, taken: &Taken, outcome: &mut Outcome) -> Result<()> {
    let (run, checkpoint) = (input.run, &taken.checkpoint);
    let checkpoints = run.checkpoints().until(input.deadline);
    run.trace().note(names::CHECKPOINT, &checkpoint.id);
    run.trace().count(names::CHECKPOINTS_TAKEN, 1.0);
    if outcome.is_denied() {
        checkpoints.close(&checkpoint.id, Ending::Denied, false)?;
    } else if run.progress.is_asking() {
        closing::note_waiting(input, &checkpoint.id)?;
    } else if checkpoint.operation.is_announced() {
        outcome.messages.push(format!("Saved {}; `alfred-hooks undo` takes this step back.", checkpoint.name));
    }
    for shortfall in taken.shortfalls.iter().filter(|shortfall| shortfall.reason != Gap::Excluded) {
        let told = input.session().folder.join(format!("told-of-{:?}", shortfall.reason));
        if !told.exists() {
            outcome.messages.push(format!("alfred-hooks: {shortfall}."));
            files::append_private(&told, b"")?;
        }
    }
    if taken.wants_maintenance { start_maintenance(run) } else { Ok(()) }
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
    Ok(process::spawn_background(&run.environment, &run.project.root, "checkpoints", &[])?)
}

/// The `checkpoints` background job.
pub(crate) fn background(run: &Run) -> Result<()> {
    run.project.refresh_identity()?;
    run.checkpoints().maintain()
}
