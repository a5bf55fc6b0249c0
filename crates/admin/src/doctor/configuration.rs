//! Checks of our own configuration: its files, trust, chains and breakers.

use alfred_base::text;
use alfred_chain::{Breaker, BreakerState, Breakers};
use alfred_router::catalog;
use alfred_router::settings::{Authority, Configuration};

use super::{Finding, Patient, or_ok};

pub(super) fn check_files(patient: &Patient) -> Vec<Finding> {
    let Configuration { errors, warnings, files, .. } = &patient.run.configuration;
    let errors = errors
        .iter()
        .map(|error| Finding::fault(error, "correct it; until then the whole file or variable is ignored"));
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

pub(super) fn check_chains(patient: &Patient) -> Vec<Finding> {
    const FIX: &str = "correct that, then check with `alfred-hooks chain validate`";
    let finding = |found: alfred_chain::Finding| {
        if found.is_error { Finding::fault(found.message, FIX) } else { Finding::warning(found.message, FIX) }
    };
    let count = text::count(patient.run.settings().chains.len(), "chain");
    or_ok(
        catalog::findings(&patient.run).into_iter().map(finding).collect(),
        format!("{count}, and all their steps are there"),
    )
}

pub(super) fn check_breakers(patient: &Patient) -> Vec<Finding> {
    let breakers = match Breakers::new(&patient.run.project.state, &patient.run.settings().execution_settings).list() {
        Ok(breakers) => breakers,
        Err(error) => {
            return vec![Finding::fault(
                format!("{error:#}"),
                "upgrade if a newer version wrote it; otherwise run `alfred-hooks chain reset`",
            )];
        }
    };
    let finding = |breaker: Breaker| {
        let Breaker { step, failures, cause, .. } = &breaker;
        Finding::fault(
            format!(
                "the circuit breaker of {step} is {} after {}; the last: {cause}",
                breaker.state.as_str(),
                text::count(*failures as usize, "failure")
            ),
            format!(
                "mend the step, then run `alfred-hooks chain reset {}`",
                shlex::try_quote(step).unwrap_or_default()
            ),
        )
    };
    or_ok(
        breakers.into_iter().filter(|breaker| breaker.state != BreakerState::Closed).map(finding).collect(),
        "none is open",
    )
}
