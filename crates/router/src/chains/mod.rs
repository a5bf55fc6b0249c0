//! Joins the chain engine to the router: which chains an event or a command runs, and the built-in
//! steps and background jobs that the engine asks for.

mod event;
mod forget;
mod host;
mod jobs;
mod stop_limit;
mod typed;

use std::collections::BTreeMap;
use std::time::Duration;

use alfred_chain::{Catalog, Chain, Finding, Flow, Runs, StepKind, Surroundings};
use alfred_protocol::EventName;
pub(crate) use event::run_event;
pub(crate) use jobs::background;
use once_cell::sync::Lazy;
pub use typed::{Execution, Watcher, execute, read_input, replay};

use crate::settings::{Configuration, PROJECT_FILES, Settings};
use crate::{Run, steps};

/// The steps that no script, setting, retry or breaker touches.
pub const PROTECTED_STEPS: [&str; 3] = ["guard", "checkpoint", "checkpoint-close"];

/// The chains of the protected steps as we ship them, which is how they run whatever a file says.
pub fn protections() -> &'static BTreeMap<String, Chain> {
    static CHAINS: Lazy<BTreeMap<String, Chain>> = Lazy::new(|| {
        let template = include_str!("../../../../templates/config/safety-chains.json");
        let mut chains = serde_json::from_str::<Settings>(template).expect("the templates are tested").chains;
        chains.retain(|_, chain| is_protection(chain));
        chains
    });
    &CHAINS
}

fn is_protection(chain: &Chain) -> bool {
    PROTECTED_STEPS.iter().any(|step| chain.has_step(step))
}

fn step_kind(name: &str) -> Option<StepKind> {
    let is_in = |steps: &[steps::Builtin]| steps.iter().any(|step| step.name == name);
    if PROTECTED_STEPS.contains(&name) {
        Some(StepKind::Protected)
    } else if is_in(steps::BUILTINS) {
        Some(StepKind::Core)
    } else {
        is_in(steps::stock::HOOKS).then_some(StepKind::Stock)
    }
}

fn has_only_core_steps(chain: &Chain) -> bool {
    chain.has_only(|step| matches!(step_kind(step), Some(StepKind::Core | StepKind::Protected)))
}

/// Whether a file that counts gives the chain this key.
fn is_set_by_file(configuration: &Configuration, chain: &str, key: &str) -> bool {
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
pub fn worst_case(settings: &Settings, event: EventName) -> Duration {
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
    let built_in_steps: Vec<&str> = steps::BUILTINS.iter().chain(steps::stock::HOOKS).map(|step| step.name).collect();
    let surroundings = Surroundings {
        environment: &run.environment,
        project: &run.project,
        built_in_steps: &built_in_steps,
        protected_steps: &PROTECTED_STEPS,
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
        let message = if protections().contains_key(name)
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
