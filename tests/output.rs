//! What commands print, as snapshots. `INSTA_UPDATE=always cargo test output::` rewrites them, for review in the diff.

use serde_json::json;

use crate::support::Sandbox;

/// What differs from run to run.
const FILTERS: [(&str, &str); 6] = [
    (r"/\S*/alfred-test-\w+", "[sandbox]"),
    (r"\d{8}T[\d.]+Z|\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:[\d.]+)?Z?)?|\d\d:\d\d:\d\d(\.\d+)?", "[time]"),
    (r"\b[0-9a-f]{7,16}\b", "[id]"),
    (r" +[\d.]+ ms\b", " [duration]"),
    (r"just now|\d+ ?(s|seconds?|min|minutes?) ago", "[age]"),
    (r"Version: \S+", "Version: [version]"),
];

/// Types each command in turn, and compares all that a terminal would show.
#[track_caller]
fn assert_session(name: &str, sandbox: &Sandbox, commands: &[&str]) {
    let mut shown = String::new();
    for command in commands {
        shown += &format!("$ alfred-hooks {command}\n");
        shown += &sandbox.shell(&format!("alfred-hooks {command} 2>&1 </dev/null || echo \"[exit $?]\""));
    }
    let mut settings = insta::Settings::new();
    settings.set_filters(FILTERS.to_vec());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, shown));
}

fn after_two_steps() -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.agent_writes("README.md", "# Shop\n");
    sandbox.agent_runs("rm -r src");
    sandbox
}

#[test]
fn checkpoints() {
    let commands = ["checkpoint list", "undo --dry-run", "undo", "redo", "redo", "undo --turn", "undo"];
    assert_session("checkpoints", &after_two_steps(), &commands);
}

#[test]
fn the_card_and_the_log() {
    assert_session("card_and_log", &after_two_steps(), &["status", "log", "log -v -n 2"]);
}

#[test]
fn guard() {
    let commands =
        ["guard explain 'git status'", "guard explain 'rm -r src'", "guard explain 'git push -f origin main'"];
    assert_session("guard", &Sandbox::with_repository(), &commands);
}

#[test]
fn chains() {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".claude/hooks/lint.sh", "echo 'two warnings' >&2; exit 1\n");
    let chain = json!({"description": "Lint", "sequence": ["lint", "lnit"], "on": [{"event": "Stop"}]});
    sandbox.write(".claude/alfred.json", format!("{:#}", json!({"chains": {"checks": chain}})));
    assert_session("chains", &sandbox, &["chain validate", "chain list", "chain execute missing"]);
}

#[test]
fn specs_and_tags() {
    let sandbox = Sandbox::with_repository();
    let spec = "---\nid: AUTH-001\nversion: 0.1.0\nstatus: active\n---\n# @SPEC:AUTH-001: Login\n";
    sandbox.write(".moai/specs/SPEC-AUTH-001/spec.md", spec);
    sandbox.write("src/login.rs", "// @CODE:AUTH-001\n// @CODE:CART-002\n");
    assert_session("specs_and_tags", &sandbox, &["spec list", "tag search AUTH-001", "tag verify"]);
}

#[test]
fn memory() {
    let commands = ["memory add 'Staging needs the office VPN'", "memory search staging", "memory forget unknown"];
    assert_session("memory", &Sandbox::with_repository(), &commands);
}

#[test]
fn setup() {
    assert_session(
        "setup",
        &Sandbox::with_repository(),
        &["init --dry-run", "init", "init", "uninstall --scope local"],
    );
}
