//! `chain list`, `validate`, `show`, `status` and `reset`.

use std::process::ExitCode;

use alfred_base::text;
use alfred_chain::{Breaker, BreakerState, Breakers, ChainReport, Finding, Flow, Runs, Tone};
use alfred_router::settings::{Authority, PROJECT_FILES};
use alfred_router::{Run, catalog};
use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::{Invocation, paint, tell};
use crate::terminal;

/// The one chain that is named, or else those that the user configured.
fn chosen(run: &Run, chain: Option<&str>) -> Result<Vec<Flow>> {
    let catalog = catalog::catalog(&run.configuration);
    let flow = |name| catalog::flow(run, name).with_context(|| catalog.describe_unknown(name));
    match chain {
        Some(name) => Ok(vec![flow(name)?]),
        None => catalog.own_names().map(flow).collect(),
    }
}

fn no_configuration() -> String {
    let [shell_file, own_file, _] = PROJECT_FILES;
    format!(
        "no chain configuration: add `chains` to {own_file} or {shell_file}; `alfred-hooks chain list --all` shows the templates"
    )
}

pub(super) fn list(invocation: &Invocation, all: bool) -> Result<ExitCode> {
    let run = invocation.open(Authority::Typed);
    let catalog = catalog::catalog(&run.configuration);
    let own = chosen(&run, None)?;
    if !all && run.configuration.files.is_empty() {
        ensure!(run.configuration.errors.is_empty(), "the configuration cannot be read");
        bail!(no_configuration());
    }
    let flows = |names: Vec<&str>| names.into_iter().filter_map(|name| catalog::flow(&run, name)).collect();
    let mut groups = vec![("Available chains", own)];
    if all {
        groups.push(("Templates", flows(catalog.template_names().collect())));
        groups.push(("Default chains", flows(catalog.defaults.clone())));
    }
    if invocation.json {
        let rows = groups.iter().flat_map(|(_, flows)| flows).map(|flow| {
            let kind = match catalog.chains.contains_key(&flow.name) {
                true if flow.is_default => "default",
                true => "configured",
                false => "template",
            };
            json!({"name": flow.name, "kind": kind, "enabled": flow.enabled, "description": flow.description,
                   "on": flow.on, "steps": flow.step_names()})
        });
        terminal::json(&rows.collect::<Vec<_>>())?;
    } else {
        groups.iter().try_for_each(|(heading, flows)| print_list(heading, flows))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn print_list(heading: &str, flows: &[Flow]) -> Result<()> {
    let row = |flow: &Flow| {
        let state = if flow.enabled { "enabled" } else { "disabled" };
        format!("\n  - {} ({state}): {}", flow.name, flow.description)
    };
    Ok(terminal::line(format!("{heading}:{}", flows.iter().map(row).collect::<String>()))?)
}

pub(super) fn validate(invocation: &Invocation) -> Result<ExitCode> {
    let run = Run::new(invocation.environment.clone(), invocation.project(), Authority::Typed);
    let configuration = &run.configuration;
    let missing = (configuration.files.is_empty() && configuration.errors.is_empty()).then(no_configuration);
    let errors = configuration.errors.iter().chain(&missing).map(|message| (true, message));
    let of_files = errors.chain(configuration.warnings.iter().map(|message| (false, message)));
    let mut findings: Vec<Finding> =
        of_files.map(|(is_error, message)| Finding { is_error, message: message.clone() }).collect();
    findings.extend(catalog::findings(&run));
    let error_count = findings.iter().filter(|finding| finding.is_error).count();
    let flows = chosen(&run, None)?;

    if invocation.json {
        let names: Vec<&str> = flows.iter().map(|flow| flow.name.as_str()).collect();
        terminal::json(&json!({"valid": error_count == 0, "findings": findings, "chains": names}))?;
    } else {
        for Finding { is_error, message } in &findings {
            if *is_error { terminal::error(message) } else { terminal::warning(message) }
        }
        if error_count == 0 {
            tell(Tone::Success, "Chain config is valid");
            print_list("Available chains", &flows)?;
        } else {
            tell(Tone::Failure, &format!("Chain config is invalid: {}", text::count(error_count, "error")));
        }
    }
    Ok(if error_count == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) fn show(invocation: &Invocation, chain: Option<&str>, mermaid: bool) -> Result<ExitCode> {
    let flows = chosen(&invocation.open(Authority::Typed), chain)?;
    ensure!(!flows.is_empty(), no_configuration());
    let drawn: Vec<String> =
        flows.iter().map(|flow| if mermaid { flow.mermaid() } else { flow.tree(&paint) }).collect();
    invocation.say(&if chain.is_some() { json!(flows[0]) } else { json!(flows) }, drawn.join("\n\n"))?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn status(invocation: &Invocation, chain: Option<&str>) -> Result<ExitCode> {
    let run = invocation.open(Authority::Typed);
    let flows = chosen(&run, chain)?;
    let runs = Runs::new(&run.project.state);
    let last_runs: Vec<Option<ChainReport>> = flows.iter().map(|flow| runs.last(&flow.name)).collect::<Result<_>>()?;
    let steps: Vec<&str> = flows.iter().filter(|flow| !flow.is_default).flat_map(Flow::step_names).collect();
    let mut breakers = Breakers::new(&run.project.state, &run.settings().execution_settings).list()?;
    breakers.retain(|breaker| chain.is_none() || steps.contains(&breaker.step.as_str()));
    for step in steps.into_iter().filter(|step| !catalog::RESERVED_STEPS.contains(step)) {
        if !breakers.iter().any(|breaker| breaker.step == step) {
            breakers.push(Breaker::closed(step));
        }
    }

    if invocation.json {
        let chains =
            flows.iter().zip(&last_runs).map(|(flow, last_run)| json!({"name": flow.name, "last_run": last_run}));
        terminal::json(&json!({"chains": chains.collect::<Vec<_>>(), "breakers": breakers}))?;
    } else if flows.is_empty() && breakers.is_empty() {
        terminal::line("No chains are configured.")?;
    } else {
        let chain_row = |(flow, last_run): (&Flow, &Option<ChainReport>)| {
            vec![flow.name.clone(), last_run.as_ref().map_or_else(|| "never".to_owned(), ChainReport::caption)]
        };
        terminal::table(&["chain", "last run"], flows.iter().zip(&last_runs).map(chain_row))?;
        terminal::line("")?;
        terminal::table(&["step", "breaker", "failures", "last failure"], breakers.iter().map(breaker_row))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn breaker_row(breaker: &Breaker) -> Vec<String> {
    let state = match breaker.retry_in_seconds.filter(|_| breaker.state == BreakerState::Open) {
        Some(seconds) => format!("open for {seconds} s more"),
        None => breaker.state.as_str().to_owned(),
    };
    vec![breaker.step.clone(), state, breaker.failures.to_string(), text::one_line(&breaker.cause, 60)]
}

pub(super) fn reset(invocation: &Invocation, step: Option<&str>) -> Result<ExitCode> {
    let run = invocation.open(Authority::Typed);
    let closed = Breakers::new(&run.project.state, &run.settings().execution_settings).reset(step)?;
    if let Some(step) = step.filter(|_| closed.is_empty()) {
        let flows = catalog::flows(&run);
        let known: Vec<&str> = flows.iter().flat_map(Flow::step_names).collect();
        let advice = text::nearest(step, known.iter().copied()).map_or_else(
            || "`alfred-hooks chain status` lists them".to_owned(),
            |name| format!("did you mean `{name}`?"),
        );
        ensure!(known.contains(&step), "no chain has a step `{step}`; {advice}");
    }
    let said = if closed.is_empty() {
        "No such breaker has a failure on record.".to_owned()
    } else {
        format!("Closed: {}", closed.join(", "))
    };
    invocation.say(&json!({"closed": closed}), said)?;
    Ok(ExitCode::SUCCESS)
}
