//! The checkpoint before a call.

use std::path::PathBuf;

use alfred_base::activity::names;
use alfred_base::files;
use alfred_core::checkpoint::{Call, Ending, Gap, Operation, Taken};
use alfred_guard::{Analysis, Objection};
use alfred_protocol::{Event, Outcome, ToolAction, ToolCall};
use anyhow::Result;

use super::assess::assess;
use super::passes::{self, Prospect};
use super::{changes, closing, worktrees};
use crate::run::{Job, Run};

/// Returns what there is to say of earlier calls, why this one could not be undone, and its checkpoint.
pub(super) fn take(
    run: &Run,
    event: &Event<'_>,
    tool: &ToolCall<'_>,
    analysis: &Analysis,
) -> (Outcome, Option<Objection>, Option<Taken>) {
    let edited: Vec<PathBuf> =
        tool.paths().filter(|_| tool.action == ToolAction::Edit).map(|path| run.cwd(event).join(path)).collect();
    let (mut outcome, mut taken) = (Outcome::default(), None);
    let assessment = assess(run, analysis, &edited, |target| {
        outcome = closing::close_earlier_calls(run, event)?;
        worktrees::note_visit(run, event)?;
        let files: Vec<_> = target
            .files
            .iter()
            .take(edited.len())
            .map(|file| run.project.relative(file).display().to_string())
            .collect();
        let abilities = run.client.abilities();
        let call = Call {
            operation: analysis.operation.unwrap_or(match tool.action {
                ToolAction::Edit => Operation::Edit,
                ToolAction::Shell => Operation::Command,
                _ => Operation::Tool,
            }),
            id: tool.id.as_deref(),
            likeness: (abilities.runs_calls_at_once && abilities.reports_questions)
                .then(|| alfred_clients::made_up_id(&tool.name, tool.input.members())),
            tool: &tool.name,
            summary: if files.is_empty() { tool.command.as_ref().unwrap_or(&tool.name) } else { &files.join(" ") },
            ..run.call_on(event, analysis.facts.clone())
        };
        Ok(taken.insert(run.checkpoints().until(run.deadline()).begin(&call, target)?).coverage.clone())
    });
    if taken.is_none() && !analysis.only_reads {
        changes::note_unsaved(run, event);
    }
    (outcome, assessment.objection, taken)
}

/// Records what becomes of the call, and tells the user of its checkpoint.
pub(super) fn follow_up(run: &Run, event: &Event<'_>, taken: &Taken, outcome: &mut Outcome) -> Result<()> {
    let checkpoint = &taken.checkpoint;
    let checkpoints = run.checkpoints().until(run.deadline());
    run.trace().note(names::CHECKPOINT, &checkpoint.id);
    run.trace().count(names::CHECKPOINTS_TAKEN, 1.0);
    let prospect = passes::prospect(run);
    if outcome.is_denied() || prospect == Prospect::Refused {
        checkpoints.close(&checkpoint.id, Ending::Denied, false)?;
    } else if prospect == Prospect::Waits {
        closing::note_waiting(run, &checkpoint.id)?;
    } else if checkpoint.operation.is_announced() {
        let is_whole = taken.coverage.unheld.iter().all(|unheld| unheld.reason != Gap::Rebuildable);
        let reach = if is_whole { "" } else { ", but for the folders that a tool rebuilds" };
        outcome.messages.push(format!("Saved {}; `alfred-hooks undo` takes this step back{reach}.", checkpoint.name));
    }
    for shortfall in taken.shortfalls.iter().filter(|shortfall| shortfall.reason != Gap::Excluded) {
        let told = run.session(event).folder.join(format!("told-of-{:?}", shortfall.reason));
        if !told.exists() {
            outcome.messages.push(format!("alfred-hooks: {shortfall}."));
            files::append_private(&told, b"")?;
        }
    }
    if taken.wants_maintenance { run.start(Job::Checkpoints, &[]) } else { Ok(()) }
}
