//! Finds and explains what is wrong. A new check is a function and a line in [`CHECKS`].

mod client_settings;
mod configuration;
mod registration;
mod round_trip;
mod sandbox;
mod stores;

use std::collections::BTreeSet;

use alfred_base::Environment;
use alfred_clients::claude::registration::{Registration, Source};
use alfred_core::Project;
use alfred_router::Run;
use alfred_router::settings::Authority;
use anyhow::Result;
use serde::Serialize;

use crate::setup::{self, Scope};

/// Each check's name, and the function that returns its findings.
type Check = (&'static str, fn(&Patient) -> Vec<Finding>);

const CHECKS: &[Check] = &[
    ("settings", client_settings::check),
    ("sandbox", sandbox::check),
    ("registration", registration::check_entries),
    ("mcp", registration::check_mcp_server),
    ("templates", registration::check_templates),
    ("commands", registration::check_commands),
    ("configuration", configuration::check_files),
    ("trust", configuration::check_trust),
    ("chains", configuration::check_chains),
    ("breakers", configuration::check_breakers),
    ("state", stores::check_state_folder),
    ("checkpoints", stores::check_checkpoints),
    ("memory", stores::check_memory),
    ("round trip", round_trip::check),
];

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub message: String,
    /// What to do about it; `None` only when all is well.
    pub fix: Option<String>,
    /// The repair that `--fix` makes.
    pub repair: Option<Repair>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Worth knowing, but everything runs.
    Warning,
    /// Something does not run as configured.
    Fault,
}

/// A fix that loses nothing and grants no trust. They are made in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Repair {
    MakeStatePrivate,
    RebuildMemory,
    Register(Scope),
    Sync,
}

/// What the checks look at.
struct Patient {
    /// With the project's files read as if it were trusted.
    run: Run,
    registration: Registration,
}

/// Runs every check. Nothing is changed, and none of the project's scripts is run.
pub fn examine(environment: &Environment, project: &Project) -> Vec<Finding> {
    let registration = Registration::read(environment, project);
    let environment = registration.as_hooks_get(environment, Scope::Local);
    let patient = Patient { run: Run::new(environment, project.clone(), Authority::Typed), registration };
    let findings = |&(check, run): &Check| run(&patient).into_iter().map(move |finding| Finding { check, ..finding });
    let mut findings: Vec<Finding> = CHECKS.iter().flat_map(findings).collect();
    // Registering has to wait until the user has corrected a file that does not parse.
    if patient.has_unreadable_settings() {
        for finding in &mut findings {
            finding.repair.take_if(|repair| matches!(repair, Repair::Register(_) | Repair::Sync));
        }
    }
    findings
}

/// Makes the repairs that `findings` offer. Returns what each one changed, or why it could not.
pub fn repair(environment: &Environment, project: &Project, findings: &[Finding]) -> Vec<Result<setup::Report>> {
    let repairs: BTreeSet<Repair> = findings.iter().filter_map(|finding| finding.repair).collect();
    let make = |repair| match repair {
        Repair::MakeStatePrivate => stores::make_private(environment, project),
        Repair::RebuildMemory => stores::rebuild_memory(environment, project),
        Repair::Register(scope) => setup::repair(environment, project, Some(scope)),
        Repair::Sync => setup::repair(environment, project, None),
    };
    repairs.into_iter().map(make).collect()
}

impl Finding {
    fn ok(message: impl Into<String>) -> Self {
        Self { check: "", status: Status::Ok, message: message.into(), fix: None, repair: None }
    }

    fn warning(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Warning, fix: Some(fix.into()), ..Self::ok(message) }
    }

    fn fault(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Fault, ..Self::warning(message, fix) }
    }

    fn repaired_by(self, repair: Repair) -> Self {
        Self { repair: Some(repair), ..self }
    }
}

/// `findings`, or the good news if there are none.
fn or_ok(findings: Vec<Finding>, message: impl Into<String>) -> Vec<Finding> {
    if findings.is_empty() { vec![Finding::ok(message)] } else { findings }
}

impl Patient {
    fn has_unreadable_settings(&self) -> bool {
        self.registration.sources.iter().find_map(Source::unreadable).is_some()
    }

    fn shown(&self, path: &std::path::Path) -> String {
        self.run.project.relative(path).display().to_string()
    }
}
