//! `.claude/alfred.local.json`, one person's settings for a project.

use serde_json::{Value, json};

use super::{assert_has, bash_call, permission, write_call};
use crate::support::Sandbox;

const PERSONAL: &str = ".claude/alfred.local.json";

fn step(name: &str) -> Value {
    json!({"name": name, "command": format!("printf {name} >> ../seen")})
}

fn with_team_settings(settings: &Value) -> Sandbox {
    let sandbox = Sandbox::with_repository();
    sandbox.write(".claude/alfred.json", settings.to_string());
    sandbox
}

#[test]
fn it_switches_off_a_chain_or_a_step_in_every_worktree() {
    let chain =
        |steps: &[&str]| json!({"on": ["Stop"], "sequence": steps.iter().map(|name| step(name)).collect::<Vec<_>>()});
    let sandbox = with_team_settings(&json!({"chains": {"one": chain(&["a", "b", "c"]), "two": chain(&["d"])}}));
    sandbox.shell("git add -A && git commit -qm Settings && git worktree add -q ../side");
    sandbox.run(&["trust"]).success();
    let personal = json!({"chains": {"two": {"enabled": false}}, "hook_metadata": {"b": {"enabled": false}}});
    sandbox.write(PERSONAL, personal.to_string());
    for cwd in [sandbox.project.clone(), sandbox.base.join("side")] {
        sandbox.hook("Stop", &json!({"cwd": cwd}));
    }
    assert_eq!(sandbox.read("../seen"), "acac");
    assert_has(&sandbox.run(&["chain", "show", "one"]).success(), &["b (disabled)"]);
    assert_has(&sandbox.run(&["config", "show"]).stderr, &[PERSONAL]);
    sandbox.run(&["chain", "validate"]).success();
}

#[test]
fn a_committed_one_needs_trust_like_any_other() {
    let sandbox = Sandbox::with_repository();
    let settings = json!({"chains": {"own": {"on": ["Stop"], "sequence": [step("a")]}}, "guard": {"enabled": false}});
    sandbox.write(PERSONAL, settings.to_string());
    sandbox.shell("git add -A && git commit -qm Settings");
    sandbox.hook("Stop", &json!({}));
    assert!(!sandbox.exists("../seen"));
    assert_eq!(sandbox.run(&["config", "show", "guard.enabled"]).success(), "true\n");
    assert_has(&sandbox.run(&["doctor"]).stdout, &["chains.own", "git does not ignore it"]);
}

#[test]
fn setup_keeps_it_and_its_events_from_the_team() {
    for scope in ["local", "project"] {
        let sandbox = with_team_settings(&json!({"chains": {"team": {"on": ["CwdChanged"], "sequence": [step("a")]}}}));
        sandbox.run(&["init", "--scope", scope]).success();
        sandbox.shell("git add -A && git commit -qm Hooks");
        let chains = json!({"team": {"enabled": false}, "own": {"on": ["PreCompact"], "sequence": [step("b")]}});
        sandbox.write(PERSONAL, json!({"chains": chains}).to_string());
        assert_eq!(sandbox.shell("git status --short"), "");
        sandbox.run(&["sync"]).success();
        assert_eq!(sandbox.shell("git status --short"), "");
        assert_has(&sandbox.read(".claude/settings.local.json"), &["PreCompact"]);
        assert_has(&sandbox.run(&["doctor"]).success(), &[PERSONAL]);
    }
}

#[test]
fn the_agent_cannot_loosen_the_teams_settings_through_it() {
    let rule = json!({"commands": ["make deploy"], "decision": "deny"});
    let sandbox = with_team_settings(&json!({"checkpoints": {"keep_days": 900}, "guard": {"rules": {"deploy": rule}}}));
    sandbox.run(&["trust"]).success();
    let is_stopped = |call: &Value| !permission(&sandbox.hook("PreToolUse", call)).0.is_empty();
    for loosening in [
        json!({"guard": {"enabled": false}}),
        json!({"guard": {"rules": {"deploy": {"commands": []}}}}),
        json!({"checkpoints": {"keep_days": 400}}),
        json!({"hook_metadata": {"undo-notice": {"enabled": false}}}),
    ] {
        assert!(is_stopped(&write_call(PERSONAL, &loosening.to_string())), "{loosening}");
    }
    assert!(is_stopped(&bash_call(&format!(r#"echo '{{"checkpoints": {{"enabled": false}}}}' > {PERSONAL}"#))));
    assert!(!is_stopped(&write_call(PERSONAL, r#"{"memory": {"ttl_days": 90}}"#)));
}
