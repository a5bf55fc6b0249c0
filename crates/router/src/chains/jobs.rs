//! Background chains and webhooks, which run in a detached process, and the results that wait for
//! the conversation's next event.

use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering};

use alfred_base::state_file::{StateFile, file_name};
use alfred_base::{files, secrets};
use alfred_chain::{ChainReport, Engine, History, Payload, Runs, Webhook};
use alfred_clients::PARSE_SCRIPT_INPUT;
use alfred_protocol::{Event, EventName};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::host::Router;
use super::unwatched;
use crate::catalog::catalog;
use crate::progress::EndedCall;
use crate::run::{Job, Run};

/// It is handed over in a private file, which the job removes as soon as it starts.
#[derive(Deserialize, Serialize)]
enum Task {
    Chain {
        name: String,
        event: String,
        cwd: Option<String>,
        input: String,
        history: History,
        #[serde(default)]
        ended: Vec<EndedCall>,
    },
    Webhook {
        webhook: Webhook,
        body: Value,
    },
}

/// What a background chain has to say.
#[derive(Deserialize, Serialize)]
struct Waiting {
    for_model: Vec<String>,
    for_user: Vec<String>,
    has_failed: bool,
}

pub(super) fn start_chain(run: &Run, name: &str, payload: &Payload<'_>, history: &History) -> Result<()> {
    let job = Task::Chain {
        name: name.to_owned(),
        event: payload.original().name.to_string(),
        cwd: run.environment.cwd.to_str().map(str::to_owned),
        input: payload.text().to_owned(),
        history: history.clone(),
        ended: run.progress.ended_calls(),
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
    start(run, &Task::Webhook { webhook: webhook.clone(), body })
}

fn start(run: &Run, job: &Task) -> Result<()> {
    let file = StateFile(Runs::new(&run.project.state).jobs_folder().join(unique_name()));
    let kind = if matches!(job, Task::Webhook { .. }) { Job::Webhook } else { Job::Chains };
    let started = file.write(job).and_then(|()| run.start(kind, &[file.0.as_os_str()]));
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
        Task::Webhook { webhook, body } => {
            webhook.post(&body.to_string(), &run.environment, run.settings().execution_settings.max_retries)
        }
        Task::Chain { name, event, cwd, input, history, ended } => {
            let event = PARSE_SCRIPT_INPUT(EventName::parse(&event).context("unknown event")?, &input)?;
            run_chain(run, &name, &event, cwd, history, ended)
        }
    }
}

fn run_chain(
    run: &Run,
    name: &str,
    event: &Event<'_>,
    cwd: Option<String>,
    mut history: History,
    ended: Vec<EndedCall>,
) -> Result<()> {
    // Ten quick edits should not start ten test suites at once, so runs of one chain take turns.
    let turn = run.project.state.join("chains/turns").join(file_name(name)).with_extension("lock");
    let turn = files::open_private(&turn, OpenOptions::new().write(true))?;
    turn.lock()?;

    let run = &unwatched::run_in(run, cwd.as_deref());
    run.progress.note_ended(ended);
    let host = Router::new(run, event, None);
    let outcome = unwatched::recorded(run, event, || {
        Engine::new(&host, &catalog(&run.configuration)).run(
            &[name],
            &Payload::new(event, PARSE_SCRIPT_INPUT),
            &mut history,
        )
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
    run.session(event).folder.join("chain-results")
}

/// Takes the results that are waiting, each as a text for the model and a line for the user.
pub(super) fn take_results(run: &Run, event: &Event<'_>, only_failures: bool) -> Vec<(String, String)> {
    let entries = fs::read_dir(results_folder(run, event)).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> =
        entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|end| end == "json")).collect();
    paths.sort();
    let is_wanted =
        |file: &StateFile| !only_failures || matches!(file.read(), Ok(Some(Waiting { has_failed: true, .. })));
    let taken = paths.into_iter().map(StateFile).filter(is_wanted).filter_map(|file| file.take::<Waiting>().ok()?);
    taken
        .map(|result| (result.for_model.join("\n"), alfred_base::text::one_line(&result.for_user.join(" "), 500)))
        .collect()
}
