//! Sends each event to the registered program, as the client would, and times the answer.
//!
//! It all happens in a scratch project with a scratch `ALFRED_HOME`, so that it leaves no metric,
//! checkpoint or memory behind and runs nobody's scripts.

use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use alfred_base::sys::{Descendants, child};
use alfred_base::{Environment, text};
use alfred_clients::Client;
use alfred_clients::registrar::{Finding, Need, Registration};
use anyhow::{Context, Result, ensure};

const SLOW: Duration = Duration::from_secs(2);
const TIMEOUT: Duration = Duration::from_secs(10);
const OUTPUT_LIMIT: usize = 1 << 20;

pub(super) fn check(
    environment: &Environment,
    client: &dyn Client,
    own: &dyn Registration,
    needs: &[Need],
) -> Vec<Finding> {
    let mut findings = send_events(environment, own, needs).unwrap_or_else(|error| {
        vec![Finding::fault(format!("cannot make a scratch project: {error:#}"), "set TMPDIR to a writable folder")]
    });
    for finding in findings.iter_mut().filter(|_| client.name() != alfred_clients::DEFAULT.name()) {
        (finding.client, finding.message) = (Some(client.name()), format!("{}: {}", client.title(), finding.message));
    }
    findings
}

fn send_events(environment: &Environment, client: &dyn Registration, needs: &[Need]) -> Result<Vec<Finding>> {
    let scratch = tempfile::Builder::new().prefix("alfred-doctor-").tempdir()?;
    let [project, state] = ["project", "state"].map(|name| scratch.path().join(name));
    fs::create_dir(&project)?;
    fs::write(project.join("sample.txt"), "sample\n")?;
    let descendants = Descendants::watch()?;
    let (mut findings, mut times) = (Vec::new(), Vec::new());
    for &Need { event, .. } in needs {
        let Some((mut command, payload)) = client.sample_call(event, &project)? else { continue };
        command.current_dir(&project).env("HOME", scratch.path()).env("ALFRED_HOME", &state);
        command.envs(environment.variables().filter(|(name, _)| *name == "PATH"));
        let program = command.get_program().display().to_string();
        match send(command, &payload, |stdout| client.is_answer(event, stdout)) {
            Ok(time) if time < SLOW => times.push(format!("{event} {:.1} ms", time.as_secs_f64() * 1e3)),
            Ok(time) => findings.push(Finding::warning(
                format!("{event} took {:.1} s in an empty project", time.as_secs_f64()),
                "see whether the machine is overloaded, or scans each program that starts",
            )),
            Err(error) => {
                let message = format!("{program} does not answer {event}: {error:#}");
                findings.push(Finding::fault(message, "install alfred-hooks again, then run `alfred-hooks init`"));
                break;
            }
        }
    }
    // A background job that outlived the scratch folder would create it again.
    descendants.wait(TIMEOUT);
    findings.extend((!times.is_empty()).then(|| Finding::ok(times.join(", "))));
    Ok(findings)
}

fn send(command: Command, payload: &str, is_answer: impl Fn(&str) -> bool) -> Result<Duration> {
    let started = Instant::now();
    let finished = child::run(command, payload.as_bytes(), OUTPUT_LIMIT, started + TIMEOUT)?;
    let (time, stdout) = (started.elapsed(), finished.stdout.text());
    let code = finished.code.with_context(|| format!("no answer in {} s", TIMEOUT.as_secs()))?;
    ensure!(code == 0, "exit status: {code}");
    ensure!(is_answer(&stdout), "it printed {:?}", text::excerpt(&stdout, 80));
    Ok(time)
}
