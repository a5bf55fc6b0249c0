//! One hook event, from stdin to stdout.

mod turns;
mod watchdog;

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use alfred_base::activity::names;
use alfred_base::{Environment, stdin};
use alfred_chain::LogLevel;
use alfred_clients::{Addressee, Caller, Client, PARSE_SCRIPT_INPUT};
use alfred_core::Project;
use alfred_protocol::{Event, EventName, Outcome};
use anyhow::{Context, Result};

use crate::progress::Progress;
use crate::run::{BACKGROUND_FLAG, Run};
use crate::settings::Authority;
use crate::{background, handlers, safety};

/// What came on stdin, and an error if the rest could not be read.
type Input = (String, Result<()>);

/// Answers the event that the first argument names, or with no argument the one on stdin, and exits.
/// Returns if there is none.
///
/// Commands are in lower case, so a capitalised word is an event, known to this version or not,
/// unless `is_command` knows it as a slip for one of them.
pub fn answer_if_hook(is_command: fn(&str) -> bool) {
    let arguments = arguments_unless_background();
    // Some clients run our entries without their arguments. No watchdog runs yet, as there may be no event.
    if arguments.is_empty() && !std::io::stdin().is_terminal() {
        answer_payload(stdin::json(Some(Instant::now() + stdin::TIMEOUT)));
    }
    let name = arguments.first().and_then(|name| name.to_str()).unwrap_or_default();
    let is_newer_event =
        || name.starts_with(|first: char| first.is_ascii_uppercase()) && !is_command(&name.to_lowercase());
    if EventName::parse(name).is_some() || is_newer_event() {
        answer(name, &arguments);
    }
}

/// Answers the event that `input` names and exits; returns if it is empty.
fn answer_payload(input: Input) {
    let caller = Caller::of(&[]);
    let caller = Environment::capture().map_or(caller, |environment| caller.seen_in(&environment, &input.0));
    match caller.client.addressee(&input.0) {
        Addressee::Event(name) => respond(&name, caller, Some(input)),
        Addressee::Nobody => Progress::new().step_aside(),
        Addressee::Unknown if input.0.is_empty() => {}
        Addressee::Unknown => respond("", caller, Some(input)),
    }
}

/// The arguments, unless they ask for a background job, which is then done before the process exits.
pub fn arguments_unless_background() -> Vec<OsString> {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    if let [flag, job @ ..] = &arguments[..]
        && flag == BACKGROUND_FLAG
    {
        background::run(job);
        std::process::exit(0);
    }
    arguments
}

fn answer(name: &str, arguments: &[OsString]) -> ! {
    let caller = Caller::of(arguments);
    if arguments.iter().any(|argument| argument == "--help" || argument == "-h") {
        let example = format!("echo '{{\"cwd\": \".\"}}' | alfred-hooks {name}");
        let _ = writeln!(
            std::io::stdout(),
            "Answer {}'s {name} event, whose JSON comes on stdin\n\nExample:\n  {example}",
            caller.client.title()
        );
        std::process::exit(0);
    }
    respond(name, caller, None)
}

/// `input` is there if it had to be read for the event's name.
fn respond(name: &str, caller: Caller, input: Option<Input>) -> ! {
    let progress = Arc::new(Progress::for_event(name));
    progress.set_client(caller.client);
    let outcome = catch_unwind(AssertUnwindSafe(|| handle(name, caller, input, &progress)))
        .unwrap_or_else(|_| Err(anyhow::anyhow!("panic: an internal error cut the event short")));
    match outcome {
        Ok(outcome) => progress.finish(outcome),
        Err(error) => progress.abandon(&format!("{error:#}")),
    }
}

fn handle(name: &str, caller: Caller, input: Option<Input>, progress: &Arc<Progress>) -> Result<Outcome> {
    let mut environment = Environment::capture().inspect_err(|_| progress.set_cleared(false))?;
    environment.agent = caller.client.agent(&environment);
    watchdog::start(progress, &environment);
    let (payload, ending) = input.unwrap_or_else(|| stdin::json(None));
    let caller = caller.seen_in(&environment, &payload);
    environment.agent = caller.client.agent(&environment);
    progress.set_client(caller.client);
    // A call that is too large to check still has to be asked about.
    let ending = ending.inspect_err(|_| progress.set_cleared(false));
    let mut event = ending.and_then(|()| parse(caller.client, &environment, name, payload.leak(), progress));

    let cwd = event.iter().flatten().find_map(|event| event.cwd.as_ref()).unwrap_or(&environment.cwd);
    let project = Project::locate(&environment, cwd);
    if EventName::parse(name).is_some_and(|name| caller.is_superseded(&environment, &project, name)) {
        progress.step_aside();
    }
    if let Ok(Some(event)) = &mut event
        && !caller.client.abilities().names_turns
        && let Err(error) = turns::name(&project, event)
    {
        progress.trace.fault(&format!("cannot note the turn: {error}"));
    }
    let event: Result<Option<&Event<'_>>> = event.map(|event| event.map(|event| &*Box::leak(Box::new(event))));
    let known = event.as_ref().ok().copied().flatten();
    progress.set_event(known);
    let project = match known {
        Some(event) => safety::project_for(&environment, event, project),
        None => project,
    };
    progress.set_project(&project);
    // The process ends with the answer, so nothing is spent on freeing the run.
    let run = Box::leak(Box::new(Run::watched(environment, project, Authority::Event, Arc::clone(progress))));
    run.note_client();
    progress.set_detail(&run.settings().execution_settings);
    let Some(event) = event.context("bad input")? else {
        run.trace().fault(&format!("unknown event: {name}"));
        return Ok(Outcome::default());
    };
    run.configuration.errors.iter().for_each(|error| run.trace().fault(&format!("settings: {error}")));
    if run.settings().execution_settings.log_level == LogLevel::Debug {
        note_details(run, event);
    }
    let outcome = handlers::handle(run, event);
    if !outcome.context.is_empty() {
        let characters: usize = outcome.context.iter().map(|text| text.chars().count()).sum();
        run.trace().count(names::CONTEXT_CHARACTERS, characters as f64);
    }
    Ok(outcome)
}

fn note_details(run: &Run, event: &Event<'_>) {
    let note = |name, text: Option<String>| text.map(|text| run.trace().note(name, &text));
    let files = run.configuration.files.iter().map(|file| file.path.display().to_string());
    note("debug.settings", Some(files.collect::<Vec<_>>().join(" ")));
    note("debug.cwd", event.cwd.as_ref().map(|cwd| cwd.display().to_string()));
    note("debug.tool_use_id", event.tool.as_ref().and_then(|tool| tool.id.clone()));
    note("debug.agent_id", event.agent_id.clone());
    note("debug.payload_bytes", Some(event.raw.len().to_string()));
}

/// `None` for an event that this version does not know.
fn parse<'a>(
    client: &dyn Client,
    environment: &Environment,
    name: &str,
    payload: &'a str,
    progress: &Progress,
) -> Result<Option<Event<'a>>> {
    anyhow::ensure!(!name.is_empty(), "expected an event's name as the argument, or as `hook_event_name` on stdin");
    let Some(name) = EventName::parse(name) else {
        return Ok(None);
    };
    anyhow::ensure!(!payload.trim_start().is_empty(), "stdin is empty; expected the event's JSON");
    let event = client.translate(environment, name, payload).and_then(|translated| match translated {
        Some((name, Cow::Borrowed(json))) => PARSE_SCRIPT_INPUT(name, json),
        Some((name, Cow::Owned(json))) => PARSE_SCRIPT_INPUT(name, json.leak()),
        None => progress.step_aside(),
    });
    event.map(Some).map_err(|error| {
        // serde's own message may quote the input.
        anyhow::anyhow!("the input is not a JSON object (line {}, column {})", error.line(), error.column())
    })
}
