//! Fits chains, which are written for Claude Code's calls, to patches and to clients that cannot rewrite an input.

use std::time::{Duration, Instant};

use alfred_base::{secrets, text};
use alfred_clients::PARSE_SCRIPT_INPUT;
use alfred_protocol::{Event, Outcome};
use serde_json::{Map, Value};

use crate::chains::Chains;
use crate::run::Run;

/// Well before the client gives up on the hook, and runs the call unchecked.
const LONGEST_PATCH: Duration = Duration::from_secs(300);
const LONGEST_INPUT: usize = 8000;

/// The user's chains are written for Edit and Write, so they get a patch a file at a time.
pub(super) fn run_chains(run: &Run, event: &Event<'_>, chains: &mut Chains<'_>) {
    let Some(parts) = chains.has_users_for_any_tool().then(|| alfred_clients::parts_of_patch(event)).flatten() else {
        return chains.run();
    };
    chains.skip_users();
    chains.run();
    let started = Instant::now();
    for json in parts {
        if event.name.precedes_tool() && chains.outcome.is_denied() {
            break;
        } else if started.elapsed() > LONGEST_PATCH {
            return chains
                .outcome
                .merge(Outcome::deny("alfred-hooks had no time to check all files of this patch. Make smaller ones."));
        }
        let Ok(part) = &PARSE_SCRIPT_INPUT(event.name, &json) else { continue };
        let mut own = Chains::bound_to(run, part, Outcome::default());
        own.skip_defaults();
        own.run();
        ask_for_rewrite(run, part, &mut own.outcome);
        if event.name.precedes_tool() && own.outcome.is_denied() {
            own.skip_users();
        }
        chains.outcome.merge(own.finish());
    }
}

/// Where a new input cannot be put in the call's place, the model is asked to. What it then sends is not rewritten again.
pub(super) fn ask_for_rewrite(run: &Run, event: &Event<'_>, outcome: &mut Outcome) {
    let Some((wanted, tool)) =
        outcome.updated_input.take().zip(event.tool.as_ref()).filter(|_| event.name.precedes_tool())
    else {
        return;
    };
    let given: Map<String, Value> = tool
        .input
        .members()
        .filter_map(|(name, json)| Some((name.to_owned(), serde_json::from_str(json).ok()?)))
        .collect();
    let [given, wanted] = [given, wanted].map(|input| {
        let mut input = Value::from(input);
        input.sort_all_objects();
        input.to_string()
    });
    if given == wanted {
        return;
    }
    if let Ok(mut told) = run.session(event).told(run.deadline()) {
        if told.has(None, &given) {
            return;
        }
        let _ = told.add(None, &wanted);
    }
    let input = text::clip(&secrets::redact(&wanted), LONGEST_INPUT).into_owned();
    outcome.merge(Outcome::deny(format!(
        "A hook of this project changes this call. Make it again, to the effect of this input: {input}"
    )));
}
