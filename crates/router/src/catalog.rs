//! Which chains there are, which of them are the product's own, and what is wrong with them.

use std::time::Duration;

use alfred_chain::{Catalog, Chain, Finding, Flow, Runs, StepKind, Surroundings};
use alfred_protocol::EventName;

use crate::run::Run;
use crate::settings::{Configuration, PROJECT_FILES, Settings, shipped};

/// The names under which safety shows in the log. The default chains that list them only say when it acts.
pub const RESERVED_STEPS: [&str; 3] = ["guard", "checkpoint", "checkpoint-close"];

/// The shipped chains that stand for safety, whatever a file says of them.
pub(crate) fn safety_chains<'a>() -> impl Iterator<Item = (&'a String, &'a Chain)> {
    shipped().chains.iter().filter(|(_, chain)| stands_for_safety(chain))
}

pub(crate) fn stands_for_safety(chain: &Chain) -> bool {
    RESERVED_STEPS.iter().any(|step| chain.has_step(step))
}

pub(crate) fn is_memory_step(step: &str) -> bool {
    step.starts_with("memory-")
}

pub(crate) fn step_kind(name: &str) -> Option<StepKind> {
    if RESERVED_STEPS.contains(&name) {
        Some(StepKind::Reserved)
    } else if core_steps().any(|step| step == name) {
        Some(StepKind::Core)
    } else {
        alfred_stock::HOOKS.iter().any(|(hook, _)| *hook == name).then_some(StepKind::Stock)
    }
}

pub(crate) fn core_steps() -> impl Iterator<Item = &'static str> {
    shipped().chains.values().flat_map(Chain::step_names)
}

fn has_only_core_steps(chain: &Chain) -> bool {
    chain.has_only(|step| matches!(step_kind(step), Some(StepKind::Core | StepKind::Reserved)))
}

/// Whether a file that counts gives the chain this key.
pub(crate) fn is_set_by_file(configuration: &Configuration, chain: &str, key: &str) -> bool {
    let is_left_out = || configuration.untrusted.iter().any(|left_out| left_out.strip_prefix("chains.") == Some(chain));
    let mut files = configuration.files.iter().filter(|file| file.has(&["chains", chain, key]));
    files.any(|file| !is_left_out() || !PROJECT_FILES.iter().any(|name| file.path.ends_with(name)))
}

pub fn catalog(configuration: &Configuration) -> Catalog<'_> {
    catalog_of(&configuration.settings, |name| !is_set_by_file(configuration, name, "sequence"))
}

fn catalog_of(settings: &Settings, is_untouched: impl Fn(&str) -> bool) -> Catalog<'_> {
    let defaults = settings.chains.iter().filter(|(name, chain)| is_untouched(name) && has_only_core_steps(chain));
    Catalog {
        chains: &settings.chains,
        hook_metadata: &settings.hook_metadata,
        settings: &settings.execution_settings,
        defaults: defaults.map(|(name, _)| name.as_str()).collect(),
    }
}

/// The longest that the router can take to answer `event`.
pub(crate) fn worst_case(settings: &Settings, event: EventName) -> Duration {
    let bound = settings.chains.iter().filter(|(_, chain)| !chain.background && chain.matchers(event).next().is_some());
    let names: Vec<&String> = bound.map(|(name, _)| name).collect();
    Duration::from_millis(settings.execution_settings.timeout_ms.into())
        + catalog_of(settings, |_| true).longest_run(&names)
}

/// What is wrong with the chains, beyond the errors and warnings of [`Configuration`] itself.
pub fn findings(run: &Run) -> Vec<Finding> {
    let configuration = &run.configuration;
    let locate = |keys: &[&str]| {
        let mut shorter = (1..=keys.len()).rev().filter_map(|length| configuration.locate(&keys[..length]));
        shorter.next().unwrap_or_else(|| keys.join("."))
    };
    let built_in_steps: Vec<&str> = core_steps().chain(alfred_stock::HOOKS.iter().map(|(name, _)| *name)).collect();
    let surroundings = Surroundings {
        environment: &run.environment,
        project: &run.project,
        built_in_steps: &built_in_steps,
        reserved_steps: &RESERVED_STEPS,
        tools: &alfred_clients::script_tool_names(),
        locate: &locate,
    };
    let catalog = catalog(configuration);
    let mut findings = alfred_chain::validate(&catalog, &surroundings);
    let repeated = configuration.files.iter().flat_map(|file| file.repeated_keys());
    findings.extend(repeated.map(|place| Finding {
        is_error: true,
        message: format!("{place}: given twice, and only the last counts; rename or remove one"),
    }));
    for (name, chain) in catalog.chains {
        let is_set = |key| is_set_by_file(configuration, name, key);
        let message = if safety_chains().any(|(safety, _)| safety == name)
            && ["sequence", "enabled", "on", "when"].into_iter().any(is_set)
        {
            "the guard and the checkpoint run whatever this says; their settings are under `guard` and `checkpoints`"
        } else if is_set("sequence") && !is_set("on") && !chain.on.is_empty() {
            "this takes the place of the default chain of that name, which no longer runs; rename it to have both"
        } else {
            continue;
        };
        findings.push(Finding { is_error: false, message: format!("{}: {message}", locate(&["chains", name])) });
    }
    findings
}

/// The flow of a chain or template, with its last run if that can be read.
pub fn flow(run: &Run, name: &str) -> Option<Flow> {
    let last_run = Runs::new(&run.project.state).last(name).ok().flatten();
    let mut flow = Flow::new(&catalog(&run.configuration), name, last_run)?;
    if !flow.is_default && !is_set_by_file(&run.configuration, name, "on") {
        flow.on.clear();
    }
    Some(flow)
}

/// The user's chains, then the default ones.
pub fn flows(run: &Run) -> Vec<Flow> {
    let catalog = catalog(&run.configuration);
    catalog.own_names().chain(catalog.defaults.iter().copied()).filter_map(|name| flow(run, name)).collect()
}
