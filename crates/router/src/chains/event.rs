//! Runs the chains that are bound to an event, in the order that keeps the protections sound.

use alfred_chain::{Catalog, Chain, Engine, History, Payload, Runs};
use alfred_protocol::{Event, EventName, Outcome};

use super::host::Router;
use super::{catalog, is_protection, is_set_by_file, jobs, protections, stop_limit};
use crate::Run;
use crate::steps::checkpoint;
use crate::steps::memory::{self, is_memory_step};

/// The merged outcome of every chain bound to `event`.
///
/// A call's step is closed first, so that what a script changes is not taken for the agent's work, but for
/// the formatting of an edited file.
/// The guard and the checkpoint come last, so that they see the input that the tool will get.
pub(crate) fn run_event(run: &Run, event: &Event<'_>) -> Outcome {
    let catalog = &catalog(&run.configuration);
    // Without a file, the settings already hold the protections as they are shipped.
    let shipped = if run.configuration.files.is_empty() { catalog.chains } else { protections() };
    let (mut payload, mut history, mut outcome) = (Payload::new(event), History::default(), Outcome::default());
    let protect = |is_last: bool, payload: &Payload<'_>, history: &mut History, outcome: &mut Outcome| {
        let host = Router { run, runs_protected_steps: true, watcher: None };
        for (name, chain) in
            shipped.iter().filter(|(_, chain)| is_protection(chain) && chain.has_step("guard") == is_last)
        {
            if chain.is_started_by(event).unwrap_or(true) {
                outcome.merge(Engine::new(&host, catalog).run_default(name, chain, payload, history));
            }
        }
    };

    protect(false, &payload, &mut history, &mut outcome);
    let host = Router { run, runs_protected_steps: false, watcher: None };
    let engine = Engine::new(&host, catalog);
    let bound = bound_chains(run, catalog, event, &mut outcome);
    let (defaults, own): (Vec<&str>, Vec<&str>) = bound.into_iter().partition(|name| catalog.is_default(name));
    let (detached, awaited): (Vec<&str>, Vec<&str>) =
        own.into_iter().partition(|name| catalog.chains[*name].background);
    // A prompt that a chain blocks never reaches the model, so nothing may count as said or shown.
    // Memory passes data on to those chains and is taken back; the other defaults wait for them.
    let may_drop_prompt = event.name == EventName::UserPromptSubmit && !awaited.is_empty();
    let mark = may_drop_prompt.then(|| memory::mark(run, event));
    let (early, late): (Vec<&str>, Vec<&str>) =
        defaults.into_iter().partition(|name| !may_drop_prompt || catalog.chains[*name].has_only(is_memory_step));
    outcome.merge(engine.run(&early, &payload, &mut history));
    if !awaited.is_empty() {
        outcome.merge(engine.run(&awaited, &payload, &mut history));
        if let Some(Err(error)) = event.name.follows_tool().then(|| checkpoint::add_chains_formatting(run, event)) {
            run.trace().fault(&format!("checkpoint: {error:#}"));
        }
    }
    let is_dropped = may_drop_prompt && outcome.is_denied();
    if let Some(mark) = mark.filter(|_| is_dropped) {
        outcome.context.clear();
        if let Err(error) = memory::withdraw_prompt(run, event, mark) {
            outcome.messages.push(format!("alfred-hooks: cannot keep the blocked prompt out of memory: {error}"));
        }
    } else if !late.is_empty() {
        outcome.merge(engine.run(&late, &payload, &mut history));
    }
    if !outcome.is_denied() {
        if outcome.updated_input.is_some() {
            payload.apply(&outcome, false);
            // If the guard breaks, the router would otherwise judge the risk by the old command.
            let command = payload.with_event(|event| event.tool.as_ref()?.command());
            if command.is_some_and(|command| alfred_guard::may_be_destructive(&command)) {
                run.progress.distrust_call();
            }
        }
        protect(true, &payload, &mut history, &mut outcome);
    }

    if !is_dropped && catalog.own_names().any(|name| catalog.chains[name].background) {
        jobs::deliver_results(run, event, &mut outcome);
    }
    let is_prevented = outcome.is_denied() && event.name.precedes_tool();
    if is_prevented {
        outcome.updated_input = None;
    }
    for name in detached.into_iter().filter(|_| !is_prevented) {
        if let Err(error) = jobs::start_chain(run, name, &payload, &history) {
            outcome.messages.push(format!("alfred-hooks: cannot start chain `{name}` in the background: {error:#}"));
        }
    }
    if event.name == EventName::SessionStart && catalog.own_names().next().is_some() {
        Runs::new(&run.project.state).expire_failed();
    }
    stop_limit::apply(run, event, &mut outcome);
    outcome
}

/// The chains that `event` starts, by name, the protections aside.
fn bound_chains<'a>(run: &Run, catalog: &Catalog<'a>, event: &Event<'_>, outcome: &mut Outcome) -> Vec<&'a str> {
    // Compaction ends with a SubagentStop of no agent, which there is no sending back to work.
    let is_compaction = event.name == EventName::SubagentStop && event.matcher_subject().as_deref() == Some("");
    let may_start = |name: &str, chain: &Chain| match catalog.is_default(name) {
        true => !is_protection(chain),
        // A chain of the user's that has a default one's name does not inherit its events.
        false => !is_compaction && is_set_by_file(&run.configuration, name, "on"),
    };
    let mut bound = Vec::new();
    for (name, chain) in catalog.chains {
        match chain.is_started_by(event) {
            Ok(true) if may_start(name, chain) => bound.push(name.as_str()),
            Ok(_) => {}
            Err(error) => {
                run.trace().fault(&format!("chains: {name}: {error}"));
                outcome.messages.push(format!("alfred-hooks: chain `{name}` did not run: its matcher {error}"));
            }
        }
    }
    bound
}
