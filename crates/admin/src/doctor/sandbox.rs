//! Checks how Claude Code's sandbox and our state get along.

use alfred_base::files;

use super::{Finding, Patient};

pub(super) fn check(patient: &Patient) -> Vec<Finding> {
    let Patient { run, registration } = patient;
    if run.environment.agent.is_sandboxed {
        let message =
            "this command runs in Claude Code's sandbox, where our state is read-only and other checks may fail";
        return vec![Finding::warning(message, "run `alfred-hooks doctor` in a terminal")];
    }
    let is_on = registration.accepted().rev().find_map(|source| source.settings["sandbox"]["enabled"].as_bool());
    if is_on != Some(true) {
        return Vec::new();
    }
    let state = files::resolve(&run.environment.state_home);
    let reaches_state = |entry: &serde_json::Value| {
        let text = entry.as_str().unwrap_or_default().trim_end_matches(['*', '/']);
        let path = match text.strip_prefix('~') {
            Some(rest) => run.environment.home.join(rest.trim_start_matches('/')),
            None => run.project.root.join(text),
        };
        let path = files::resolve(&path);
        state.starts_with(&path) || path.starts_with(&state)
    };
    let opening = registration.accepted().find(|source| {
        source.settings["sandbox"]["filesystem"]["allowWrite"].as_array().into_iter().flatten().any(reaches_state)
    });
    vec![match opening {
        Some(source) => Finding::warning(
            format!(
                "{} lets sandboxed commands change our settings, trust and checkpoints",
                patient.shown(&source.path)
            ),
            format!("take {} out of sandbox.filesystem.allowWrite; /alfred:undo does not need it", state.display()),
        ),
        None => Finding::ok("the sandbox is on: /alfred:undo works, and the agent's own `alfred-hooks undo` does not"),
    }]
}
