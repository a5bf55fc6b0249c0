//! Sends each event to the registered program, as the client would, and times the answer.
//!
//! It all happens in a scratch project with a scratch `ALFRED_HOME`, so that it leaves no metric,
//! checkpoint or memory behind and runs nobody's scripts.

use std::fs::{self, File};
use std::io::PipeReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use alfred_base::text;
use alfred_protocol::EventName;
use alfred_router::needs;
use anyhow::{Context, Result, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec};
use serde_json::{Value, json};

use super::{Finding, Patient};
use crate::setup::Scope;

const SLOW: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn check(patient: &Patient) -> Vec<Finding> {
    send_events(patient).unwrap_or_else(|error| {
        vec![Finding::fault(format!("cannot make a scratch project: {error:#}"), "set TMPDIR to a writable folder")]
    })
}

fn send_events(patient: &Patient) -> Result<Vec<Finding>> {
    let scratch = tempfile::Builder::new().prefix("alfred-doctor-").tempdir()?;
    fs::create_dir(scratch.path().join("project"))?;
    fs::write(scratch.path().join("project/sample.txt"), "sample\n")?;
    // Every process that we start, and every background job of theirs, inherits the writing end.
    let (all_ended, still_running) = std::io::pipe()?;
    rustix::io::fcntl_setfd(&still_running, rustix::io::FdFlags::empty())?;

    let mut findings = Vec::new();
    let mut times = Vec::new();
    for need in needs::needs(patient.run.settings()) {
        let (event, program) = (need.event, program(patient, need.event)?);
        match send(patient, &program, event, scratch.path()) {
            Ok(time) if time < SLOW => times.push(format!("{event} {:.1} ms", time.as_secs_f64() * 1e3)),
            Ok(time) => findings.push(Finding::warning(
                format!("{event} took {:.1} s in an empty project", time.as_secs_f64()),
                "see whether the machine is overloaded, or scans each program that starts",
            )),
            Err(error) => {
                let message = format!("{} does not answer {event}: {error:#}", program.display());
                findings.push(Finding::fault(message, "install alfred-hooks again, then run `alfred-hooks init`"));
                break;
            }
        }
    }
    drop(still_running);
    wait_for_end(&all_ended);
    findings.extend((!times.is_empty()).then(|| Finding::ok(times.join(", "))));
    Ok(findings)
}

/// The registered program, unless an untrusted project's file names it.
fn program(patient: &Patient, event: EventName) -> Result<PathBuf> {
    let (environment, project) = (&patient.run.environment, &patient.run.project);
    let sources = patient.registration.accepted().filter(|source| source.scope == Scope::User || project.is_trusted());
    let mut entries =
        sources.flat_map(|source| &source.ours).filter(|entry| entry.event == event.as_str() && !entry.uses_launcher());
    let registered = entries.find_map(|entry| entry.find_program(environment, &project.root));
    registered.map_or_else(|| Ok(std::env::current_exe()?), Ok)
}

fn send(patient: &Patient, program: &Path, event: EventName, scratch: &Path) -> Result<Duration> {
    let project = scratch.join("project");
    let payload = json!({
        "session_id": "doctor", "prompt_id": "doctor", "cwd": project.to_string_lossy(), "hook_event_name": event.as_str(),
        "source": "startup", "prompt": "Is the hook working?",
        "tool_name": "Bash", "tool_input": {"command": "touch sample.txt"}, "tool_use_id": "doctor",
    });
    let [input, output] = ["input", "output"].map(|name| scratch.join(name));
    fs::write(&input, payload.to_string())?;
    let mut command = Command::new(program);
    command
        .arg(event.as_str())
        .current_dir(&project)
        .env_clear()
        .envs(patient.run.environment.variables().filter(|(name, _)| *name == "PATH"))
        .envs([("HOME", scratch), ("CLAUDE_PROJECT_DIR", &project), ("ALFRED_HOME", &scratch.join("state"))])
        .stdin(File::open(input)?)
        .stdout(File::create(&output)?)
        .stderr(Stdio::null());

    let started = Instant::now();
    let mut child = command.spawn()?;
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if started.elapsed() < TIMEOUT => std::thread::sleep(Duration::from_micros(100)),
            None => {
                child.kill().and_then(|()| child.wait())?;
                bail!("no answer in {} s", TIMEOUT.as_secs());
            }
        }
    };
    let time = started.elapsed();
    ensure!(status.success(), "{status}");
    if !alfred_clients::current().answer(Some(event), Default::default()).is_empty() {
        let stdout = fs::read_to_string(output)?;
        let answer = serde_json::from_str::<Value>(&stdout).ok().filter(|answer| answer["continue"] == true);
        answer.with_context(|| format!("it printed {:?}", text::excerpt(&stdout, 80)))?;
    }
    Ok(time)
}

/// A job that outlived the scratch folder would create it again.
fn wait_for_end(all_ended: &PipeReader) {
    let timeout = Timespec::try_from(TIMEOUT).ok();
    let _ = rustix::event::poll(&mut [PollFd::new(all_ended, PollFlags::IN)], timeout.as_ref());
}
