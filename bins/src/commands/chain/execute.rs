//! `chain execute` and `chain replay`.

use std::process::ExitCode;

use alfred_chain::{ChainStatus, Runs, Tone};
use alfred_protocol::Decision;
use alfred_router::Run;
use alfred_router::chains::{self, Execution};
use alfred_router::settings::Authority;
use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Invocation, paint, tell};
use crate::terminal;

/// The client's code for a deliberate block.
const BLOCKED: u8 = 2;

pub(super) fn execute(invocation: &Invocation, chain: &str) -> Result<ExitCode> {
    let run = open(invocation, chain)?;
    let mut input = alfred_base::stdin::text()?;
    if input.is_empty() {
        // A hook script that has read its stdin keeps it here.
        run.environment.variable("_HOOK_INPUT").unwrap_or_default().clone_into(&mut input);
    }
    let execution = chains::execute(&run, chain, &input, &tell)?;
    conclude(invocation, &run, &execution)
}

pub(super) fn replay(invocation: &Invocation, chain: Option<&str>, from_failed: bool) -> Result<ExitCode> {
    let failed = Runs::new(&invocation.project().state).failed(chain)?.with_context(|| {
        let which = chain.map_or_else(|| "no chain has".to_owned(), |chain| format!("`{chain}` has not"));
        format!("nothing to replay: {which} failed in the last 24 hours")
    })?;
    let run = open(invocation, &failed.chain)?;
    let execution = chains::replay(&run, failed, from_failed, &tell)?;
    conclude(invocation, &run, &execution)
}

/// A template does not stand in for a chain that a broken file may define.
fn open(invocation: &Invocation, chain: &str) -> Result<Run> {
    let run = invocation.open(Authority::Typed);
    let is_defined = run.settings().chains.contains_key(chain);
    ensure!(is_defined || run.configuration.errors.is_empty(), "cannot run `{chain}` until the configuration is fixed");
    Ok(run)
}

fn conclude(invocation: &Invocation, run: &Run, Execution { outcome, report }: &Execution) -> Result<ExitCode> {
    // A warning is often addressed to both the model and the user.
    let for_user = outcome.messages.iter().filter(|message| !outcome.context.contains(message));
    for text in outcome.context.iter().chain(for_user).filter(|text| !text.trim().is_empty()) {
        terminal::notice(text);
    }
    if let Some(decision) = &outcome.decision {
        tell(Tone::Failure, decision.reason());
    }
    if run.settings().execution_settings.enable_chain_visualization
        && let Some(flow) = alfred_router::catalog::flow(run, &report.chain)
    {
        terminal::notice(flow.tree(&paint));
    }
    if invocation.json {
        let mut result = json!(report);
        result["data"] = outcome.data.clone().into();
        terminal::json(&result)?;
    }
    Ok(match (&outcome.decision, report.status) {
        (None, _) => ExitCode::SUCCESS,
        // An exit code cannot ask, and going ahead unasked is the worse mistake.
        (Some(Decision::Ask(_)), _) | (_, ChainStatus::Blocked) => ExitCode::from(BLOCKED),
        _ => ExitCode::FAILURE,
    })
}
