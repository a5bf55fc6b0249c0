//! The built-in steps. A new one is a function, a line in [`CORE`], and a chain in `templates/config`.

mod documents;
mod hints;
mod input;
pub(crate) mod memory;
mod notify;
mod pinned;
pub(crate) mod recall;
mod session;
mod slash;
mod tag_check;

use alfred_protocol::Outcome;
use anyhow::Result;
pub(crate) use input::StepInput;

use crate::undo_notice;

type Step = fn(&StepInput<'_>) -> Result<Outcome>;

const CORE: &[(&str, Step)] = &[
    ("checkpoint-prepare", session::prepare_checkpoints),
    ("project-card", session::show_card),
    ("session-cleanup", session::clean_up),
    ("undo-notice", |input| Ok(undo_notice::tell(input.run, input.event))),
    ("slash-command", slash::run),
    ("documents", documents::run),
    ("tag-check", tag_check::run),
    ("notify", notify::run),
    ("memory-pinned", pinned::run),
    ("memory-prompt", memory::prompt),
    ("memory-recall", recall::run),
    ("memory-hint", hints::run),
    ("memory-stream", memory::stream),
    ("memory-store", memory::store),
];

/// Runs a step of the default chains or a stock hook. A reserved name does nothing.
pub(crate) fn run(name: &str, input: &StepInput<'_>) -> Result<Outcome> {
    if let Some((_, step)) = CORE.iter().find(|(step, _)| *step == name) {
        return step(input);
    }
    let Some((_, hook)) = alfred_stock::HOOKS.iter().find(|(hook, _)| *hook == name) else {
        return Ok(Outcome::default());
    };
    let StepInput { run, event, data, changed, deadline } = *input;
    hook(&alfred_stock::Input {
        environment: &run.environment,
        project: &run.project,
        is_trusted: run.configuration.trusts(&run.project),
        client: run.client.title(),
        cwd: run.cwd(event),
        git_calls: &|command| alfred_guard::git_calls(command, &run.cwd(event), &run.environment),
        event,
        data,
        changed,
        deadline,
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use alfred_chain::StepKind;

    use crate::catalog::{core_steps, step_kind};

    #[test]
    fn the_default_chains_name_exactly_the_core_steps() {
        let named = core_steps().filter(|name| step_kind(name) != Some(StepKind::Reserved));
        assert_eq!(BTreeSet::from_iter(named), super::CORE.iter().map(|(name, _)| *name).collect());
    }
}
