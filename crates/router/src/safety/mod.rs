//! What no setting switches off: a verdict and a checkpoint before each tool call, and its changes afterwards.

mod analysis;
mod assess;
mod changes;
mod checkpoint;
mod closing;
mod conversation;
pub mod passes;
mod protection;
mod running;
pub mod whole_run;
mod worktrees;

use alfred_base::activity::names;
use alfred_core::checkpoint::Taken;
use alfred_guard::{Decision, Objection};
use alfred_protocol::{Event, Outcome, ToolAction};
pub use analysis::of_command;
use anyhow::Result;
pub use assess::{Assessment, assess, question};
pub(crate) use changes::Changes;
pub(crate) use closing::watch;
use passes::Prospect;
pub(crate) use running::resume as resume_commands;
pub(crate) use worktrees::{also_worked_in, project_for};

use crate::run::Run;

/// Objects to a call that could not be undone, and saves what any other may change.
pub(crate) fn before_call(run: &Run, event: &Event<'_>) -> Outcome {
    let Some(tool) = &event.tool else {
        return Outcome::default();
    };
    let mut analysis = None;
    let mut outcome = logged(run, "safety", "guard", || {
        let analysis = analysis.insert(analysis::of(run, event, tool));
        run.trace().note(names::VERDICT, analysis.verdict());
        Ok(answer(run, analysis.objection.clone()))
    });
    if outcome.is_denied() || passes::prospect(run) == Prospect::Refused {
        return outcome;
    }
    outcome.merge(logged(run, "safety", "checkpoint", || {
        if tool.action == ToolAction::Read {
            return Ok(Outcome::default());
        }
        if !run.settings().checkpoints.enabled {
            run.trace().note(names::UNSAVED, "checkpoints are off");
        }
        // Should the guard have broken, a command that looks destructive is asked about.
        let is_judged = analysis.is_some() || !event.command().is_some_and(alfred_guard::may_be_destructive);
        let analysis = analysis.unwrap_or_default();
        let (mut said, objection, taken) = checkpoint::take(run, event, tool, &analysis);
        objection.iter().for_each(|_| run.trace().note(names::VERDICT, "irreversible"));
        said.merge(answer(run, objection));
        // The answer stands whatever becomes of the rest.
        run.progress.keep(&Outcome { decision: said.decision.clone(), ..Outcome::default() });
        run.progress.set_cleared(is_judged);
        let follow_up = |taken: Taken| {
            checkpoint::follow_up(run, event, &taken, &mut said)?;
            conversation::note_start(run, event, &taken.checkpoint.id, &analysis.notes)
        };
        if let Some(Err(error)) = taken.map(follow_up) {
            run.trace().fault(&format!("checkpoint: {error:#}"));
        }
        Ok(said)
    }));
    outcome
}

/// The client is asking the user about the agent's latest call.
pub(crate) fn note_question(run: &Run, event: &Event<'_>) -> Outcome {
    closing_calls(run, event, closing::note_question)
}

/// Records what the calls that `event` ends have changed.
pub(crate) fn close_calls(run: &Run, event: &Event<'_>) -> Outcome {
    closing_calls(run, event, closing::close)
}

fn closing_calls(run: &Run, event: &Event<'_>, work: fn(&Run, &Event<'_>) -> Result<Outcome>) -> Outcome {
    logged(run, "close_steps", "checkpoint-close", || match &event.tool {
        Some(tool) if tool.action == ToolAction::Read && !tool.has_parts => Ok(Outcome::default()),
        _ => worktrees::wherever_calls_began(run, event, work),
    })
}

/// `log` and `stats` show `work` under these names.
fn logged(run: &Run, chain: &str, step: &str, work: impl FnOnce() -> Result<Outcome>) -> Outcome {
    let (outcome, _) = alfred_chain::run_own_step(run.trace(), chain, step, work);
    run.progress.keep(&outcome);
    outcome
}

fn answer(run: &Run, objection: Option<Objection>) -> Outcome {
    let Some(objection) = objection else {
        return Outcome::default();
    };
    run.trace().note(names::RULE, &objection.rule);
    match objection.decision {
        Decision::Deny => Outcome::deny(question(run, &objection)),
        Decision::Ask => Outcome::ask(question(run, &objection)),
        Decision::Waive => Outcome::default(),
    }
}
