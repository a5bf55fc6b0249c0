//! Runs a chain for `chain execute` and `chain replay`.

use alfred_base::fields::Fields;
use alfred_chain::{ChainReport, Engine, FailedRun, History, Payload};
use alfred_clients::PARSE_SCRIPT_INPUT;
use alfred_protocol::{Event, EventName, Outcome};
use anyhow::{Context, Result, ensure};

use super::host::{Router, Watcher};
use super::unwatched::{recorded, run_in};
use crate::catalog::catalog;
use crate::run::Run;

pub struct Execution {
    pub outcome: Outcome,
    pub report: ChainReport,
}

/// Runs a chain or a template on `input`, which need not be JSON.
pub fn execute(run: &Run, name: &str, input: &str, watcher: Watcher<'_>) -> Result<Execution> {
    let catalog = catalog(&run.configuration);
    ensure!(catalog.get(name).is_some(), catalog.describe_unknown(name));
    ensure!(!catalog.is_default(name), "`{name}` is a default chain, which runs only on its events");
    let event = event_of(input, None);
    let (host, mut history) = (Router::new(run, &event, Some(watcher)), History::default());
    let outcome = recorded(run, &event, || {
        Engine::new(&host, &catalog).run(&[name], &Payload::new(&event, PARSE_SCRIPT_INPUT), &mut history)
    });
    finish(name, outcome, &history)
}

pub fn replay(run: &Run, failed: FailedRun, from_failure: bool, watcher: Watcher<'_>) -> Result<Execution> {
    let run = &run_in(run, failed.cwd.as_deref());
    let name = failed.chain.clone();
    let input = if from_failure { failed.input_at_failure() } else { &failed.input }.to_owned();
    let event = event_of(&input, EventName::parse(&failed.event));
    let (host, mut history) = (Router::new(run, &event, Some(watcher)), History::default());
    let outcome = recorded(run, &event, || {
        Engine::new(&host, &catalog(&run.configuration)).replay(
            failed,
            from_failure,
            &Payload::new(&event, PARSE_SCRIPT_INPUT),
            &mut history,
        )
    });
    finish(&name, outcome, &history)
}

fn finish(name: &str, outcome: Outcome, history: &History) -> Result<Execution> {
    // A chain that never started has the reason in its outcome alone.
    let reason = || outcome.decision.as_ref().map_or("the chain did not run", |decision| decision.reason()).to_owned();
    Ok(Execution { report: history.report_of(name).cloned().with_context(reason)?, outcome })
}

/// Input that names no event is taken for a tool call: past if it has a result, otherwise to come.
fn event_of(input: &str, name: Option<EventName>) -> Event<'_> {
    let fields = Fields::parse(input).unwrap_or_default();
    let guess = if fields.raw("tool_response").is_some() { EventName::PostToolUse } else { EventName::PreToolUse };
    let name = name.or_else(|| EventName::parse(&fields.text("hook_event_name")?)).unwrap_or(guess);
    PARSE_SCRIPT_INPUT(name, input).unwrap_or_else(|_| Event { name, raw: input, ..Event::default() })
}
