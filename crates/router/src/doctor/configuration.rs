//! Checks of our own configuration: its files, trust, chains and breakers.

use alfred_core::text;

use super::{Finding, Patient, or_ok};
use crate::settings::{Authority, Configuration};

pub(super) fn check_files(patient: &Patient) -> Vec<Finding> {
    let Configuration { errors, warnings, files, .. } = &patient.run.configuration;
    let errors = errors.iter().map(|error| Finding::fault(error, "correct it; until then the whole file or variable is ignored"));
    let warnings = warnings.iter().map(|warning| Finding::warning(warning, "correct or remove the key"));
    let layers = std::iter::once("the defaults".to_owned()).chain(files.iter().map(|file| patient.shown(&file.path)));
    or_ok(errors.chain(warnings).collect(), format!("read {}", layers.collect::<Vec<_>>().join(", ")))
}

pub(super) fn check_trust(patient: &Patient) -> Vec<Finding> {
    let project = &patient.run.project;
    if project.is_trusted() {
        return vec![Finding::ok("the project is trusted")];
    }
    let skipped = Configuration::load(&patient.run.environment, project, Authority::Event).untrusted;
    vec![if skipped.is_empty() {
        Finding::ok("the project is not trusted, and its settings need no trust")
    } else {
        Finding::fault(
            format!("the project is not trusted, so events skip its {}", text::list(&skipped, 4)),
            "read its configuration and scripts, then run `alfred-hooks trust`",
        )
    }]
}

pub(super) fn check_chains(_patient: &Patient) -> Vec<Finding> {
    Vec::new()
}

pub(super) fn check_breakers(_patient: &Patient) -> Vec<Finding> {
    Vec::new()
}
