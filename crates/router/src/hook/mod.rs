//! One hook event, from stdin to stdout.

mod input;
mod progress;
mod watchdog;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use alfred_base::activity::names;
use alfred_base::process::BACKGROUND_FLAG;
use alfred_chain::LogLevel;
use alfred_core::Project;
use alfred_protocol::{Event, EventName, Outcome};
use anyhow::{Context, Result};
use input::Input;
pub(crate) use progress::Progress;

use crate::settings::{Authority, Configuration};
use crate::{Run, background, chains, setup, steps};

/// How long a run with no argument waits for a payload. No watchdog runs yet, as there may be no event.
const PAYLOAD_WAIT: Duration = Duration::from_secs(2);

/// Answers the event that the first argument names, or with no argument the one on stdin, and exits.
/// Returns if there is none.
///
/// Commands are in lower case, so a capitalised word is an event, known to this version or not,
/// unless `is_command` knows it as a slip for one of them.
pub fn answer_if_hook(is_command: fn(&str) -> bool) {
    let arguments = arguments_unless_background();
    // Copilot CLI runs the entries in Claude Code's project files without their `args`, and refuses
    // the tool call unless they exit 0.
    if arguments.is_empty() && !std::io::stdin().is_terminal() {
        answer_payload(Input::read(Some(Instant::now() + PAYLOAD_WAIT)));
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
    match input.member("hook_event_name") {
        Some(name) => respond(&name, Some(input)),
        None if input.is_empty() => {}
        // Copilot's permission requests come in a dialect of its own. They are no fault, and the
        // call has had its PreToolUse.
        None if input.member("hookName").is_some() => Progress::new().step_aside(),
        None => respond("", Some(input)),
    }
}

/// The whole of a thin binary: answers `event` and exits.
pub fn answer_only(event: &str) -> ! {
    answer(event, &arguments_unless_background())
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
    if arguments.iter().any(|argument| argument == "--help" || argument == "-h") {
        let example = format!("echo '{{\"cwd\": \".\"}}' | alfred-hooks {name}");
        let _ = writeln!(
            std::io::stdout(),
            "Answer Claude Code's {name} event, whose JSON comes on stdin\n\nExample:\n  {example}"
        );
        std::process::exit(0);
    }
    respond(name, None)
}

/// `input` is there if it had to be read for the event's name.
fn respond(name: &str, input: Option<Input>) -> ! {
    let progress = Arc::new(Progress::for_event(name));
    let outcome = catch_unwind(AssertUnwindSafe(|| handle(name, input, &progress)))
        .unwrap_or_else(|_| Err(anyhow::anyhow!("panic: an internal error cut the event short")));
    match outcome {
        Ok(outcome) => progress.finish(outcome),
        Err(error) => progress.abandon(&format!("{error:#}")),
    }
}

fn handle(name: &str, input: Option<Input>, progress: &Arc<Progress>) -> Result<Outcome> {
    let environment = alfred_clients::environment()?;
    watchdog::start(progress, &environment);
    // The client that drops `args` does not read the user's settings file either.
    let reads_user_file = input.is_none();
    let payload = input.unwrap_or_else(|| Input::read(None)).into_payload().inspect_err(|_| progress.distrust_call());
    let event = payload.and_then(|payload| parse(name, payload));
    let event: Result<Option<&Event<'_>>> = event.map(|event| event.map(|event| &*Box::leak(Box::new(event))));
    let known = event.as_ref().ok().copied().flatten();
    progress.set_event(known);

    let cwd = known.and_then(|event| event.cwd.as_ref()).unwrap_or(&environment.cwd);
    let project = Project::locate(&environment, cwd);
    if known.is_some_and(|event| setup::is_superseded(&environment, &project, event.name, reads_user_file)) {
        progress.step_aside();
    }
    let project = match known {
        Some(event) => steps::checkpoint::project_for(&environment, event, project),
        None => project,
    };
    progress.set_project(&project);
    // The process ends with the answer, so nothing is spent on freeing the run.
    let run = Box::leak(Box::new(Run::watched(environment, project, Authority::Event, Arc::clone(progress))));
    progress.set_detail(&run.settings().execution_settings);
    let Some(event) = event.context("bad input")? else {
        run.trace().fault(&format!("unknown event: {name}"));
        return Ok(Outcome::default());
    };
    let mut outcome = report_errors(run, event.name);
    note_subject(run, event);
    outcome.merge(chains::run_event(run, event));
    if !outcome.context.is_empty() {
        let characters: usize = outcome.context.iter().map(|text| text.chars().count()).sum();
        run.trace().count(names::CONTEXT_CHARACTERS, characters as f64);
    }
    Ok(outcome)
}

/// Tells the log what the event was about.
fn note_subject(run: &Run, event: &Event<'_>) {
    let note = |name, text: Option<String>| text.map(|text| run.trace().note(name, &text));
    let subject = || {
        let tool = event.tool.as_ref()?;
        let path = || Some(run.project.relative(&tool.file_path()?).display().to_string());
        tool.command().or_else(path)
    };
    if run.settings().execution_settings.log_level == LogLevel::Debug {
        let files = run.configuration.files.iter().map(|file| file.path.display().to_string());
        note("debug.settings", Some(files.collect::<Vec<_>>().join(" ")));
        note("debug.cwd", event.cwd.as_ref().map(|cwd| cwd.display().to_string()));
        note("debug.tool_use_id", event.tool.as_ref().and_then(|tool| tool.id.clone()));
        note("debug.agent_id", event.agent_id.clone());
        note("debug.payload_bytes", Some(event.raw.len().to_string()));
    }
    match event.name {
        EventName::SessionStart => note(names::SOURCE, event.source()),
        EventName::UserPromptSubmit => note(names::PROMPT, event.typed_prompt()),
        EventName::PreToolUse | EventName::PreSkillShellCommand => note(names::SUBJECT, subject()),
        EventName::PostToolUseFailure => {
            note(names::SUBJECT, subject());
            note(names::TOOL_ERROR, event.tool_error())
        }
        _ => None,
    };
}

/// `None` for an event that this version does not know.
fn parse<'a>(name: &str, payload: &'a str) -> Result<Option<Event<'a>>> {
    anyhow::ensure!(!name.is_empty(), "expected an event's name as the argument, or as `hook_event_name` on stdin");
    let Some(name) = EventName::parse(name) else {
        return Ok(None);
    };
    anyhow::ensure!(!payload.trim_start().is_empty(), "stdin is empty; expected the event's JSON");
    Event::parse(name, payload).map(Some).map_err(|error| {
        // serde's own message may quote the input.
        anyhow::anyhow!("the input is not a JSON object (line {}, column {})", error.line(), error.column())
    })
}

/// A broken layer is logged on every event and shown once a turn; the project card shows it too.
fn report_errors(run: &Run, event: EventName) -> Outcome {
    let Configuration { errors, .. } = &run.configuration;
    errors.iter().for_each(|error| run.trace().fault(&format!("settings: {error}")));
    let shown = errors.iter().filter(|_| event == EventName::UserPromptSubmit);
    Outcome { messages: shown.map(|error| format!("alfred-hooks ignores {error}")).collect(), ..Outcome::default() }
}
