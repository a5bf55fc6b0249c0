//! Checks of our own configuration: its files, trust, chains and breakers.

use alfred_base::text;
use alfred_chain::{Breaker, BreakerState, Breakers};
use alfred_router::settings::{Authority, Configuration, PERSONAL_FILE};
use alfred_router::{Run, catalog};

use super::{Finding, or_ok};
use crate::setup::exclude;

pub(super) fn check_files(run: &Run) -> Vec<Finding> {
    let Configuration { errors, warnings, files, .. } = &run.configuration;
    const IGNORED: &str = "correct it; until then the whole file or variable is ignored";
    let errors = errors.iter().map(|error| Finding::fault(error, IGNORED));
    let warnings = warnings.iter().map(|warning| Finding::warning(warning, "correct or remove the key"));
    let files: String = files.iter().map(|file| format!(", {}", run.project.relative(&file.path).display())).collect();
    or_ok(errors.chain(warnings).chain(check_personal_file(run)).collect(), format!("read the defaults{files}"))
}

fn check_personal_file(run: &Run) -> Option<Finding> {
    let Run { environment, project, .. } = run;
    let is_shown = project.git.is_some()
        && project.root.join(PERSONAL_FILE).exists()
        && !exclude::is_ignored(environment, project, PERSONAL_FILE).unwrap_or(true);
    let fix = format!("run `alfred-hooks sync`, and `git rm --cached {PERSONAL_FILE}` if it is committed");
    is_shown.then(|| Finding::warning(format!("{PERSONAL_FILE} is for you alone, and git does not ignore it"), fix))
}

pub(super) fn check_trust(run: &Run) -> Finding {
    if run.project.is_trusted() {
        return Finding::ok("the project is trusted");
    }
    let skipped = Configuration::load(&run.environment, &run.project, Authority::Event).untrusted;
    if skipped.is_empty() {
        return Finding::ok("the project is not trusted, and its settings need no trust");
    }
    let message = format!("the project is not trusted, so events skip its {}", text::list(&skipped, 4));
    Finding::fault(message, "read its configuration and scripts, then run `alfred-hooks trust`")
}

pub(super) fn check_chains(run: &Run) -> Vec<Finding> {
    const FIX: &str = "correct that, then check with `alfred-hooks chain validate`";
    let findings = catalog::findings(run).into_iter().map(|found| {
        if found.is_error { Finding::fault(found.message, FIX) } else { Finding::warning(found.message, FIX) }
    });
    let count = text::count(run.settings().chains.len(), "chain");
    or_ok(findings.collect(), format!("{count}, and all their steps are there"))
}

pub(super) fn check_breakers(run: &Run) -> Vec<Finding> {
    const UNREADABLE: &str = "upgrade if a newer version wrote it; otherwise run `alfred-hooks chain reset`";
    let finding = |Breaker { step, state, failures, cause, .. }: &Breaker| {
        let (state, failures) = (state.as_str(), text::count(*failures as usize, "failure"));
        let word = shlex::try_quote(step).unwrap_or_default();
        let message = format!("the circuit breaker of {step} is {state} after {failures}; the last: {cause}");
        Finding::fault(message, format!("mend the step, then run `alfred-hooks chain reset {word}`"))
    };
    let findings = match Breakers::new(&run.project.state, &run.settings().execution_settings).list() {
        Ok(breakers) => breakers.iter().filter(|breaker| breaker.state != BreakerState::Closed).map(finding).collect(),
        Err(error) => vec![Finding::fault(format!("{error:#}"), UNREADABLE)],
    };
    or_ok(findings, "none is open")
}
