//! Background chains and webhooks, which run in a detached process, and the results that wait for
//! the conversation's next event.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use alfred_base::state_file::{StateFile, file_name};
use alfred_base::{files, process, secrets};
use alfred_chain::{ChainReport, Engine, History, Payload, Runs, Webhook};
use alfred_core::session::Session;
use alfred_protocol::{Event, EventName, Outcome};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::host::Router;
use super::{catalog, typed};
use crate::Run;

/// It is handed over in a private file, which the job removes as soon as it starts.
#[derive(Deserialize, Serialize)]
enum Job {
    Chain { name: String, event: String, cwd: Option<String>, input: String, history: History },
    Webhook { webhook: Webhook, body: Value },
}

/// What a background chain has to say.
#[derive(Deserialize, Serialize)]
struct Waiting {
    for_model: Vec<String>,
    for_user: Vec<String>,
    has_failed: bool,
}

pub(super) fn start_chain(run: &Run, name: &str, payload: &Payload<'_>, history: &History) -> Result<()> {
    let job = Job::Chain {
        name: name.to_owned(),
        event: payload.original().name.to_string(),
        cwd: run.environment.cwd.to_str().map(str::to_owned),
        input: payload.text().to_owned(),
        history: history.clone(),
    };
    start(run, &job)
}

pub(super) fn start_webhook(run: &Run, webhook: &Webhook, report: &ChainReport, event: &Event<'_>) -> Result<()> {
    let mut body = json!({
        "version": 1,
        "project": run.project.name(),
        "event": event.name.as_str(),
        "session_id": event.session_id,
        "tool": event.tool.as_ref().map(|tool| &tool.name),
    });
    if let (Some(body), Value::Object(report)) = (body.as_object_mut(), serde_json::to_value(report)?) {
        body.extend(report);
    }
    start(run, &Job::Webhook { webhook: webhook.clone(), body })
}

fn start(run: &Run, job: &Job) -> Result<()> {
    let file = StateFile(Runs::new(&run.project.state).jobs_folder().join(unique_name()));
    let started = file.write(job).and_then(|()| {
        process::spawn_background(&run.environment, &run.project.root, "chains", &[file.0.as_os_str()])
            .context("cannot start a background job")
    });
    started.inspect_err(|_| drop(fs::remove_file(&file.0)))
}

/// Such names sort by time.
fn unique_name() -> String {
    static MADE: AtomicU32 = AtomicU32::new(0);
    let time = jiff::Timestamp::now().as_microsecond();
    format!("{time:020}-{}-{}.json", std::process::id(), MADE.fetch_add(1, Ordering::Relaxed))
}

/// The `chains` background job.
pub(crate) fn background(run: &Run, arguments: &[OsString]) -> Result<()> {
    let file = StateFile(arguments.first().context("no job was named")?.into());
    match file.take()?.context("the job's file is gone")? {
        Job::Webhook { webhook, body } => {
            webhook.post(&body.to_string(), &run.environment, run.settings().execution_settings.max_retries)
        }
        Job::Chain { name, event, cwd, input, history } => {
            let event = Event::parse(EventName::parse(&event).context("unknown event")?, &input)?;
            run_chain(run, &name, &event, cwd, history)
        }
    }
}

fn run_chain(run: &Run, name: &str, event: &Event<'_>, cwd: Option<String>, mut history: History) -> Result<()> {
    // Ten quick edits should not start ten test suites at once, so runs of one chain take turns.
    let turn = run.project.state.join("chains/turns").join(file_name(name)).with_extension("lock");
    let turn = files::open_private(&turn, OpenOptions::new().write(true))?;
    turn.lock()?;

    let run = &typed::run_in(run, cwd.as_deref());
    let host = Router { run, runs_protected_steps: false, watcher: None };
    let outcome = typed::unwatched(run, event, || {
        Engine::new(&host, &catalog(&run.configuration)).run(&[name], &Payload::new(event), &mut history)
    });
    let Some(report) = history.report_of(name).filter(|report| report.status != alfred_chain::ChainStatus::Skipped)
    else {
        return Ok(());
    };
    let headline = format!("Background chain `{name}` {}.", report.status.as_str());
    let reason = outcome.decision.as_ref().map(|decision| decision.reason().to_owned());
    let cleared = |texts: Vec<String>| {
        let texts = std::iter::once(&headline).chain(&reason).chain(&texts);
        texts.map(|text| secrets::redact(text).into_owned()).collect()
    };
    let waiting = Waiting {
        has_failed: outcome.is_denied(),
        for_model: cleared(outcome.context),
        for_user: cleared(outcome.messages),
    };
    StateFile(results_folder(run, event).join(unique_name())).publish(&waiting)
}

fn results_folder(run: &Run, event: &Event<'_>) -> PathBuf {
    Session::new(&run.project, &event.session_id).folder.join("chain-results")
}

/// Adds the results that are waiting, if this event can take them to the conversation's own model.
/// On Stop, only a failure can: it sends the agent back to work.
pub(super) fn deliver_results(run: &Run, event: &Event<'_>, outcome: &mut Outcome) {
    let is_dropped_prompt = event.name == EventName::UserPromptSubmit && outcome.is_denied();
    let takes_context = event.name.takes_context() && event.agent_id.is_none() && !is_dropped_prompt;
    if !takes_context && (event.name != EventName::Stop || event.stop_hook_active()) {
        return;
    }
    let entries = fs::read_dir(results_folder(run, event)).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> =
        entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|end| end == "json")).collect();
    paths.sort();
    for file in paths.into_iter().map(StateFile) {
        let is_failure = || matches!(file.read(), Ok(Some(Waiting { has_failed: true, .. })));
        if (takes_context || is_failure())
            && let Ok(Some(Waiting { for_model, for_user, .. })) = file.take()
        {
            let for_model = for_model.join("\n");
            outcome.merge(if takes_context { Outcome::context(for_model) } else { Outcome::deny(for_model) });
            outcome.messages.push(alfred_base::text::one_line(&for_user.join(" "), 500));
        }
    }
}
