//! Jobs that a hook leaves to a detached process.

use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

use alfred_base::activity::names;
use alfred_base::files;
use alfred_core::Project;
use anyhow::anyhow;

use crate::run::{Job, Run};
use crate::settings::Authority;
use crate::{chains, safety, steps};

/// Runs the job that [`Run::start`] asked for. Nobody is listening, so a
/// failure goes to the log.
pub(crate) fn run(arguments: &[OsString]) {
    let ([job, root, rest @ ..], Ok(environment)) = (arguments, alfred_clients::environment()) else {
        return;
    };
    // The hook made this folder before it asked, so it has been removed since.
    if !environment.state_home.exists() {
        return;
    }
    let started = Instant::now();
    let project = Project::at(&environment, Path::new(root));
    files::respect_removal_of(&[&project.state, &project.workspace_state]);
    let run = Run::new(environment, project, Authority::Event);
    let result = match Job::named(job) {
        Some(Job::Checkpoints) => {
            run.project.refresh_identity().map_err(Into::into).and_then(|()| run.checkpoints().maintain())
        }
        Some(Job::Prompt) => safety::watch(&run, rest),
        Some(Job::Chains | Job::Webhook) => chains::background(&run, rest),
        Some(Job::Memory) => steps::memory::background(&run, rest),
        Some(Job::Tags) => alfred_core::tag::Index::refresh(&run.environment, &run.project).map(drop),
        None => Err(anyhow!("unknown job")),
    };
    if let Err(error) = result {
        run.trace().fault(&format!("background job {}: {error:#}", job.display()));
    }
    if !run.trace().is_empty() {
        run.record(names::BACKGROUND_EVENT, None, started);
    }
}
