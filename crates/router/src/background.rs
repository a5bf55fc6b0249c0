//! Jobs that a hook leaves to a detached process.

use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

use alfred_base::activity::{Summary, names};
use alfred_core::Project;
use anyhow::anyhow;

use crate::settings::Authority;
use crate::{Run, chains, steps};

/// Runs the job that `alfred_base::process::spawn_background` asked for. Nobody is listening, so a
/// failure goes to the log.
pub(crate) fn run(arguments: &[OsString]) {
    let ([job, root, rest @ ..], Ok(environment)) = (arguments, alfred_clients::environment()) else {
        return;
    };
    let started = Instant::now();
    let project = Project::at(&environment, Path::new(root));
    let run = Run::new(environment, project, Authority::Event);
    let result = match job.to_str() {
        Some("checkpoints") => steps::checkpoint::background(&run),
        Some("prompt") => steps::checkpoint::watch(&run, rest),
        Some("chains") => chains::background(&run, rest),
        Some("memory") => steps::memory::background(&run, rest),
        Some("tags") => alfred_core::tag::Index::refresh(&run.environment, &run.project).map(drop),
        _ => Err(anyhow!("unknown job")),
    };
    if let Err(error) = result {
        run.trace().fault(&format!("background job {}: {error:#}", job.display()));
    }
    if !run.trace().is_empty() {
        let summary = Summary {
            event: names::BACKGROUND_EVENT,
            session_id: "",
            prompt_id: "",
            tool: "",
            duration: started.elapsed(),
        };
        let _ = run.trace().write(&run.project.state, &summary, run.settings().execution_settings.detail());
    }
}
